package ledger

import (
	"reflect"
	"time"

	"github.com/asgprovider/asgprovider/aws/internal/activity"
	"github.com/asgprovider/asgprovider/discovery"
)

// Span is when a call to AWS began and ended. No two times given to a Ledger
// may be equal, since it orders reads and writes by them.
type Span struct{ Began, Ended time.Time }

func (s Span) duration() time.Duration { return s.Ended.Sub(s.Began) }

// Options are the same for every group.
type Options struct {
	// Settle is the longest that a read is assumed to lag.
	Settle time.Duration
	// CanProtect says that there is a client for scale-in protection.
	CanProtect bool
}

// Ledger is what we believe of one group.
type Ledger struct {
	options   Options
	group     discovery.Group // the newest read, a poll or the writer's own
	readBegan time.Time
	polledAt  time.Time // when a poll last brought news, or activities

	size    size
	members members
	// surplusUntil is the time before which a read may be older than one that showed a surplus.
	surplusUntil time.Time
	placeholders placeholders
	wait         activity.Wait

	calls      calls
	lowering   *lowering // nil unless a lowered size is still to be checked
	protection protection
	survivors  survivors

	zones Zones // nil unless the group is split
}

// New returns the ledger of a group that has not been read yet. Placeholders are
// numbered from firstSerial.
func New(options Options, firstSerial int64) *Ledger {
	return &Ledger{options: options, members: members{settle: options.Settle}, placeholders: placeholders{next: firstSerial}, wait: activity.InheritedWait()}
}

// Group returns the newest read.
func (l *Ledger) Group() *discovery.Group { return &l.group }

// Observe takes in a poll's description of the group. It is false if the view is
// surely as it was.
func (l *Ledger) Observe(group discovery.Group, read Span) (changed bool) {
	if l.isQuiet() && reflect.DeepEqual(&l.group, &group) {
		if read.Began.After(l.readBegan) {
			l.readBegan = read.Began
		}
		return false
	}
	l.polledAt = read.Ended
	l.observe(Read{Span: read, Group: group}, read.Ended)
	return true
}

// isQuiet reports whether no belief differs from the newest read or changes with time.
func (l *Ledger) isQuiet() bool {
	return l.size.isQuiet() && l.members.isQuiet() && l.placeholders.isEmpty() && l.wait.IsOver() && len(l.protection.released)+l.survivors.size == 0
}

func (l *Ledger) observe(read Read, now time.Time) {
	if l.readBegan.IsZero() {
		l.size.believed, l.size.since = read.Group.Desired, read.Ended
	}
	isNewest, overlaps := !read.Began.Before(l.readBegan), l.calls.overlap(read.Span)
	if isNewest {
		if overlaps { // it may or may not show the write, so it brings only the limits
			read.Group.Desired, read.Group.Instances = l.group.Desired, l.group.Instances
		}
		l.group, l.readBegan = read.Group, read.Began
	}
	if isNewest && !overlaps {
		l.protection.released.expire(read.Began)
		l.members.observe(&l.group, read.Span)
	}
	if len(read.Activities) > 0 {
		l.members.observeActivities(read.Activities, l.group.WarmPool, now)
	}
	if isNewest && !overlaps {
		l.observeSize(read.Span)
		l.observeGivenUp(read.Span)
	}
	l.reconcile(now)
}

// ObserveActivities takes in the group's scaling activities. They tell why
// launches fail, and may show launches and terminations before a description does.
func (l *Ledger) ObserveActivities(activities []activity.Activity, now time.Time) {
	l.polledAt = now
	l.members.observeActivities(activities, l.group.WarmPool, now)
	l.reconcile(now)
	l.wait.Observe(activities, l.group.Zones, l.members.isOurs, now)
}

// TerminatedByUs reports whether one of our writes named the instance within the
// last hour. A no is not final while a write is in flight.
func (l *Ledger) TerminatedByUs(id string) (ours, final bool) {
	ours = l.members.isOurs(id)
	return ours, ours || !l.calls.inFlight
}

// reconcile brings the placeholders and the wait for them in line with the size and the instances.
func (l *Ledger) reconcile(now time.Time) {
	c := l.Capacity()
	if l.group.Deleting {
		c.Waiting = 0
	}
	if c.Surplus > 0 {
		l.surplusUntil = now.Add(l.options.Settle)
	}
	l.placeholders.resize(c.Waiting, c.liveNodes, l.zones, now)
	l.wait.Expect(c.Waiting, c.pending, now)
}
