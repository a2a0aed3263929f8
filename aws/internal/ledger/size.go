package ledger

import (
	"maps"
	"slices"
	"time"
)

// size is what we believe of the desired capacity. It is always one that AWS
// showed or that we wrote, less our decrements.
type size struct {
	believed int
	since    time.Time // when it was written, or first shown
	isOurs   bool      // we wrote it
	// shown differs from it if a read since was taken to be stale, and may not have been.
	shown int
	// superseded are the sizes from before our recent writes. A read that shows one is stale.
	superseded expiring[sizeRange]
	// overtaken are those that another writer has lately replaced. If one shows again with no write of
	// ours between, either read may be the older, so the size that it displaces is still possible.
	overtaken, possible expiring[int]
}

type sizeRange struct{ least, greatest int }

func (s *size) isInDoubt() bool { return s.shown != s.believed || len(s.possible) > 0 }

func (s *size) isSuperseded(size int) bool {
	for sizes := range s.superseded {
		if sizes.least <= size && size <= sizes.greatest {
			return true
		}
	}
	return false
}

func (l *Ledger) supersede(least, greatest int, now time.Time) {
	l.size.superseded.add(sizeRange{least, greatest}, now.Add(l.options.Settle))
}

func (l *Ledger) observeSize(read Span) {
	s, shown := &l.size, l.group.Desired
	mayBeOlder := s.isOurs && s.overtaken.has(shown) || read.Began.Sub(s.since) < l.options.Settle && l.members.omitsLaunches()
	isStale := s.isSuperseded(shown) || shown < s.believed && mayBeOlder // to believe a greater one costs no node
	// Another writer may have put a superseded size back, unless the read lists
	// an instance that has been terminated and that no warm pool can have returned.
	if !isStale || l.group.WarmPool || !l.members.listsTerminated() {
		s.shown = shown
	}
	if shown != s.believed && (!isStale || l.showsUnclearDecrement()) {
		l.believe(shown, read.Ended)
	} else if !isStale && !s.overtaken.has(shown) { // no earlier read could have shown it
		s.possible = nil
	}
}

// believe takes a size that another writer has set, or that a write of ours has left without saying so.
func (l *Ledger) believe(shown int, now time.Time) {
	s, fall := &l.size, l.size.believed-shown
	switch {
	case 0 < fall && fall <= l.unclear.decrement:
		l.supersede(s.believed, s.believed, now)
	case s.overtaken.has(shown) && !s.isOurs:
		s.possible.add(s.believed, s.overtaken[shown])
		fallthrough
	default:
		s.overtaken.add(s.believed, now.Add(l.options.Settle))
	}
	if fall > 0 && l.lowering != nil && !l.lowering.isUnclear {
		// It is not ours to repair, unlike any decrement that the read is too old to show.
		l.lowering.from, l.lowering.isUnclear = shown, l.members.listsTerminated()
	}
	s.believed, s.since, s.isOurs, l.unclear.decrement = shown, now, false, max(l.unclear.decrement-max(fall, 0), 0)
}

// moveSize records that a write of ours has moved the size, from wherever unclear decrements had left it.
func (l *Ledger) moveSize(to int, now time.Time) {
	maps.DeleteFunc(l.size.overtaken, func(size int, _ time.Time) bool { return size > l.size.believed })
	if to != l.size.believed || l.unclear.decrement > 0 {
		l.supersede(l.size.believed-l.unclear.decrement, l.size.believed, now)
	}
	l.size.believed, l.size.shown, l.size.since, l.size.isOurs = to, l.size.shown+to-l.size.believed, now, true
}

// setSize records an absolute write that applied, which ends every doubt.
func (l *Ledger) setSize(to int, now time.Time) {
	if unclear := l.unclear.size; unclear != nil && unclear.To != to {
		l.supersede(unclear.To, unclear.To, now)
	}
	l.moveSize(to, now)
	l.size.shown, l.size.possible, l.unclear.size, l.unclear.decrement = to, nil, nil, 0
}

// possibleSize returns the greatest size that may be the true one.
func (l *Ledger) possibleSize() int {
	return slices.Max(slices.AppendSeq([]int{l.size.believed, l.size.shown}, maps.Keys(l.size.possible)))
}

// needsSettlingRead reports a size in doubt that no follow-up is reading already. A read
// after the settling time ends the doubt, and is made unasked: the next request may get none.
func (l *Ledger) needsSettlingRead(now time.Time) bool {
	return l.size.isInDoubt() && !l.followsUp() && l.readBegan.Sub(l.size.since) < l.options.Settle && now.Sub(l.readBegan) < pollLife
}
