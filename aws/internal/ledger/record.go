package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/asgprovider/asgprovider/aws/internal/activity"
	"github.com/asgprovider/asgprovider/discovery"
)

const (
	// followUpLimit is how long a lowered size gets to be read back and repaired.
	followUpLimit = 5 * time.Minute
	// givenUpLimit is how long a launch that was given up gets to go: as long as the autoscaler waits for a node.
	givenUpLimit = 15 * time.Minute
)

// Read is one look at a group.
type Read struct {
	Span
	Group discovery.Group
	// Activities is nil if they could not be read.
	Activities []activity.Activity
	// IsShared says that they were picked from the account's newest, and so may not reach far back.
	IsShared bool
}

// Check takes in the writer's own read.
func (l *Ledger) Check(read Read, now time.Time) {
	if l.observe(read, now); read.Activities != nil && !read.IsShared {
		l.wait.Observe(read.Activities, l.group.Zones, l.members.named.has, now)
	}
	l.calls.check, l.calls.checkedAt, l.calls.readErr = read.Span, now, nil
	l.checkLowering(now)
	maps.DeleteFunc(l.protection.held, func(id string, _ bool) bool { return l.members.hasLeft(id) })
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
	if l.members.givenUp.expire(now); now.After(l.protection.survivorsUntil) { // or protection would stay on for as long as reads fail
		l.protection.survivorsUntil = time.Time{}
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
	if len(step.Serves) > 0 { // a caller's tries must not put off the read that follows them
		l.calls.failures = min(l.calls.failures, urgentFailures)
	}
	l.calls.inFlight, l.calls.lastWrite = false, call.Ended
	for _, r := range step.Serves {
		r.note(reply)
	}
	l.reconcile(call.Ended)
}

func (l *Ledger) recordSize(write SetSize, serves []*Request, outcome Outcome, call Span) {
	now := call.Ended
	if write.Purpose == Repair && l.lowering != nil && (outcome == Denied || outcome != Applied && now.Sub(l.lowering.at) > followUpLimit) {
		l.lowering = nil
	}
	for _, r := range serves {
		if write.Purpose == Cover && outcome != Throttled {
			r.Covered = write.To - write.From
		}
	}
	if !outcome.MayHaveApplied() {
		return
	}
	switch write.Purpose {
	case Increase:
		l.wait.Begin(call.Began, now)
	case GiveUp:
		l.WatchLowering(write.From, serves, now)
	}
	if outcome == Applied {
		l.acceptSize(write, serves, now)
		return
	}
	l.unclear.size = &unclearSize{SetSize: write, serves: serves, until: now.Add(l.options.Settle), isOnlyOne: l.unclear.size == nil && !now.Before(l.unclear.mayLandUntil)}
	if outcome == Unanswered {
		l.unclear.mayLandUntil = l.unclear.size.until
	}
}

// acceptSize takes in a write of the size that a reply or a read shows to have applied.
func (l *Ledger) acceptSize(write SetSize, serves []*Request, now time.Time) {
	l.setSize(write.To, now)
	l.placeholders.waiting = PutFirst(l.placeholders.waiting, write.placeholders)
	for _, id := range keep(write.launching, l.isLaunching) {
		l.members.givenUp.add(id, now.Add(givenUpLimit))
		l.members.named.add(id, now.Add(rememberGone))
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
		case r.grows():
			r.Unconfirmed = true // should its launch fail
		}
	}
}

// recordTermination returns the reply as it bears on the requests.
func (l *Ledger) recordTermination(write Terminate, serves []*Request, reply Reply, call Span) Reply {
	if len(write.Instances) > 1 {
		reply = l.calls.noteBatch(reply, serves[0].refusals, call.Ended)
	}
	switch reply.Outcome {
	case Busy:
		if slices.ContainsFunc(write.Instances, l.isLaunching) {
			l.calls.failures = 1 // it is not sent for long, so the pause need not grow
			for _, r := range serves {
				r.launchingRefusals++
			}
		}
	case Refused:
		if len(reply.Named) == 1 && l.members.mayBeHidden(reply.Named[0]) { // so the read was right to omit it
			l.members.leave(reply.Named[0], call.Ended)
		}
	case Applied, Unclear, Unanswered:
		l.calls.lastTermination = call
		l.acceptTermination(write, serves, reply, call.Ended)
	}
	return reply
}

func (l *Ledger) acceptTermination(write Terminate, serves []*Request, reply Reply, now time.Time) {
	if write.Decrements() || reply.Outcome != Applied {
		l.WatchLowering(write.From, serves, now)
	}
	for _, id := range write.Instances {
		if l.members.named.add(id, now.Add(rememberGone)); reply.Outcome == Applied || slices.Contains(reply.Named, id) {
			l.members.terminate(id, now)
			for _, r := range serves {
				put(&r.gone, id, true)
			}
		}
	}
	switch u, by := &l.unclear, write.From-write.To; {
	case by == 0:
	case reply.Outcome == Applied:
		l.moveSize(l.size.believed-by, now)
	default: // a batch's decrement is in doubt as a whole, even where some instances are known to go
		u.instances, u.decrement, u.until = append(u.instances, write.Instances...), u.decrement+by, now.Add(l.options.Settle)
		l.lowering.isUnclear = true
	}
}

func (l *Ledger) isLaunching(id string) bool {
	instance, _ := l.members.find(id)
	return isPending(instance.State)
}
