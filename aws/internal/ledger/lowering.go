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
	// isUnclear says that a decrement may or may not have applied, so that a lower size may be our own doing.
	isUnclear    bool
	placeholders []int64 // that it gave up, and that no launch has filled
}

// WatchLowering has the size read back, and raised again as far as from if it leaves instances out.
func (l *Ledger) WatchLowering(from int, serves []*Request, now time.Time) {
	if l.lowering == nil {
		l.lowering = &lowering{began: now}
	}
	l.lowering.from, l.lowering.at = max(l.lowering.from, from), now
	for _, r := range serves {
		r.AwaitsFollowUp = true
	}
}

// repairTo returns the size that the instances need, or 0 if they have it.
func (l *Ledger) repairTo() int {
	if l.lowering == nil {
		return 0
	}
	c, most := l.Capacity(), l.group.AWSLimits.Max
	least, greatest := c.Size, l.possibleSize()
	if unclear := l.unclear.size; unclear != nil {
		least, greatest = min(least, unclear.To), max(greatest, unclear.To)
	}
	least -= l.unseenDecrement()
	// An overshoot of less than any instance weighs costs none.
	if needed := min(c.Floor, l.lowering.from, most); needed > least && c.Floor-least >= c.lightestOfAll && l.frozen(c) == nil {
		return max(needed, min(greatest, most)) // a repair never lowers
	}
	return 0
}

// checkLowering ends a lowering once a read that is surely newer shows that the size holds the instances.
// If the group lately had that size before, only the read's age, our protection or our termination shows it to be newer.
func (l *Ledger) checkLowering(now time.Time) {
	if l.lowering == nil || l.repairTo() > 0 || l.doubt(now) != "" || len(l.unclear.instances) > 0 {
		return
	}
	showsOurWrite := func(i discovery.Instance) bool {
		return l.protection.isNewlyOurs(i) || isTerminating(i.State) && !l.members.namedAt(i.ID).Before(l.lowering.at)
	}
	if !l.size.isSuperseded(l.size.believed) || l.readBegan.Sub(l.lowering.at) >= l.options.Settle || slices.ContainsFunc(l.group.Instances, showsOurWrite) {
		l.lowering = nil
	}
}

// observeGivenUp follows the launches that were given up. One that comes into service after all counts again, and AWS
// can trim it while the others are protected. If it has not by the limit, the size is repaired before their release.
func (l *Ledger) observeGivenUp(read Span) {
	for id, until := range l.members.givenUp {
		if instance, _ := l.members.find(id); l.members.hasLeft(id) {
			delete(l.members.givenUp, id)
		} else if !isPending(instance.State) || !read.Began.Before(until) {
			delete(l.members.givenUp, id)
			l.protection.survivorsUntil = until
		}
	}
	switch until := l.protection.survivorsUntil; {
	case until.IsZero(), len(l.protection.held) == 0, l.Capacity().Floor <= l.size.believed:
	case read.Began.Before(until):
		return
	default:
		l.WatchLowering(l.Capacity().Floor, nil, read.Ended)
	}
	l.protection.survivorsUntil = time.Time{}
}
