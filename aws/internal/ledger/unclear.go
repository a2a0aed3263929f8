package ledger

import (
	"maps"
	"time"
)

// unclearTermination may or may not have applied.
type unclearTermination struct {
	until        time.Time // a read that begins after this shows the truth
	hadDecrement bool
	mayLand      bool // the decrement, even after the instance has gone another way
	// needsReply is for an instance so lately retained that a read which shows it terminating may be from before.
	needsReply       bool
	pendingDecrement int // what the size may have lost by it, until the size is read or written anew
}

func (m *members) isUnclear(id string) bool { return !m.unclear[id].until.IsZero() }

// pendingDecrements returns what the size may have lost unseen: with instances
// that are known to have gone, and with all.
func (m *members) pendingDecrements() (gone, all int) {
	for id, termination := range m.unclear {
		if all += termination.pendingDecrement; m.isTerminated(id) {
			gone += termination.pendingDecrement
		}
	}
	return gone, all
}

// confirmDecrements ends the doubt about the terminations that are old enough, and about the instances
// that the listing shows as gone, since it also shows what that did to the size. It returns the latter's decrements.
func (m *members) confirmDecrements(sizeFell, mayBeStale bool) int {
	if len(m.unclear) == 0 || m.listsTerminated() { // the size is from before a later decrement
		return 0
	}
	maps.DeleteFunc(m.unclear, func(_ string, u unclearTermination) bool { return !m.readBegan.Before(u.until) })
	return m.endDecrements(func(id string) bool {
		instance, found := m.find(id)
		mayPrecedeLaunch := mayBeStale && m.changed.has(id)
		return (!found && !mayPrecedeLaunch || isTerminating(instance.State)) && (sizeFell || !m.unclear[id].mayLand)
	})
}

func (m *members) endDecrements(test func(id string) bool) (total int) {
	for id, termination := range m.unclear {
		if test(id) {
			total, termination.pendingDecrement = total+termination.pendingDecrement, 0
			m.unclear[id] = termination
		}
	}
	return total
}
