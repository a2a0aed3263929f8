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
	// launches are the recent ones in the activities.
	launches expiring[launch]

	left map[string]departure
	// givenUp are the launching instances that we have lowered the size for.
	givenUp expiring[string]
	// returned are back from the warm pool, where we have only just sent them. A delete of one may be a repeat.
	returned expiring[string]
	// unclear are the terminations that may or may not have applied.
	unclear map[string]unclearTermination
}

type departure struct {
	since, lastSeen time.Time
	terminated      bool // else it is only no longer listed
	byUs            bool
	wasNew          bool               // so that a stale read could still show it as pending
	released        bool               // our termination was of a retained instance
	instance        discovery.Instance // as it was last listed, unless it was terminated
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
	return len(m.changed)+len(m.standIns)+len(m.launches)+len(m.left)+len(m.givenUp)+len(m.returned)+len(m.unclear) == 0
}

func (m *members) observe(group *discovery.Group, read Span) {
	isFirst := m.firstRead.IsZero()
	m.firstRead, m.readBegan = cmp.Or(m.firstRead, read.Ended), read.Began
	m.changed.expire(read.Began)
	m.standIns.expire(read.Began)
	m.returned.expire(read.Began)
	m.launches.expire(read.Began)
	maps.DeleteFunc(m.left, func(_ string, d departure) bool { return read.Began.Sub(d.lastSeen) >= rememberGone })

	for _, instance := range group.Instances {
		switch left := m.left[instance.ID]; {
		case isTerminating(instance.State):
			m.leave(instance.ID, read.Ended)
		// One that was terminated is listed by a stale read, unless that was too long ago.
		case !left.terminated, read.Began.Sub(left.since) >= m.settle:
			delete(m.left, instance.ID)
		// Or it is back from a warm pool. After a termination of ours, only a new launch shows that.
		case group.WarmPool && (!left.byUs || isPending(instance.State) && !left.wasNew):
			m.returnFromWarmPool(instance.ID)
		}
		if before, _ := m.listed.find(instance.ID); before.State != instance.State && (!isFirst || isPending(instance.State)) {
			m.changed.add(instance.ID, read.Ended.Add(m.settle))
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
		if _, stays := listed.find(instance.ID); !stays && counts(instance.State) && !m.isTerminated(instance.ID) {
			put(&m.left, instance.ID, departure{since: now, lastSeen: now, byUs: m.isOurs(instance.ID), instance: instance})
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
	left.lastSeen, left.byUs = now, m.isOurs(id)
	put(&m.left, id, left)
}

// returnFromWarmPool starts an instance's next life, to which our termination does not belong.
func (m *members) returnFromWarmPool(id string) {
	if left := m.left[id]; left.byUs {
		m.returned.add(id, left.since.Add(m.settle))
	}
	if delete(m.left, id); m.unclear[id].pendingDecrement == 0 {
		delete(m.unclear, id)
	}
}

// terminate records a termination of ours that applied.
func (m *members) terminate(id string, now time.Time) {
	instance, _ := m.listed.find(id)
	put(&m.left, id, departure{since: now, lastSeen: now, terminated: true, byUs: true, wasNew: m.isNew(id) || isPending(instance.State), released: isRetained(instance) || m.unclear[id].needsReply})
}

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

// isOurs reports an instance that one of our writes was meant to remove.
func (m *members) isOurs(id string) bool {
	return m.left[id].byUs || m.isUnclear(id) || m.givenUp.has(id)
}

// hasLeft reports whether an instance needs no termination any more.
func (m *members) hasLeft(id string) bool {
	left, known := m.left[id]
	if !known {
		return false
	}
	instance, found := m.find(id)
	if isRetained(instance) || found && m.unclear[id].needsReply { // it runs on until it is terminated again
		return left.released && m.readBegan.Sub(left.since) < m.settle
	}
	return left.terminated || !found
}

// isForeign reports an instance that the group is not known to have had.
func (m *members) isForeign(id string) bool {
	_, found := m.find(id)
	return !found && !m.hasLeft(id)
}

// listsTerminated reports whether the newest read shows a terminated instance as live.
func (m *members) listsTerminated() bool {
	return slices.ContainsFunc(m.listed, func(i discovery.Instance) bool { return counts(i.State) && m.isTerminated(i.ID) })
}
