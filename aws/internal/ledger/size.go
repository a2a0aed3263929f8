package ledger

import "time"

// size is what we believe of the desired capacity. It is always one that AWS
// showed or that we wrote, less our decrements.
type size struct {
	believed int
	since    time.Time // when it was written, or first shown
	// superseded are the sizes from before our recent writes. A read that shows one is stale.
	superseded expiring[sizeRange]
	// overtaken are the sizes that another writer has lately replaced.
	overtaken expiring[int]
	// possible is a greater size that reads have shown and that may be the true one, or 0.
	possible      int
	possibleUntil time.Time
	// unclear is our last write of the size, while we can't tell whether it applied.
	unclear *unclearSize
	// mayLandUntil ends the time in which a write that got no answer could undo any later one.
	mayLandUntil time.Time
}

type sizeRange struct{ least, greatest int }

type unclearSize struct {
	SetSize
	serves []*Request
	until  time.Time // a read that begins after this shows the truth
	// isOnlyOne says that no earlier write is in doubt, so that a read which shows this size shows this call.
	isOnlyOne bool
}

func (s *size) isQuiet() bool {
	return len(s.superseded)+len(s.overtaken)+s.possible == 0 && s.unclear == nil
}

func (s *size) isSuperseded(size int) bool {
	for sizes := range s.superseded {
		if sizes.least <= size && size <= sizes.greatest {
			return true
		}
	}
	return false
}

// bounds returns the least and the greatest size that our writes may have left.
func (s *size) bounds() (least, greatest int) {
	if s.unclear == nil {
		return s.believed, s.believed
	}
	return min(s.believed, s.unclear.To), max(s.believed, s.unclear.To)
}

// NeedsSettlingRead reports a size in doubt that no follow-up is reading already. A read
// after the settling time ends the doubt, and is made unasked: the next request may get none.
func (l *Ledger) NeedsSettlingRead(now time.Time) bool {
	isInDoubt := l.size.possible > 0 || l.readBegan.After(l.calls.lastWrite) && l.group.Desired != l.size.believed
	return isInDoubt && !l.followsUp() && l.readBegan.Sub(l.size.since) < l.options.Settle && now.Sub(l.readBegan) < pollLife
}

func (l *Ledger) observeSize(read Span) {
	s, shown := &l.size, l.group.Desired
	s.superseded.expire(read.Began)
	s.overtaken.expire(read.Began)
	if !read.Began.Before(s.possibleUntil) {
		s.possible = 0
	}
	switch decremented := l.members.confirmDecrements(shown < s.believed, s.isSuperseded(shown)); {
	case shown == s.believed:
	case shown < s.believed && shown >= s.believed-decremented:
		l.supersede(shown, read.Ended)
	case s.isSuperseded(shown):
		// The read is stale, or another writer has put the size back. One that lists
		// an instance which we terminated is surely stale, unless a warm pool can bring it back.
		if shown > s.believed && (l.group.WarmPool || !l.members.listsTerminated()) {
			s.possible = max(s.possible, shown)
		}
	case s.unclear != nil && shown == s.unclear.To:
		if s.unclear.isOnlyOne {
			s.mayLandUntil = time.Time{}
		}
		l.acceptSize(s.unclear.SetSize, s.unclear.serves, read.Ended)
	case shown < s.believed && read.Began.Sub(s.since) < l.options.Settle && l.members.omitsLaunches(): // so the read is stale
	default: // another writer's size wins
		if l.lowering != nil && shown < s.believed && !l.lowering.isUnclear {
			// It is not ours to repair, unlike any decrement that the read is too old to show.
			l.lowering.from, l.lowering.isUnclear = shown, l.members.listsTerminated()
		}
		if shown < s.believed && s.overtaken.has(shown) { // this may be the earlier read
			s.possible, s.possibleUntil = max(s.possible, s.believed), read.Ended.Add(l.options.Settle)
		}
		s.overtaken.add(s.believed, read.Ended.Add(l.options.Settle))
		delete(s.superseded, sizeRange{s.believed, s.believed}) // so that it is believed if it shows again
		s.believed, s.since = shown, read.Ended
	}
	if s.unclear != nil && !read.Began.Before(s.unclear.until) {
		s.unclear = nil
	}
}

// supersede records that a write of ours has moved the size, from wherever unclear terminations had left it.
func (l *Ledger) supersede(to int, now time.Time) {
	_, pending := l.members.pendingDecrements()
	if before := (sizeRange{l.size.believed - pending, l.size.believed}); before != (sizeRange{to, to}) {
		l.size.superseded.add(before, now.Add(l.options.Settle))
	}
	for size, until := range l.size.overtaken {
		if size < to { // to believe a greater one costs no node
			l.size.superseded.add(sizeRange{size, size}, until)
		}
	}
	l.size.believed, l.size.since = to, now
}

// setSize records an absolute write that applied, which ends every doubt.
func (l *Ledger) setSize(to int, now time.Time) {
	l.supersede(to, now)
	if unclear := l.size.unclear; unclear != nil && unclear.To != to {
		l.size.superseded.add(sizeRange{unclear.To, unclear.To}, now.Add(l.options.Settle))
	}
	l.size.possible, l.size.possibleUntil, l.size.unclear = 0, time.Time{}, nil
	l.members.endDecrements(func(string) bool { return true })
}
