package ledger

import "time"

// size is what we believe of the desired capacity. It is always one that AWS
// showed or that we wrote, less our decrements.
type size struct {
	believed int
	// superseded are the sizes from before our recent writes. A read that shows one is stale.
	superseded expiring[sizeRange]
	// putBack is a greater one of those that the newest read shows, or 0. Another writer may have restored it.
	putBack int
	// unclear is our last write of the size, while we can't tell whether it applied.
	unclear *unclearSize
	// mayLandTill ends the time in which a write that got no answer could undo any later one.
	mayLandTill time.Time
}

type sizeRange struct{ least, greatest int }

type unclearSize struct {
	SetSize
	serves []*Request
	until  time.Time // a read that begins after this shows the truth
	// isAlone says that no earlier write may still land, so that a read which shows this size shows this call.
	isAlone bool
}

func (s *size) isQuiet() bool { return len(s.superseded) == 0 && s.unclear == nil }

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

func (l *Ledger) observeSize(read Span) {
	s, shown := &l.size, l.group.Desired
	s.superseded.expire(read.Began)
	s.putBack = 0
	switch decremented := l.members.confirmDecrements(); {
	case shown == s.believed:
	case shown == s.believed-decremented:
		l.supersede(shown, read.Ended)
	case s.isSuperseded(shown):
		// A read that lists an instance which we terminated is surely stale, unless a warm pool can bring it back.
		if shown > s.believed && (l.group.WarmPool || !l.members.listsTerminated()) {
			s.putBack = shown
		}
	case s.unclear != nil && shown == s.unclear.To:
		if s.unclear.isAlone {
			s.mayLandTill = time.Time{}
		}
		l.acceptSize(s.unclear.SetSize, s.unclear.serves, read.Ended)
	default: // another writer's size wins
		if l.lowering != nil && shown < s.believed && len(l.members.unclear) == 0 {
			l.lowering.from = shown // and is not ours to repair
		}
		s.believed = shown
	}
	if s.unclear != nil && !read.Began.Before(s.unclear.until) {
		s.unclear = nil
	}
}

// supersede records that a write of ours has moved the size, from wherever unclear terminations had left it.
func (l *Ledger) supersede(to int, now time.Time) {
	gone, others := l.members.unclearDecrements()
	l.size.superseded.add(sizeRange{l.size.believed - gone - others, l.size.believed}, now.Add(l.options.Settle))
	l.size.believed = to
}

// setSize records an absolute write that applied, which ends every doubt.
func (l *Ledger) setSize(to int, now time.Time) {
	l.supersede(to, now)
	if unclear := l.size.unclear; unclear != nil && unclear.To != to {
		l.size.superseded.add(sizeRange{unclear.To, unclear.To}, now.Add(l.options.Settle))
	}
	l.size.putBack, l.size.unclear = 0, nil
	l.members.endDecrements(l.members.isTerminated)
}
