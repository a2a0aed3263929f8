package zonal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/asgprovider/asgprovider/aws/internal/activity"
	"github.com/asgprovider/asgprovider/aws/internal/ledger"
	"github.com/asgprovider/asgprovider/discovery"
)

const (
	// maxFailures ends the repeats of a launch, or of the write that makes the size hold it.
	maxFailures = 20
	// triesBeforeRepair is how often a launch goes unanswered before new instances are taken to be its own.
	triesBeforeRepair = 3
	failurePause      = 300 * time.Millisecond
)

const holdLaunch ledger.Purpose = "make the size agree with a launch"

// Launch starts instances in one zone, and learns at once which came.
//
// AWS does not say what that does to the size: it may add what launched, what was
// asked for, or nothing. So the size is read back, and written unless it is right.
type Launch struct {
	Zone  string
	Units int
	// Token makes it safe to repeat.
	Token string

	from    int // the size that the launched weight is added to
	surplus int // what AWS ran beyond that, as while it replaces instances
	nodes   int // that the caller wants, which may be more than one call takes
}

// LogValue describes the write.
func (w Launch) LogValue() slog.Value {
	return slog.GroupValue(slog.String("zone", w.Zone), slog.Int("asked", w.Units))
}

// launching is the launch that the writer is seeing through. At most one of its first two is set.
type launching struct {
	unanswered *ledger.Step
	// launched are the instances that the size is not yet known to hold, and needed the size that does.
	launched []discovery.Instance
	needed   int
	readings []int // the sizes that AWS may have, until it is written
	isShort  bool  // fewer came than were asked for
	refused  int   // a size that AWS would not take for them, or 0
	failures int
}

// Plan is the ledger's, with an increase for a zone turned into a launch.
func (g *Group) Plan(requests []*ledger.Request, now time.Time) ledger.Plan {
	if g.unanswered != nil || g.launched != nil {
		return g.followUp(now)
	}
	plan := g.Ledger.Plan(requests, now)
	raise, _ := plan.Write.(ledger.SetSize)
	if raise.Purpose != ledger.Increase || plan.Serves[0].Zone == "" {
		return plan
	}
	r, c := plan.Serves[0], g.Capacity()
	nodes := g.Growth(r, 0, now)
	switch base := raise.To - nodes*c.Lightest; {
	case !g.offers(r.Zone, now):
		plan.Answers = append(plan.Answers, ledger.Answer{Request: r, Err: fmt.Errorf("%w: it has dropped the zone %s, or shifted away from it; use another", ledger.ErrMaximum, r.Zone)})
		plan.Step = ledger.Step{}
	case !g.split || g.block(now) != nil || g.HasUnclearSize():
	// Unequal weights overshoot. No size is sure to hold that near the maximum, or while AWS is launching too.
	case c.Heaviest > c.Lightest && (raise.To+2*(c.Heaviest-c.Lightest) > g.Group().Limits.Max || c.Surplus+c.Waiting > 0):
	case base > raise.From && r.Covered:
	// AWS would add the launch to a size that leaves some instances out, and trim it.
	case base > raise.From:
		plan.Write = ledger.SetSize{From: raise.From, To: base, Purpose: ledger.Cover}
	default:
		plan.Write = Launch{Zone: r.Zone, Units: min(nodes, ledger.MaxBatch) * c.Lightest, Token: rand.Text(), from: raise.From, surplus: c.Surplus * c.Heaviest, nodes: nodes}
	}
	return plan
}

// followUp sends nothing else until AWS has answered a launch and the size holds it.
// Meanwhile AWS may take the new instances for a surplus, so a read gets one try.
func (g *Group) followUp(now time.Time) ledger.Plan {
	plan := g.Ledger.Plan(nil, now)
	plan.FollowsUp, plan.HoldsCallers, plan.Grows = true, true, true
	switch write, _ := plan.Write.(ledger.SetSize); {
	case !g.HasTriedToRead():
		plan.Write, plan.Pause = nil, 0
		return plan
	case g.launched != nil:
		if plan.Write = g.correction(now); plan.Write == nil { // only a poll has shown that, so read on at the ledger's pace
			return plan
		}
	case write.Purpose != ledger.Repair, g.failures < triesBeforeRepair: // an answer to the repeat would tell what a repair must guess
		plan.Write, plan.Serves = g.unanswered.Write, g.unanswered.Serves
	}
	plan.Pause, plan.Deadline = min(time.Duration(g.failures)*failurePause, time.Second), time.Time{}
	return plan
}

