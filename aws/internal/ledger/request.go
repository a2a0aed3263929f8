package ledger

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// The reasons for which a request is not carried out.
var (
	ErrLimit       = errors.New("a limit would be broken")
	ErrMinimum     = fmt.Errorf("%w", ErrLimit)
	ErrMaximum     = fmt.Errorf("%w", ErrLimit)
	ErrBlocked     = errors.New("the group can't be scaled")
	ErrNotInGroup  = errors.New("not a node of this group")
	ErrLaunched    = errors.New("launched meanwhile")
	ErrUnsettled   = errors.New("the group's size is not settled")
	ErrUnconfirmed = errors.New("the write may or may not have applied")
)

// Intent is what a caller wants: a [Grow], an [AtLeast], a [Shrink] or a [Delete].
type Intent interface{ isIntent() }

type (
	// Grow asks for more nodes.
	Grow struct{ Nodes int }
	// AtLeast asks for a target of no fewer nodes.
	AtLeast struct{ Nodes int }
	// Shrink gives up nodes that never came: all of them, or none.
	Shrink struct{ Nodes int }
	// Delete removes instances, all or none as far as the limits go, and then gives
	// up placeholders as far as the minimum allows.
	Delete struct {
		Instances    []string
		Placeholders []int64
		// Force lets neither minimum stop it. At AWS's own, the size stays.
		Force bool
	}
)

func (Grow) isIntent()    {}
func (AtLeast) isIntent() {}
func (Shrink) isIntent()  {}
func (Delete) isIntent()  {}

// maxFailures is how many failed writes end a request. An increase outlasts the
// transient ones, since the autoscaler backs a group off for five minutes if it fails.
const maxFailures = 5

// Request is one caller's intent, and what has become of it.
type Request struct {
	Intent          Intent
	Zone            string // one of a split group's, or empty
	Since, Deadline time.Time

	// Unconfirmed says that an error can't promise that the size is as it was.
	Unconfirmed bool
	// AwaitsFollowUp says that a write for it calls for a read and maybe a repair.
	AwaitsFollowUp bool
	// Covered is what its one [Cover] was to add. With more, the size would chase what AWS launches.
	Covered int

	answered bool
	err      error

	sent               bool // some write was sent for it
	failures, refusals int  // the latter are those that were not transient
	lastFailure        error
	launchingRefusals  int // to terminate its pending instances
	// gone has the instances that were terminated for it. A warm pool can bring one back before the others have gone.
	gone map[string]bool
}

// Answer ends a request. It needs no more writes.
func (r *Request) Answer(err error) { r.answered, r.err = true, err }

// Answered reports whether the request has ended.
func (r *Request) Answered() bool { return r.answered }

// Refusals counts the writes for the request that AWS found fault with.
func (r *Request) Refusals() int { return r.refusals }

func (r *Request) grows() bool {
	switch r.Intent.(type) {
	case Grow, AtLeast:
		return true
	}
	return false
}

func (r *Request) givesUp() bool {
	_, shrinks := r.Intent.(Shrink)
	return shrinks || r.givesUpLaunching() || len(r.deletion().Placeholders) > 0
}

// givesUpLaunching takes two refusals. Unlike a read, the second can't be stale about launches that have come into service meanwhile.
func (r *Request) givesUpLaunching() bool { return r.launchingRefusals >= 2 }

func (r *Request) deletion() Delete {
	deletion, _ := r.Intent.(Delete)
	return deletion
}

func (r *Request) hasFailedTooOften() bool {
	return r.refusals >= maxFailures || r.failures >= maxFailures && !r.grows()
}

func (r *Request) note(reply Reply) {
	switch r.lastFailure = reply.Err; reply.Outcome {
	case Applied, Throttled:
	case Denied, Failed:
		r.Unconfirmed = r.Unconfirmed || reply.Outcome == Failed
		r.Answer(reply.Err)
	case Refused:
		r.failures, r.refusals = r.failures+1, r.refusals+1
	default:
		r.failures, r.Unconfirmed = r.failures+1, r.Unconfirmed || reply.Outcome.MayHaveApplied()
	}
}

// Result is what a caller is told.
type Result struct {
	Err error
	// Offending has the nodes that Err is about, if it is ErrNotInGroup or ErrLaunched.
	Offending Delete
	// Remaining is set if a delete failed after some of its nodes went, and has the others.
	Remaining *Delete
}

// Result returns what became of a request. Interruption is the error of one that is not answered.
func (l *Ledger) Result(r *Request, interruption error) Result {
	result := Result{Err: r.err}
	if !r.answered {
		result.Err = withCause(interruption, r.lastFailure)
	}
	deletion, deletes := r.Intent.(Delete)
	instances, waiting := l.remaining(r), l.placeholders.among(deletion.Placeholders)
	launched := keep(deletion.Placeholders, l.placeholders.launched.has)
	remaining := Delete{Instances: instances, Placeholders: slices.Concat(launched, waiting)}

	switch {
	case result.Err == nil, deletes && r.sent && len(instances)+len(waiting) == 0: // reads can show what no reply said
		result.Offending = Delete{Instances: keep(instances, l.members.isForeign), Placeholders: launched}
		if c := l.Capacity(); len(waiting) > 0 && (c.Floor > c.live || len(l.members.givenUp) > 0) { // else the minimum has kept them
			result.Offending.Placeholders = remaining.Placeholders
		}
		result.Err = offence(result.Offending)
	case errors.Is(result.Err, ErrNotInGroup):
		result.Offending.Instances = keep(instances, l.members.isAside)
	case r.Unconfirmed:
		result.Err = fmt.Errorf("%w; check the group after the next refresh: %w", ErrUnconfirmed, result.Err)
	}
	if result.Err != nil && r.sent && remaining.count() < deletion.count() {
		result.Remaining = &remaining
	}
	return result
}

func (d Delete) count() int { return len(d.Instances) + len(d.Placeholders) }

// remaining returns the instances of a delete that have not left.
func (l *Ledger) remaining(r *Request) []string {
	return keep(r.deletion().Instances, func(id string) bool { return !r.gone[id] && !l.members.hasLeft(id) })
}

func offence(nodes Delete) (err error) {
	if len(nodes.Placeholders) > 0 {
		err = fmt.Errorf("%w, and left running; refresh, and delete the new instances by name", ErrLaunched)
	}
	if len(nodes.Instances) > 0 {
		err = errors.Join(fmt.Errorf("%w; check whether it still exists, and which group owns it", ErrNotInGroup), err)
	}
	return err
}

func keep[T any](items []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !test(item) })
}

func withCause(err, cause error) error {
	if err == nil || cause == nil {
		return err
	}
	return fmt.Errorf("%w, after: %w", err, cause)
}

func belowMinimum(size, least int) error {
	return fmt.Errorf("%w: a size of %d is below the minimum of %d; lower the minimum", ErrMinimum, size, least)
}

func (l *Ledger) minimum(force bool) int {
	if force {
		return l.group.AWSLimits.Min
	}
	return l.group.Limits.Min
}
