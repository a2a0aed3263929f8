package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/asgprovider/asgprovider/aws/internal/activity"
	"github.com/asgprovider/asgprovider/discovery"
)

// startingLimit is how long a launch without an instance is expected to bring
// one. A Spot request can stay open for hours.
const startingLimit = time.Minute

// observeActivities takes in the launches and terminations that the listing may not show yet.
func (l *Ledger) observeActivities(activities []activity.Activity, now time.Time) {
	m, heaviest := &l.members, l.Capacity().Heaviest
	m.starting = nil
	for _, a := range activities {
		if a.Kind == activity.Launching && a.InstanceID == "" && now.Sub(a.Started) < startingLimit {
			m.starting.add(a.ID, a.Started.Add(startingLimit))
		}
	}
	for id, a := range activity.Newest(activities, func(a activity.Activity) string { return a.InstanceID }) {
		switch isTerminated := m.isTerminated(id); {
		case a.Kind == activity.Termination && !isTerminated:
			m.observeTermination(a, l.group.WarmPool, now)
		case a.Kind == activity.Detachment && !isTerminated:
			delete(m.left, id)
		case a.Kind != activity.Launching && a.Kind != activity.Launched:
		case !isTerminated || l.group.WarmPool && m.isSecondLaunch(a, activities):
			m.observeLaunch(a, heaviest, now)
		}
	}
}

// observeTermination passes over one that may have ended an earlier life of an instance that is listed.
func (m *members) observeTermination(a activity.Activity, warmPool bool, now time.Time) {
	id, isRecent := a.InstanceID, a.IsWithin(m.settle, now)
	switch {
	case m.listed.has(id) && (!isRecent || warmPool && m.isNew(id)):
	case isRecent:
		m.leave(id, now)
	default: // so that it counts again as soon as it is listed
		put(&m.left, id, departure{since: a.Started, lastSeen: now, terminated: true})
	}
}

// observeLaunch takes an instance that no listing has shown to be of the heaviest weight.
func (m *members) observeLaunch(a activity.Activity, heaviest int, now time.Time) {
	id := a.InstanceID
	if instance, listed := m.listed.find(id); listed && !isTerminating(instance.State) {
		delete(m.left, id)
	} else if a.IsWithin(m.settle, now) {
		put(&m.left, id, departure{lastSeen: now, isLaunching: true, instance: cmp.Or(m.left[id].instance, discovery.Instance{ID: id, Weight: heaviest})})
		m.changed.add(id, now.Add(m.settle))
	}
}

// isSecondLaunch reports a launch that has brought a terminated instance back from the warm pool.
func (m *members) isSecondLaunch(launch activity.Activity, activities []activity.Activity) bool {
	id := launch.InstanceID
	return launch.Started.After(m.namedAt(id).Add(-activity.ClockError)) &&
		slices.ContainsFunc(activities, func(a activity.Activity) bool { return a.InstanceID == id && a.Kind == activity.Termination })
}