// correction returns the next write that makes the size agree with a launch, or nil if it does.
func (g *Group) correction(now time.Time) ledger.Write {
	group, c, floor := g.Group(), g.Capacity(), g.Floor()
	isListed := slices.ContainsFunc(group.Instances, func(i discovery.Instance) bool { return i.ID == g.launched[0].ID })
	needed, most := min(g.needed, floor), group.AWSLimits.Max
	if g.refused > 0 { // the read's maximum may be stale, and AWS's refusal is not
		most = min(most, g.refused-1)
	} else if !isListed {
		most = max(most, min(needed, g.needed-c.Heaviest+c.Lightest))
	}
	// What AWS has added beyond the launch is given up, as far as it has not been filled.
	shown := group.Desired
	goal := min(max(c.Size, needed, min(shown, floor)), most)
	switch protect, mustProtect := g.NextProtection(now); {
	case needed-most >= c.Lightest: // AWS would trim as much, and pick older instances
		return ledger.Terminate{From: shown, To: shown, Instances: []string{g.launched[len(g.launched)-1].ID}}
	case isListed && shown == goal && shown == c.Size:
		return nil
	case mustProtect && (shown > goal || g.isShort && !isListed):
		return protect
	}
	return ledger.SetSize{From: shown, To: goal, Purpose: holdLaunch}
}

// Check takes in the writer's own read, which may show that the size holds a launch.
func (g *Group) Check(requests []*ledger.Request, read ledger.Read, now time.Time) {
	if g.Ledger.Check(requests, read, now); g.launched != nil && g.correction(now) == nil {
		g.launching = launching{}
		g.Launched(nil, read.Group.Desired, nil, now) // which ends every doubt about it
	}
}

// GroupDeleted ends the follow-up of a launch too.
func (g *Group) GroupDeleted() {
	g.launching = launching{}
	g.Ledger.GroupDeleted()
}

// Record takes in AWS's reply to the step's write.
func (g *Group) Record(step ledger.Step, reply ledger.Reply, call ledger.Span) {
	switch write := step.Write.(type) {
	case Launch:
		g.recordLaunch(write, step, reply, call)
		return
	case ledger.SetSize:
		if write.Purpose == ledger.Increase && step.Serves[0].Zone != "" && reply.Outcome == ledger.Applied {
			g.asked = slices.Repeat([]string{step.Serves[0].Zone}, min(g.Growth(step.Serves[0], 0, call.Ended), ledger.MaxPlaceholders))
		}
	}
	if g.Ledger.Record(step, reply, call); g.launched != nil {
		g.recordCorrection(step.Write, reply, call.Ended)
	}
}

func (g *Group) recordCorrection(write ledger.Write, reply ledger.Reply, now time.Time) {
	size, setsSize := write.(ledger.SetSize)
	_, terminates := write.(ledger.Terminate)
	switch {
	case terminates && reply.Outcome.MayHaveApplied():
		last := g.launched[len(g.launched)-1]
		g.addShortfall(last.Zone, 1, activity.Failure{Code: activity.Unclassified, Message: "the launch passed the group's maximum; raise the maximum"}, now)
		if g.launched, g.needed = g.launched[:len(g.launched)-1], g.needed-last.Weight; len(g.launched) == 0 {
			g.launched, g.needed = []discovery.Instance{last}, 0 // only the size is left to mend
		}
	case terminates && reply.Outcome == ledger.Busy: // AWS keeps it while it launches
		g.needed = 0
	case setsSize && reply.Outcome == ledger.Applied:
		g.Launched(nil, size.To, g.readings, now) // only now are those superseded
		g.launching = launching{}
	case g.failures >= maxFailures:
		g.launching = launching{}
	case setsSize && reply.Outcome == ledger.Refused:
		// With the whole launch taken back, a size that is lower still could only cost an older node.
		if g.refused = size.To; g.needed == 0 {
			g.launching = launching{}
		}
	case reply.Outcome != ledger.Applied && reply.Outcome != ledger.Throttled:
		g.failures++
	}
}

