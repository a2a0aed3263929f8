package activity

import (
	"maps"
	"slices"
	"time"
)

const (
	// stallLimit is how long AWS gets to make up for a failed launch in another zone.
	stallLimit = time.Minute
	// readingLife is how long a reading is taken to have every failure so far.
	readingLife = 6 * time.Second
)

// Wait judges a group's current wait for capacity. A wait lasts while it
// has placeholders or pending instances.
//
// A failed launch is not yet a failed scale-up, since AWS tries again in the next
// zone. The wait is hopeless once every zone has failed, once the cause is not
// the zone's, or after stallLimit without progress.
type Wait struct {
	since     time.Time // zero between waits
	inherited bool      // the wait began before this process did
	waiting   int

	// The failed activities by id: of the last reading, and those that belong to earlier waits.
	seen, earlier map[string]bool
	readAt        time.Time
	// earlierBefore stands in for those if there was no recent reading as the wait began.
	earlierBefore time.Time

	hopeless     bool
	stalledSince time.Time // the later of the first failure and the last progress

	// Failure is what AWS has said against the launches.
	Failure *Failure
	// Doomed is nil unless launches keep dying. It is true for the pending instances that will die too.
	Doomed map[string]bool
}

// InheritedWait returns the wait of a group that has not been read yet, to which any earlier failure belongs.
func InheritedWait() Wait { return Wait{inherited: true} }

// IsOver reports that nothing is awaited. It is false until [Wait.Expect] has been called.
func (w *Wait) IsOver() bool { return w.since.IsZero() && !w.inherited }

// Expect takes in how many nodes have not launched, and how many are pending.
func (w *Wait) Expect(waiting, pending int, now time.Time) {
	switch {
	case waiting+pending == 0:
		w.restart(time.Time{})
	case w.since.IsZero():
		w.since = now
	case waiting < w.waiting, w.waiting == 0:
		w.stalledSince = now
	}
	w.waiting = waiting
}

// restart gives the next attempt a verdict of its own.
func (w *Wait) restart(since time.Time) {
	*w = Wait{since: since, seen: w.seen, earlier: maps.Clone(w.seen), readAt: w.readAt}
}

// Begin takes in an increase of ours, which is a new attempt unless it joins one that may succeed.
func (w *Wait) Begin(sent, now time.Time) {
	if w.waiting > 0 && !w.IsHopeless(now) {
		return
	}
	if w.restart(now); sent.Sub(w.readAt) > readingLife {
		w.earlierBefore = sent.Add(-ClockError)
	}
}

// IsHopeless reports that the nodes are not expected to come.
func (w *Wait) IsHopeless(now time.Time) bool {
	return w.Failure != nil && (w.hopeless || now.Sub(w.stalledSince) >= stallLimit)
}

// Observe takes in the group's activities. It passes over the launches that failed
// only because we removed their instance, or that were cancelled with no reason.
func (w *Wait) Observe(activities []Activity, zones []string, isOurs func(instanceID string) bool, now time.Time) {
	w.seen, w.readAt = map[string]bool{}, now
	var current []Activity // newest first
	// What AWS lists after an earlier wait's failure is older still. The times could not tell, as each reading shifts them.
	isPast := false
	for _, a := range activities {
		if a.Kind == LaunchFailed {
			if a.CalledOff() || isOurs(a.InstanceID) {
				continue
			}
			w.seen[a.ID], isPast = true, isPast || w.earlier[a.ID]
		}
		isEarlier := a.Kind == LaunchFailed && (isPast || a.At().Before(w.earlierBefore))
		if a.Kind.IsLaunch() && !isEarlier && (w.inherited || w.isRecent(a)) {
			current = append(current, a)
		}
	}
	if w.since.IsZero() {
		return
	}
	slices.SortStableFunc(current, func(a, b Activity) int { return b.Started.Compare(a.Started) })
	if w.Failure == nil {
		w.stalledSince = now
	}
	w.Failure, w.hopeless, w.Doomed = nil, false, nil
	w.judgeZones(current, zones)
	w.judgeDeaths(current)
}

func (w *Wait) isRecent(a Activity) bool {
	return a.At().After(w.since.Add(-maxClockSkew))
}

// judgeZones looks at the launches that never got an instance. A zone is failing
// if its newest launch failed. One that names no zone stands for a zone more.
func (w *Wait) judgeZones(newestFirst []Activity, zones []string) {
	judged, failing, unbroken := map[string]bool{}, 0, true
	for _, a := range newestFirst {
		if len(zones) <= 1 {
			a.Zone = ""
		}
		failed := a.Kind == LaunchFailed && a.InstanceID == ""
		unbroken = unbroken && failed
		if failed && (unbroken || a.Zone != "") && !judged[a.Zone] {
			failure := Classify(a.Message)
			if w.Failure == nil {
				w.Failure = &failure
			}
			if w.isRecent(a) {
				failing++
				w.hopeless = w.hopeless || unbroken && failure.Everywhere()
			}
		}
		if a.Zone != "" {
			judged[a.Zone] = true
		}
	}
	w.hopeless = w.hopeless || failing >= max(len(zones), 1)
}

// judgeDeaths looks at the launches that died after Pending. AWS launches again
// at once, so there may be no placeholder to fail. One death proves nothing,
// unless its cause is one that repeats.
func (w *Wait) judgeDeaths(newestFirst []Activity) {
	var deaths, underWay []Activity
	for _, a := range newestFirst {
		if a.Kind == Launched || !w.isRecent(a) {
			break
		}
		if a.Kind == Launching {
			underWay = append(underWay, a)
		} else if a.InstanceID != "" {
			deaths = append(deaths, a)
		}
	}
	if len(deaths) == 0 {
		return
	}
	first, last := deaths[len(deaths)-1], deaths[0]
	failure := Classify(last.Message)
	if isRetry := last.ID != first.ID && !last.Started.Before(first.Ended); !isRetry && !failure.Everywhere() {
		return
	}
	w.Failure, w.hopeless, w.Doomed = &failure, true, map[string]bool{}
	// One that has outlived a death may be sound.
	for _, a := range underWay {
		w.Doomed[a.InstanceID] = !a.Started.Before(last.Ended)
	}
}
