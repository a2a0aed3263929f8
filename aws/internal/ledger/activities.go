package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/asgprovider/asgprovider/aws/internal/activity"
)

// startingLimit is how long a launch without an instance is expected to bring
// one. A Spot request can stay open for hours.
const startingLimit = time.Minute

// launch has no instance id until AWS has found an instance.
type launch struct{ activityID, instanceID string }

// observeActivities takes in the launches and terminations that the listing may not show yet.
func (m *members) observeActivities(activities []activity.Activity, warmPool bool, now time.Time) {
	m.launches = nil
	for _, a := range activities {
		if a.Kind == activity.Launching && a.InstanceID == "" && now.Sub(a.Started) < startingLimit {
			m.launches.add(launch{activityID: a.ID}, a.Started.Add(startingLimit))
		}
	}
	for id, a := range activity.Newest(activities, func(a activity.Activity) string { return a.InstanceID }) {
		switch left := m.left[id]; {
		case a.Kind == activity.Termination:
			m.observeTermination(a, warmPool, now)
		case a.Kind == activity.Detachment && !left.terminated:
			delete(m.left, id)
		case (a.Kind == activity.Launching || a.Kind == activity.Launched) && a.IsWithin(m.settle, now):
			m.launches.add(launch{a.ID, id}, now.Add(m.settle))
			// A departure that only a listing shows may be older than the launch.
			isSinceLeaving := !left.byUs || a.Started.After(left.since.Add(-activity.ClockError))
			followsTermination := slices.ContainsFunc(activities, func(b activity.Activity) bool { return b.InstanceID == id && b.Kind == activity.Termination })
			if warmPool && left.terminated && isSinceLeaving && followsTermination {
				m.returnFromWarmPool(id)
			}
		}
	}
}

// isUnlisted reports a launch that is still wanted, and that the listing does not count.
func (m *members) isUnlisted(l launch) bool {
	instance, listed := m.listed.find(l.instanceID)
	return (!listed || isTerminating(instance.State)) && !m.isTerminated(l.instanceID) && !m.givenUp.has(l.instanceID)
}

// omitsLaunches reports whether the listing lacks an instance that we have lately seen come.
func (m *members) omitsLaunches() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(m.changed)), m.mayBeHidden) ||
		slices.ContainsFunc(slices.Collect(maps.Keys(m.launches)), func(l launch) bool { return l.instanceID != "" && m.isUnlisted(l) })
}

func (m *members) observeTermination(a activity.Activity, warmPool bool, now time.Time) {
	id, isRecent := a.InstanceID, a.IsWithin(m.settle, now)
	// Of an instance that is listed, it may have ended an earlier life.
	if _, listed := m.listed.find(id); m.isTerminated(id) || listed && (!isRecent || warmPool && m.isNew(id)) {
		return
	}
	m.leave(id, now)
	if left := m.left[id]; !isRecent { // so that it counts again as soon as it is listed
		left.since = a.Started
		m.left[id] = left
	}
}
