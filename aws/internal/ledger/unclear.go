package ledger

import (
	"slices"
	"time"
)

// unclear has our writes that may or may not have applied. Each is there until a
// read shows it, or until one begins after its time and so shows the truth.
type unclear struct {
	size *unclearSize
	// mayLandUntil ends the time in which a size that got no answer could undo any later write.
	mayLandUntil time.Time

	// instances were named with a decrement, which the size may have lost unseen until it is written anew.
	instances []string
	decrement int
	until     time.Time
}

type unclearSize struct {
	SetSize
	serves []*Request
	until  time.Time
	// isOnlyOne says that no earlier write is in doubt, so that a read which shows this size shows this call.
	isOnlyOne bool
}

// observeUnclearSize comes before the read's size is judged, or that would pass for another writer's.
func (l *Ledger) observeUnclearSize(read Span) {
	switch u := l.unclear.size; {
	case u == nil:
	case l.group.Desired == u.To && u.To != l.size.believed && !l.size.isSuperseded(u.To):
		if u.isOnlyOne {
			l.unclear.mayLandUntil = time.Time{}
		}
		l.acceptSize(u.SetSize, u.serves, read.Ended)
	case !read.Began.Before(u.until):
		l.unclear.size = nil
	}
}

// showsUnclearDecrement reports a read in which the instances have gone, and the size has fallen by no more than they weigh.
func (l *Ledger) showsUnclearDecrement() bool {
	fall := l.size.believed - l.group.Desired
	return 0 < fall && fall <= l.unclear.decrement && l.haveAllLeft() && !l.members.listsTerminated()
}

func (l *Ledger) haveAllLeft() bool {
	return len(keep(l.unclear.instances, l.members.hasStoppedCounting)) == len(l.unclear.instances)
}

// observeUnclearDecrement comes after the read's size is judged. A listing with a terminated instance is from before a later decrement.
func (l *Ledger) observeUnclearDecrement(read Span, hasFallen bool) {
	u := &l.unclear
	isShown := hasFallen && l.haveAllLeft() && (u.decrement == 0 || slices.ContainsFunc(u.instances, l.members.listed.has))
	if (isShown || !read.Began.Before(u.until)) && !l.members.listsTerminated() {
		u.instances, u.decrement = nil, 0
	}
}

// unseenDecrement returns what the size may have lost with instances that are known to have gone.
func (l *Ledger) unseenDecrement() int {
	units := l.unclear.decrement
	for _, id := range l.unclear.instances {
		if instance, _ := l.members.find(id); !l.members.hasStoppedCounting(id) {
			units -= l.WeightOf(instance)
		}
	}
	return max(units, 0)
}

// doubt says why the size or the instances may not be what we believe, or is "".
func (l *Ledger) doubt(now time.Time) string {
	switch {
	case l.unclear.size != nil, l.unclear.decrement > 0, now.Before(l.unclear.mayLandUntil):
		return unconfirmedWrite
	case l.size.isInDoubt():
		return "reads show a size that it had before"
	case l.members.listsTerminated():
		return "reads show an instance that has been terminated"
	}
	return ""
}

const unconfirmedWrite = "AWS has not confirmed an earlier write, which may still apply"
