package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/asgprovider/asgprovider/aws/internal/activity"
	"github.com/asgprovider/asgprovider/discovery"
)

const (
	// followUpLimit is how long a lowered size gets to be read back, and a launch that was given up gets to go.
	followUpLimit = 5 * time.Minute
	// maxRepairFailures ends a repair, which has no caller whose deadline would.
	maxRepairFailures = 10
)

// Read is the writer's own look at a group.
type Read struct {
	Span
	Group discovery.Group
	// Activities is nil if they could not be read.
	Activities []activity.Activity
	// IsShared says that they were picked from the account's newest, and so may not reach far back.
	IsShared bool
}

// Check takes in the writer's own read.
func (l *Ledger) Check(requests []*Request, read Read, now time.Time) {
	l.observe(read.Group, read.Span)
	switch {
	case read.Activities != nil && !read.IsShared:
		l.ObserveActivities(read.Activities, now)
	case read.Activities != nil:
		l.members.observeActivities(read.Activities, l.group.WarmPool, now)
	}
	l.reconcile(now)
	l.calls.check, l.calls.readErr = read.Span, nil
	l.checkLowering(now)
	maps.DeleteFunc(l.protection.held, func(id string, _ bool) bool { return l.members.hasLeft(id) })
	maps.DeleteFunc(l.members.givenUp, func(id string, _ time.Time) bool { return l.members.hasLeft(id) })
	l.CrossOff(requests)
}

// CheckFailed takes in the failure of the writer's read. One that is not transient
// answers the requests. It is true if that leaves a lowered size unchecked for good.
func (l *Ledger) CheckFailed(requests []*Request, err error, transient bool, now time.Time) (abandoned bool) {
	l.calls.readErr = err
	l.calls.fail(now)
	for _, r := range requests {
		if r.lastFailure = err; !transient && !r.answered {
			r.Answer(err)
		}
	}
	if abandoned = l.lowering != nil && (!transient || now.Sub(l.lowering.at) > followUpLimit); abandoned {
		l.lowering = nil
	}
	return abandoned
}

// GroupDeleted ends the follow-up of every write, as there is nothing left to repair or release.
func (l *Ledger) GroupDeleted() { l.lowering, l.protection.held = nil, nil }

// Sending notes that the step's write is about to be sent.
func (l *Ledger) Sending(step Step) {
	_, protects := step.Write.(Protect)
	l.calls.inFlight = !protects
	for _, r := range step.Serves {
		r.sent, r.AwaitsFollowUp = r.sent || !protects, r.AwaitsFollowUp || protects
	}
}

// Record takes in AWS's reply to the step's write.
func (l *Ledger) Record(step Step, reply Reply, call Span) {
	if reply.Outcome == Applied || reply.Outcome == Denied { // which no pause would change
		l.calls.failures = 0
	} else if reply.Outcome != Throttled { // the gate spaces those out
		l.calls.fail(call.Ended)
	}
	switch write := step.Write.(type) {
	case Protect:
		l.protection.record(write, reply, call.Ended, l.options.Settle)
		return
	case SetSize:
		l.recordSize(write, step.Serves, reply.Outcome, call)
	case Terminate:
		reply = l.recordTermination(write, step.Serves, reply, call)
	}
	l.calls.inFlight, l.calls.lastWrite = false, call.Ended
	for _, r := range step.Serves {
		r.note(reply)
	}
	l.reconcile(call.Ended)
}

func (l *Ledger) recordSize(write SetSize, serves []*Request, outcome Outcome, call Span) {
	now := call.Ended
	if write.Purpose == Repair && (outcome == Denied || l.calls.failures >= maxRepairFailures) {
		l.lowering = nil
	}
	if !outcome.MayHaveApplied() {
		return
	}
	switch write.Purpose {
	case Increase:
		l.wait.Begin(call.Began, now)
	case GiveUp:
		l.watch(write.From, serves, now)
	}
	if outcome == Applied {
		l.acceptSize(write, serves, now)
		return
	}
	l.size.unclear = &unclearSize{SetSize: write, serves: serves, until: now.Add(l.options.Settle), isAlone: !now.Before(l.size.mayLandTill)}
	if outcome == Unanswered {
		l.size.mayLandTill = l.size.unclear.until
	}
	for _, r := range serves {
		r.Unconfirmed = r.Unconfirmed || write.Purpose != Cover
	}
}

// acceptSize takes in a write of the size that a reply or a read shows to have applied.
func (l *Ledger) acceptSize(write SetSize, serves []*Request, now time.Time) {
	l.setSize(write.To, now)
	l.placeholders.waiting = PutFirst(l.placeholders.waiting, write.placeholders)
	for _, id := range write.launching {
		l.members.givenUp.add(id, now.Add(followUpLimit))
	}
	if lowered := l.lowering; lowered != nil && write.Purpose == Repair {
		filled := min(ceilDiv(max(write.To-write.From, 0), l.Capacity().Lightest), len(lowered.placeholders))
		l.placeholders.fill(now, lowered.placeholders[:filled]...)
		lowered.placeholders = lowered.placeholders[filled:]
	} else if lowered != nil {
		lowered.placeholders = append(lowered.placeholders, write.placeholders...)
	}
	for _, r := range serves {
		switch {
		case write.launching != nil:
			r.Unconfirmed = true // until a read shows what became of them
		case write.Purpose != Cover:
			r.Answer(nil)
		}
	}
}

// recordTermination returns the reply as it bears on the requests.
func (l *Ledger) recordTermination(write Terminate, serves []*Request, reply Reply, call Span) Reply {
	if len(write.Instances) > 1 {
		reply = l.calls.noteBatch(reply, call.Ended)
	}
	switch reply.Outcome {
	case Busy:
		if slices.ContainsFunc(write.Instances, l.isLaunching) {
			l.calls.failures = 1 // it is not sent again, so the pause need not grow
			for _, r := range serves {
				r.givesUpLaunching = true
			}
		}
	case Refused:
		for _, id := range reply.Named { // AWS agrees with the read that omits it
			if left, known := l.members.left[id]; known && !left.terminated {
				left.wasNew = false
				l.members.left[id] = left
			}
		}
	case Applied, Unclear, Unanswered:
		l.calls.lastTermination = call
		l.acceptTermination(write, serves, reply, call.Ended)
	}
	return reply
}

func (l *Ledger) acceptTermination(write Terminate, serves []*Request, reply Reply, now time.Time) {
	if write.Decrements() {
		l.watch(write.From, serves, now)
		if l.lowering.terminated = write.Instances[0]; reply.Outcome == Unanswered {
			l.lowering.until = now.Add(l.options.Settle) // its decrement may land after a repeat has taken the instance
		}
	}
	for _, id := range write.Instances {
		// A batch's decrement is in doubt as a whole, even where some instances are known to go.
		if termination := (unclearTermination{now.Add(l.options.Settle), l.members.unclear[id].decrement}); reply.Outcome != Applied {
			if instance, _ := l.members.find(id); write.Decrements() {
				termination.decrement = l.WeightOf(instance)
			}
			put(&l.members.unclear, id, termination)
		}
		if reply.Outcome == Applied || slices.Contains(reply.Named, id) {
			l.members.leave(id, true, now)
		}
	}
	if by := write.From - write.To; reply.Outcome == Applied && by > 0 {
		l.supersede(l.size.believed-by, now)
		l.size.putBack = max(l.size.putBack-by, 0)
	}
}

func (l *Ledger) isLaunching(id string) bool {
	instance, _ := l.members.find(id)
	return isPending(instance.State)
}
