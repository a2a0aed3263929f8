package ledger

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/asgprovider/asgprovider/discovery"
)

// rememberGone outlasts the Node of a terminated instance, and any repeat of its deletion.
const rememberGone = time.Hour

// members is what we believe of the instances: the newest listing, and over it
// what we know to have come and gone. The maps are by instance id.
type members struct {
	settle    time.Duration
	listed    listing
	readBegan time.Time
	// earlier are the listings that the newest has lately replaced, oldest first.
	earlier []earlierListing
	// standIns are the instances that a launch's reply described. They count as listed.
	standIns expiring[discovery.Instance]
	// launches are the recent ones in the activities.
	launches expiring[launch]

	left map[string]departure
	// givenUp are the launching instances that we have lowered the size for.
	givenUp expiring[string]
	// unclear are the terminations that may or may not have applied.
	unclear map[string]unclearTermination
}

type departure struct {
	since, lastSeen time.Time
	terminated      bool // else it is only no longer listed
	byUs            bool
	// wasNew says that a stale read could still omit the instance, or show it as pending.
	wasNew bool
	// released says that our termination was of a retained instance.
	released bool
}

// listing is sorted by id.
type listing []discovery.Instance

// earlierListing may be newer than a read that begins before its time.
type earlierListing struct {
	listing
	until time.Time
}

func byID(a, b discovery.Instance) int { return cmp.Compare(a.ID, b.ID) }

func (l listing) find(id string) (discovery.Instance, bool) {
	i, found := slices.BinarySearchFunc(l, discovery.Instance{ID: id}, byID)
	if !found {
		return discovery.Instance{}, false
	}
	return l[i], true
}

func hasPrefix(state astypes.LifecycleState, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(string(state), prefix) })
}

func isTerminating(state astypes.LifecycleState) bool { return hasPrefix(state, "Terminat") }
func isPending(state astypes.LifecycleState) bool     { return hasPrefix(state, "Pending") }
func isAside(state astypes.LifecycleState) bool {
	return hasPrefix(state, "Detach", "Standby", "EnteringStandby", "Warmed")
}

// counts reports whether AWS counts the state toward the size. A state that we
// don't know does, which keeps sizes from being lowered onto it.
func counts(state astypes.LifecycleState) bool {
	return state == astypes.LifecycleStateInService || !isTerminating(state) && !isAside(state)
}

func (m *members) isQuiet() bool {
	return len(m.standIns)+len(m.launches)+len(m.left)+len(m.givenUp)+len(m.unclear) == 0
}

func (m *members) observe(group *discovery.Group, read Span) {
	m.readBegan = read.Began
	m.earlier = slices.DeleteFunc(m.earlier, func(e earlierListing) bool { return !read.Began.Before(e.until) })
	m.standIns.expire(read.Began)
	m.launches.expire(read.Began)
	m.givenUp.expire(read.Began)
	maps.DeleteFunc(m.unclear, func(_ string, u unclearTermination) bool { return !read.Began.Before(u.until) })
	maps.DeleteFunc(m.left, func(_ string, d departure) bool { return read.Began.Sub(d.lastSeen) >= rememberGone })

	for _, instance := range group.Instances {
		switch left := m.left[instance.ID]; {
		case isTerminating(instance.State):
			m.leave(instance.ID, false, read.Ended)
		// The read is not stale: the instance is back from a warm pool, or was never terminated.
		case !left.terminated, read.Began.Sub(left.since) >= m.settle, group.WarmPool && isPending(instance.State) && !left.wasNew:
			delete(m.left, instance.ID)
		}
	}
	m.list(group.Instances, read.Ended)
}

// list takes a listing, and adds the stand-ins that it lacks.
func (m *members) list(listed listing, now time.Time) {
	for instance := range m.standIns {
		if i, found := slices.BinarySearchFunc(listed, instance, byID); !found && !m.isTerminated(instance.ID) {
			listed = slices.Insert(slices.Clone(listed), i, instance)
		}
	}
	if slices.Equal(listed, m.listed) {
		m.listed = listed // so that the last poll can be freed
		return
	}
	for _, instance := range m.listed {
		if _, stays := listed.find(instance.ID); !stays && counts(instance.State) && !m.isTerminated(instance.ID) {
			put(&m.left, instance.ID, departure{since: now, lastSeen: now, wasNew: m.isNew(instance.ID), byUs: m.isOurs(instance.ID)})
		}
	}
	m.earlier, m.listed = append(m.earlier, earlierListing{m.listed, now.Add(m.settle)}), listed
}

// leave records a termination.
func (m *members) leave(id string, byUs bool, now time.Time) {
	left := m.left[id]
	if !left.terminated || byUs {
		instance, _ := m.listed.find(id)
		left = departure{since: now, terminated: true, wasNew: m.isNew(id), released: byUs && isRetained(instance)}
	}
	left.lastSeen, left.byUs = now, byUs || m.isOurs(id)
	put(&m.left, id, left)
	delete(m.givenUp, id)
}

func isRetained(instance discovery.Instance) bool {
	return instance.State == astypes.LifecycleStateTerminatingRetained
}

// isNew reports an instance that has not been working in every listing of the settling time.
func (m *members) isNew(id string) bool {
	isNewIn := func(e earlierListing) bool {
		instance, found := e.find(id)
		return !found || !counts(instance.State) || isPending(instance.State)
	}
	return isNewIn(earlierListing{listing: m.listed}) || slices.ContainsFunc(m.earlier, isNewIn)
}

// find also finds a new instance that the newest read may omit only because it is stale.
func (m *members) find(id string) (discovery.Instance, bool) {
	if left := m.left[id]; left.wasNew && !left.terminated {
		for _, earlier := range slices.Backward(m.earlier) {
			if instance, found := earlier.find(id); found && counts(instance.State) {
				return instance, true
			}
		}
	}
	return m.listed.find(id)
}

func (m *members) isTerminated(id string) bool { return m.left[id].terminated }

func (m *members) isLive(instance discovery.Instance) bool {
	return counts(instance.State) && !m.isTerminated(instance.ID) && !m.isGivenUp(instance)
}

// isGivenUp is false for one that has come into service after all.
func (m *members) isGivenUp(instance discovery.Instance) bool {
	return m.givenUp.has(instance.ID) && isPending(instance.State)
}

// isOurs reports an instance that one of our writes was meant to remove.
func (m *members) isOurs(id string) bool {
	return m.left[id].byUs || m.isUnclear(id) || m.givenUp.has(id)
}

// hasLeft reports whether an instance needs no termination any more.
func (m *members) hasLeft(id string) bool {
	left, known := m.left[id]
	instance, found := m.find(id)
	if isRetained(instance) { // it runs on until it is terminated again
		return left.released && m.readBegan.Sub(left.since) < m.settle
	}
	return left.terminated || known && !found
}

// isForeign reports an instance that is not the group's to terminate.
func (m *members) isForeign(id string) bool {
	instance, found := m.find(id)
	return !m.hasLeft(id) && (!found || isAside(instance.State))
}

// listsTerminated reports whether the newest read shows a terminated instance as live.
func (m *members) listsTerminated() bool {
	return slices.ContainsFunc(m.listed, func(i discovery.Instance) bool { return counts(i.State) && m.isTerminated(i.ID) })
}
