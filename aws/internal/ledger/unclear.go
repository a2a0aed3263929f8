package ledger

import "time"

// unclearTermination may or may not have applied.
type unclearTermination struct {
	until     time.Time // a read that begins after this shows the truth
	decrement int       // what the size may have lost with the instance, unseen
}

func (m *members) isUnclear(id string) bool { return !m.unclear[id].until.IsZero() }

// unclearDecrements returns what the size may have lost unseen: with instances
// that are known to have gone, and with the others.
func (m *members) unclearDecrements() (gone, others int) {
	for id, termination := range m.unclear {
		if m.isTerminated(id) {
			gone += termination.decrement
		} else {
			others += termination.decrement
		}
	}
	return gone, others
}

// confirmDecrements ends the doubt about the instances that the listing shows as gone,
// since it also shows what that did to the size. It returns their decrements.
func (m *members) confirmDecrements() int {
	return m.endDecrements(func(id string) bool {
		instance, found := m.find(id)
		return !found || isTerminating(instance.State)
	})
}

func (m *members) endDecrements(test func(id string) bool) (total int) {
	for id, termination := range m.unclear {
		if test(id) {
			total += termination.decrement
			m.unclear[id] = unclearTermination{until: termination.until}
		}
	}
	return total
}
