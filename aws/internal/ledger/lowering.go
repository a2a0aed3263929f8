package ledger

import (
	"slices"
	"time"

	"github.com/asgprovider/asgprovider/discovery"
)

// lowering is a lowered size that no read has yet shown to hold the group's
// instances. AWS may have launched between our read and our write: into capacity
// that we gave up, or to replace an instance that we then terminated with a decrement.
type lowering struct {
	from      int       // no repair goes above it
	began, at time.Time // of the first and the last write that lowered the size
	// terminated is an instance that went with that write, if any did.
	terminated string
	// surplus is what AWS ran beyond the size before a launch in a zone, and will remove by itself.
	surplus int
	// isUnclear says that a decrement may or may not have applied, so that we don't know which size to expect.
	isUnclear bool
	// until keeps it open for a write that no read would show by its size.
	until        time.Time
	placeholders []int64 // that it gave up, and that no launch has filled
}

func (l *Ledger) watchLowering(from int, serves []*Request, now time.Time) {
	if l.lowering == nil {
		l.lowering = &lowering{began: now}
	}
	l.lowering.from, l.lowering.at, l.lowering.terminated, l.lowering.surplus = max(l.lowering.from, from), now, "", 0
	for _, r := range serves {
		r.AwaitsFollowUp = true
	}
}

// repairTo returns the size that the instances need, or 0 if they have it.
func (l *Ledger) repairTo() int {
	if l.lowering == nil {
		return 0
	}
	c, floor := l.Capacity(), l.Floor()-l.lowering.surplus
	needed := min(floor, l.lowering.from, l.group.AWSLimits.Max)
	least, greatest := l.size.bounds()
	gone, _ := l.members.pendingDecrements()
	// An overshoot of less than any instance weighs costs none.
	if least -= gone; needed <= least || floor-least < c.lightestOfAll || l.frozen(c) != nil {
		return 0
	}
	return max(needed, min(max(greatest, l.size.possible), l.group.AWSLimits.Max)) // a repair never lowers
}

// checkLowering ends a lowering once a read that is surely newer shows that the size holds the instances.
func (l *Ledger) checkLowering(now time.Time) {
	if l.lowering == nil || l.repairTo() > 0 || l.readBegan.Before(l.lowering.until) || now.Before(l.size.mayLandUntil) {
		return
	}
	mayHide := l.lowering.isUnclear && l.group.Desired != l.size.believed // behind a size that looks superseded
	if l.readBegan.Sub(l.lowering.at) >= l.options.Settle && !mayHide || l.showsLowering() {
		l.lowering = nil
	}
}

// showsLowering goes by the size. If the group lately had that one before, the
// read must also show our termination, or our protection.
func (l *Ledger) showsLowering() bool {
	if _, pending := l.members.pendingDecrements(); l.group.Desired != l.size.believed || l.size.unclear != nil || pending > 0 || l.members.listsTerminated() {
		return false
	}
	return !l.size.isSuperseded(l.size.believed) || slices.ContainsFunc(l.group.Instances, func(i discovery.Instance) bool {
		if l.lowering.terminated != "" {
			return i.ID == l.lowering.terminated && isTerminating(i.State)
		}
		return l.protection.isNewlyOurs(i)
	})
}

// survivors are launches that were given up and count again, as they have come into service after all.
type survivors struct {
	size  int // that would hold them, or 0 if there are none
	until time.Time
}

// observeGivenUp follows the launches that were given up. While the others are protected, AWS
// can trim one that survives. If it has not by the limit, the size is repaired before their release.
func (l *Ledger) observeGivenUp(read Span) {
	for id, until := range l.members.givenUp {
		instance, _ := l.members.find(id)
		switch {
		case l.members.hasLeft(id):
		case isPending(instance.State) && read.Began.Before(until):
			continue
		default:
			l.survivors = survivors{max(l.survivors.size, l.size.believed) + l.WeightOf(instance), until}
		}
		delete(l.members.givenUp, id)
	}
	switch {
	case l.survivors.size == 0, len(l.protection.held) == 0, l.Floor() <= l.size.believed:
	case read.Began.Before(l.survivors.until):
		return
	default:
		l.watchLowering(l.survivors.size, nil, read.Ended)
	}
	l.survivors = survivors{}
}
