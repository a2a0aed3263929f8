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
	from int       // no repair goes above it
	at   time.Time // of the last write that lowered the size
	// terminated is an instance that went with that write, if any did.
	terminated string
	// surplus is what AWS ran beyond the size before a launch in a zone, and will remove by itself.
	surplus int
	// until keeps it open for a write that no read would show by its size.
	until        time.Time
	placeholders []int64 // that it gave up, and that no launch has filled
}

func (l *Ledger) watch(from int, serves []*Request, now time.Time) {
	if l.lowering == nil {
		l.lowering = &lowering{}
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
	gone, _ := l.members.unclearDecrements()
	// An overshoot of less than any instance weighs costs none.
	if least -= gone; needed <= least || floor-least < c.lightestOfAll || l.frozen(c) != nil {
		return 0
	}
	return max(needed, min(max(greatest, l.size.putBack), l.group.AWSLimits.Max)) // a repair never lowers
}

// checkLowering ends a lowering once a read that is surely newer shows that the size holds the instances.
func (l *Ledger) checkLowering(now time.Time) {
	if l.lowering == nil || l.repairTo() > 0 || l.readBegan.Before(l.lowering.until) || now.Before(l.size.mayLandTill) {
		return
	}
	if l.readBegan.Sub(l.lowering.at) >= l.options.Settle || l.showsLowering() {
		l.lowering = nil
	}
}

// showsLowering goes by the size. If the group lately had that one before, the
// read must also show our termination, or our protection.
func (l *Ledger) showsLowering() bool {
	if gone, others := l.members.unclearDecrements(); l.group.Desired != l.size.believed || l.size.unclear != nil || gone+others > 0 {
		return false
	}
	return !l.size.isSuperseded(l.size.believed) || slices.ContainsFunc(l.group.Instances, func(i discovery.Instance) bool {
		if l.lowering.terminated != "" {
			return i.ID == l.lowering.terminated && isTerminating(i.State)
		}
		return l.protection.isNewlyOurs(i)
	})
}
