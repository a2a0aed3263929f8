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
	firstRead time.Time
	readBegan time.Time // of the listing

	// changed are the instances that have lately come or changed state, which a stale read may not show.
	changed expiring[string]
	// standIns are the instances that a launch's reply described. They count as listed.
	standIns expiring[discovery.Instance]
	// starting has the activities of the launches that have no instance yet.
	starting expiring[string]

	left map[string]departure
	// named are the instances that a write of ours may have removed.
	named expiring[string]
	// givenUp are the launching instances that we have lowered the size for.
	givenUp expiring[string]
	// retained have lately become so. A read that shows one terminating may be from before.
	retained expiring[string]
}

// departure is an instance that is terminated, or that the listing lacks.
type departure struct {
	since, lastSeen time.Time
	terminated      bool
	wasNew          bool               // so that a stale read could still show it as pending
	isLaunching     bool               // the activities say so
	released        bool               // our termination was of a retained instance
	instance        discovery.Instance // as it was last known, unless it was terminated
}

// listing is sorted by id.
type listing []discovery.Instance

func byID(a, b discovery.Instance) int { return cmp.Compare(a.ID, b.ID) }

func (l listing) find(id string) (discovery.Instance, bool) {
	i, found := slices.BinarySearchFunc(l, discovery.Instance{ID: id}, byID)
	if !found {
		return discovery.Instance{}, false
	}
	return l[i], true
}

func (l listing) has(id string) bool {
	_, found := l.find(id)
	return found
}

func hasPrefix(state astypes.LifecycleState, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(string(state), prefix) })
}

func isTerminating(state astypes.LifecycleState) bool { return hasPrefix(state, "Terminat") }
func isPending(state astypes.LifecycleState) bool     { return hasPrefix(state, "Pending") }
func isRetained(instance discovery.Instance) bool {
	return instance.State == astypes.LifecycleStateTerminatingRetained
}

func isAside(state astypes.LifecycleState) bool {
	return hasPrefix(state, "Detach", "Standby", "EnteringStandby", "Warmed")
}

// counts reports whether AWS counts the state toward the size. A state that we
// don't know does, which keeps sizes from being lowered onto it.
func counts(state astypes.LifecycleState) bool {
	return state == astypes.LifecycleStateInService || !isTerminating(state) && !isAside(state)
}

func (m *members) isQuiet() bool {
	return len(m.changed)+len(m.standIns)+len(m.starting)+len(m.left)+len(m.named) == 0
}

func (m *members) observe(group *discovery.Group, read Span) {
	isFirst := m.firstRead.IsZero()
	m.firstRead, m.readBegan = cmp.Or(m.firstRead, read.Ended), read.Began
	for _, facts := range []expiring[string]{m.changed, m.starting, m.named, m.retained} {
		facts.expire(read.Began)
	}
	m.standIns.expire(read.Began)
	maps.DeleteFunc(m.left, func(_ string, d departure) bool { return read.Began.Sub(d.lastSeen) >= rememberGone })

	for _, instance := range group.Instances {
		switch left := m.left[instance.ID]; {
		case isTerminating(instance.State):
			m.leave(instance.ID, read.Ended)
		// One that was terminated is listed by a stale read, unless that was too long ago, or a warm pool launches it anew.
		case !left.terminated, read.Began.Sub(left.since) >= m.settle, group.WarmPool && isPending(instance.State) && !left.wasNew:
			delete(m.left, instance.ID)
		}
		if before, _ := m.listed.find(instance.ID); before.State != instance.State && (!isFirst || isPending(instance.State)) {
			if m.changed.add(instance.ID, read.Ended.Add(m.settle)); isRetained(instance) {
				m.retained.add(instance.ID, read.Ended.Add(m.settle))
			}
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
	for _, instance := range m.listed {
		if !listed.has(instance.ID) && counts(instance.State) && !m.isTerminated(instance.ID) {
			put(&m.left, instance.ID, departure{lastSeen: now, instance: instance})
		}
	}
	m.listed = listed
}

// leave records that an instance is terminating, unless that is known.
func (m *members) leave(id string, now time.Time) {
	left := m.left[id]
	if instance, _ := m.listed.find(id); !left.terminated {
		left = departure{since: now, terminated: true, wasNew: m.isNew(id) || isPending(instance.State)}
	}
	left.lastSeen = now
	put(&m.left, id, left)
}

// terminate records a termination of ours that applied.
func (m *members) terminate(id string, now time.Time) {
	instance, _ := m.listed.find(id)
	put(&m.left, id, departure{since: now, lastSeen: now, terminated: true, wasNew: m.isNew(id) || isPending(instance.State), released: isRetained(instance) || m.retained.has(id)})
}

func (m *members) namedAt(id string) time.Time { return m.named[id].Add(-rememberGone) }

// isNew reports an instance that has lately changed, or that we have not watched for long enough to know.
func (m *members) isNew(id string) bool {
	return m.changed.has(id) || m.readBegan.Sub(m.firstRead) < m.settle
}

// mayBeHidden reports an instance that the newest read may omit only because it is stale.
func (m *members) mayBeHidden(id string) bool { return m.left[id].instance.ID != "" && m.isNew(id) }

// find also finds one that may be hidden.
func (m *members) find(id string) (discovery.Instance, bool) {
	if m.mayBeHidden(id) {
		return m.left[id].instance, true
	}
	return m.listed.find(id)
}

func (m *members) isTerminated(id string) bool { return m.left[id].terminated }

func (m *members) isLive(instance discovery.Instance) bool {
	return counts(instance.State) && !m.isTerminated(instance.ID) && !m.givenUp.has(instance.ID)
}

func (m *members) isAside(id string) bool {
	instance, _ := m.listed.find(id)
	return isAside(instance.State)
}

// hasLeft reports whether an instance needs no termination any more.
func (m *members) hasLeft(id string) bool {
	left, known := m.left[id]
	if !known {
		return false
	}
	instance, found := m.find(id)
	if isRetained(instance) || found && m.retained.has(id) && !left.released { // it runs on until it is terminated again
		return left.released && m.readBegan.Sub(left.since) < m.settle
	}
	return left.terminated || !found
}

// hasStoppedCounting is also true of a retained instance, which has had its decrement.
func (m *members) hasStoppedCounting(id string) bool { return m.isTerminated(id) || m.hasLeft(id) }

// isForeign reports an instance that the group is not known to have had.
func (m *members) isForeign(id string) bool {
	_, found := m.find(id)
	return !found && !m.hasLeft(id)
}

// omitsLaunches reports whether the listing lacks an instance that we have lately seen come.
func (m *members) omitsLaunches() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(m.changed)), m.mayBeHidden)
}

// listsTerminated reports whether the newest read shows a terminated instance as live.
func (m *members) listsTerminated() bool {
	return slices.ContainsFunc(m.listed, func(i discovery.Instance) bool { return counts(i.State) && m.isTerminated(i.ID) })
}
