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
		left, isRecent := m.left[id], a.IsWithin(m.settle, now)
		instance, listed := m.listed.find(id)
		switch {
		// Of an instance that is listed, a termination may have ended an earlier life.
		case a.Kind == activity.Termination && !left.terminated && !listed && !isRecent:
			put(&m.left, id, departure{since: a.Started, lastSeen: now, terminated: true})
		case a.Kind == activity.Termination && !left.terminated && (!listed || isRecent && !(l.group.WarmPool && m.isNew(id))):
			m.leave(id, now)
		case a.Kind == activity.Detachment && !left.terminated:
			delete(m.left, id)
		case a.Kind != activity.Launching && a.Kind != activity.Launched:
		case left.terminated && !(l.group.WarmPool && m.isSecondLaunch(a, activities)):
		case listed && !isTerminating(instance.State):
			delete(m.left, id)
		case isRecent: // no listing has told its weight
			put(&m.left, id, departure{lastSeen: now, isLaunching: true, instance: cmp.Or(left.instance, discovery.Instance{ID: id, Weight: heaviest})})
			m.changed.add(id, now.Add(m.settle))
		}
	}
}

// isSecondLaunch reports a launch that has brought a terminated instance back from the warm pool.
func (m *members) isSecondLaunch(launch activity.Activity, activities []activity.Activity) bool {
	return launch.Started.After(m.namedAt(launch.InstanceID).Add(-activity.ClockError)) &&
		slices.ContainsFunc(activities, func(a activity.Activity) bool {
			return a.InstanceID == launch.InstanceID && a.Kind == activity.Termination
		})
}
