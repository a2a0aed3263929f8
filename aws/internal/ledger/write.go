package ledger

import (
	"log/slog"
	"strings"

	"github.com/asgprovider/asgprovider/discovery"
)

// Write is one call to AWS: a [SetSize], a [Terminate], a [Protect], or package zonal's launch.
type Write interface{ slog.LogValuer }

// SetSize writes the size.
type SetSize struct {
	From, To int
	Purpose  Purpose

	// What a lower size gives up.
	placeholders []int64
	launching    []string
}

// Purpose says why a size is written.
type Purpose string

// The purposes.
const (
	Increase Purpose = "increase"
	// GiveUp is the only one that lowers the size.
	GiveUp Purpose = "give up capacity that never came"
	// Repair makes room for a launch that a lowered size left out.
	Repair Purpose = "repair"
	// Cover raises the size to what the group has already, ahead of a write that moves it from there.
	Cover Purpose = "cover what is there"
)

// Terminate removes instances by name, with a decrement if To is below From.
type Terminate struct {
	From, To  int
	Instances []string
}

// Decrements reports whether AWS is to lower the size by the instances' weight.
func (w Terminate) Decrements() bool { return w.To < w.From }

// Protect turns scale-in protection on or off.
type Protect struct {
	Instances []string
	On        bool
}

// LogValue describes the write.
func (w SetSize) LogValue() slog.Value {
	return slog.GroupValue(slog.Int("from", w.From), slog.Int("to", w.To), slog.String("purpose", string(w.Purpose)))
}

// LogValue describes the write.
func (w Terminate) LogValue() slog.Value {
	return slog.GroupValue(slog.Int("from", w.From), slog.Int("to", w.To), slog.String("terminated", strings.Join(w.Instances, ",")))
}

// LogValue describes the write.
func (w Protect) LogValue() slog.Value {
	return slog.GroupValue(slog.Bool("protected", w.On), slog.String("instances", strings.Join(w.Instances, ",")))
}

// Outcome is what became of a write.
type Outcome int

// The outcomes.
const (
	Applied Outcome = iota

	// These surely did not apply.
	Throttled
	Unreached // no connection was made
	Busy      // a scaling activity is in progress
	Refused
	Denied

	// Unclear was answered, and may or may not have applied.
	Unclear
	// Unanswered is Unclear, and may also apply later.
	Unanswered
	// Failed is an error that is neither AWS's nor the network's, such as a wrapper's own.
	Failed
)

// MayHaveApplied reports whether the beliefs must allow for the write.
func (o Outcome) MayHaveApplied() bool { return o == Applied || o == Unclear || o == Unanswered }

// Reply is what AWS said to a write.
type Reply struct {
	Outcome Outcome
	Err     error // nil if it applied
	// Named has the write's instances that a refusal names, or that an unclear
	// reply to a termination does confirm.
	Named []string
	// Unrecognised says that an unclear reply looks like that of an endpoint which does not know the call.
	Unrecognised bool
	// Launched has the id and type of each instance that a launch brought, and
	// LaunchError what AWS said of those that it did not.
	Launched    []discovery.Instance
	LaunchError string
}
