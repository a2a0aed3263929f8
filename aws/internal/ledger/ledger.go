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

	size    size
	members members
	// surplusUntil is the time before which a read may be older than one that showed a surplus.
	surplusUntil time.Time
	placeholders placeholders
	wait         activity.Wait

	calls      calls
	unclear    unclear
	lowering   *lowering // nil unless a lowered size is still to be checked
	protection protection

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
	l.observe(Read{Span: read, Group: group}, read.Ended)
	l.checkBeforeRepair()
	return true
}

// isQuiet reports whether no belief differs from the newest read or changes with time.
func (l *Ledger) isQuiet() bool {
	return l.members.isQuiet() && l.placeholders.isEmpty() && l.wait.IsOver() && l.unclear.size == nil && len(l.size.superseded)+len(l.size.overtaken)+len(l.size.possible)+len(l.protection.released) == 0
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
		l.observeActivities(read.Activities, now)
	}
	if isNewest && !overlaps {
		believed := l.size.believed
		l.size.superseded.expire(read.Began)
		l.size.overtaken.expire(read.Began)
		l.size.possible.expire(read.Began)
		l.observeUnclearSize(read.Span)
		l.observeSize(read.Span)
		l.observeUnclearDecrement(read.Span, l.size.believed < believed)
		l.observeGivenUp(read.Span)
	}
	l.reconcile(now)
}

// ObserveActivities takes in the group's scaling activities. They tell why
// launches fail, and may show launches and terminations before a description does.
func (l *Ledger) ObserveActivities(activities []activity.Activity, now time.Time) {
	l.observeActivities(activities, now)
	l.reconcile(now)
	l.wait.Observe(activities, l.group.Zones, l.members.named.has, now)
	l.checkBeforeRepair()
}

// checkBeforeRepair has a repair that a poll calls for planned from a new read, as the poll may be seconds old by then.
func (l *Ledger) checkBeforeRepair() {
	if l.repairTo() > 0 {
		l.calls.check = Span{}
	}
}

// NeedsRead reports that a poll has left the writer something to look at, though no caller asks.
func (l *Ledger) NeedsRead(now time.Time) bool { return l.repairTo() > 0 || l.needsSettlingRead(now) }

// TerminatedByUs reports whether one of our writes named the instance within the
// last hour. A no is not final while a write is in flight.
func (l *Ledger) TerminatedByUs(id string) (ours, final bool) {
	ours = l.members.named.has(id)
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