func (g *Group) recordLaunch(write Launch, step ledger.Step, reply ledger.Reply, call ledger.Span) {
	r, isRepeat, now := step.Serves[0], g.unanswered != nil, call.Ended
	if activity.Classify(reply.LaunchError).Code == activity.PermissionDenied && len(reply.Launched) == 0 {
		// This call acts with our permissions, and an ordinary launch with AWS's own.
		reply = ledger.Reply{Outcome: ledger.Denied, Err: errors.New(reply.LaunchError)}
	}
	if reply.Outcome == ledger.Denied { // which leaves the ordinary way to try
		step.Serves = nil
	}
	switch g.Ledger.Record(step, reply, call); {
	case reply.Outcome == ledger.Applied:
		g.launching = launching{}
		g.recordInstances(write, r, reply, now)
	case reply.Outcome == ledger.Throttled:
	case isRepeat && reply.Unrecognised:
		g.launching = launching{}
		g.refuse(LaunchUnsupported, reply.Err, now)
	case isRepeat || reply.Outcome.MayHaveApplied():
		if reply.Outcome.MayHaveApplied() { // should we never learn what launched, a repair makes room for it
			g.WatchForLaunches(write.from+write.Units+greatestOvershoot(g.Capacity()), write.surplus, true, now)
		}
		r.Unconfirmed, g.unanswered = true, &ledger.Step{Write: write, Serves: []*ledger.Request{r}}
		if g.failures++; g.failures >= maxFailures {
			g.launching = launching{}
			r.Answer(reply.Err)
		}
	case reply.Outcome == ledger.Denied:
		g.refuse(LaunchDenied, reply.Err, now)
	case reply.Outcome == ledger.Refused && activity.IsZonalShift(reply.Err.Error()):
		g.recordInstances(write, r, ledger.Reply{LaunchError: reply.Err.Error()}, now)
	case reply.Outcome == ledger.Refused && r.Refusals() > 1: // the first may be of a change that the next read shows
		g.refuse(LaunchUnsupported, reply.Err, now)
	}
}

func greatestOvershoot(c ledger.Capacity) int {
	if c.Heaviest == c.Lightest {
		return 0
	}
	return c.Heaviest - 1
}

func (g *Group) refuse(code discovery.BlockCode, err error, now time.Time) {
	g.refusedUntil = now.Add(launchRetry)
	g.refusal = &discovery.Block{Code: code, Cause: "AWS refused to launch in a named zone (" + err.Error() + ")", Remedy: "check that the region and the endpoint have LaunchInstances, or stop splitting the group"}
	if code == LaunchDenied {
		g.refusal.Remedy = "allow autoscaling:LaunchInstances and what it needs of EC2 (asgprovider iam-policy --split-zones prints them)"
	}
}

func (g *Group) recordInstances(write Launch, r *ledger.Request, reply ledger.Reply, now time.Time) {
	c, units := g.Capacity(), 0
	for _, instance := range reply.Launched {
		instance.Zone, instance.State, instance.Weight = write.Zone, astypes.LifecycleStatePending, g.WeightOf(instance)
		g.launched, units = append(g.launched, instance), units+instance.Weight
	}
	g.needed, g.isShort = write.from+units, units < write.Units
	// AWS does document that a launch which brings nothing leaves the size alone.
	if g.readings = []int{write.from, write.from + units, write.from + write.Units}; units > 0 && slices.Contains(g.readings, c.Size) {
		g.Launched(g.launched, g.needed, g.readings, now)
	} else if units > 0 { // while the reply was lost, another writer set the size
		g.Launched(g.launched, max(c.Size, g.needed), nil, now)
	}
	came := (units + c.Lightest - 1) / c.Lightest
	if g.isShort {
		g.recordShortfall(write, write.nodes-came, reply.LaunchError, now)
	}
	most := write.from + write.Units // AWS may fill what it added for a shortfall
	if !r.Covered {
		most = max(most, g.needed+c.Heaviest-c.Lightest) // or have overshot with a launch of its own since our read
	}
	if units > 0 && most > g.needed {
		g.WatchForLaunches(most, write.surplus, false, now)
	}
	r.Unconfirmed, r.AwaitsFollowUp = true, true // should a later call for it fail
	if _, grows := r.Intent.(ledger.Grow); g.isShort || came >= write.nodes {
		r.Answer(nil)
	} else if grows {
		r.Intent = ledger.Grow{Nodes: write.nodes - came}
	}
}

func (g *Group) recordShortfall(write Launch, nodes int, message string, now time.Time) {
	failure := activity.Classify(message)
	if message == "" {
		failure.Message = "AWS launched less than was asked for, and gave no reason; check the group's maximum"
	}
	if activity.IsZonalShift(message) {
		g.shiftedUntil[write.Zone] = now.Add(launchRetry)
	}
	g.addShortfall(write.Zone, nodes, failure, now)
}
