package ledger

import (
	"time"

	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/asgprovider/asgprovider/aws/internal/activity"
	"github.com/asgprovider/asgprovider/discovery"
)

// Standing is an instance's place in its group.
type Standing int

// The standings. The first three are the group's nodes.
const (
	Creating Standing = iota
	Running
	Deleting
	Aside // in Standby, being detached or in the warm pool
	Gone
)

// Member is an instance that the group has, or lately had.
type Member struct {
	ID, Zone, Type string
	Standing       Standing
	// Failure is set once AWS is not expected to bring it into service.
	Failure *activity.Failure
}

// Placeholder is a node that is wanted and not launched.
type Placeholder struct {
	Serial int64
	Zone   string // empty in a whole group
	// Failure is set once AWS is not expected to launch it.
	Failure *activity.Failure
}

// View is the group in nodes, with our writes laid over the last read.
type View struct {
	Observed         discovery.Group
	Min, Max, Target int
	Block            *discovery.Block
	Members          []Member
	Placeholders     []Placeholder
	// Failure is what AWS has said against the launches that the group waits for.
	Failure *activity.Failure
}

// View returns what readers should see.
func (l *Ledger) View(now time.Time) View {
	c := l.Capacity()
	view := View{
		Observed: l.group,
		Min:      c.minNodes(l.group.Limits.Min),
		Max:      max(c.target+floorDiv(l.group.Limits.Max-c.targetUnits, c.Lightest), 0),
		Target:   c.target,
		Block:    l.blocked(c),
		Members:  l.members.view(),
	}
	hopeless := l.wait.IsHopeless(now)
	if len(l.placeholders.waiting) > 0 || len(l.wait.Doomed) > 0 {
		view.Failure = l.wait.Failure
	}
	if l.group.Deleting {
		view.Target -= c.Waiting
	}
	switch {
	case l.frozen(c) != nil:
		view.Min, view.Max = view.Target, view.Target
	case view.Block != nil:
		view.Max = min(view.Max, view.Target)
		if len(l.placeholders.waiting) > 0 {
			view.Failure, hopeless = &activity.Failure{Code: activity.LaunchSuspended, Message: view.Block.String()}, true
		}
	}
	view.Min = min(view.Min, view.Max)
	l.markFailed(&view, hopeless, c)
	return view
}

// markFailed lists the waiting placeholders, and fails the nodes that won't come.
// The autoscaler takes a failed node that it can't delete for a wrong size, and
// stops every loop to mend it. So only those above the minimum fail.
func (l *Ledger) markFailed(view *View, hopeless bool, c Capacity) {
	deletable := view.Target - view.Min
	for i, shown := range l.placeholders.waiting {
		if hopeless && len(l.placeholders.waiting)-i <= deletable {
			shown.Failure = view.Failure
		}
		view.Placeholders = append(view.Placeholders, shown)
	}
	deletable -= len(view.Placeholders)
	isReplacing := c.live-l.size.believed >= c.Heaviest
	for i, member := range view.Members {
		if member.Standing != Creating || !l.wait.Doomed[member.ID] || deletable <= 0 || isReplacing {
			continue
		}
		// An instance in a launch hook may run pods, and a failed one is deleted undrained.
		if instance, _ := l.members.listed.find(member.ID); instance.State != astypes.LifecycleStatePending {
			continue
		}
		view.Members[i].Failure = view.Failure
		deletable--
	}
}

func (m *members) view() []Member {
	members := make([]Member, 0, len(m.listed))
	for _, instance := range m.listed {
		standing := Running
		switch {
		case instance.State == astypes.LifecycleStateTerminated:
			standing = Gone
		case isAside(instance.State):
			standing = Aside
		case !m.isLive(instance):
			standing = Deleting
		case isPending(instance.State):
			standing = Creating
		}
		members = append(members, Member{ID: instance.ID, Zone: instance.Zone, Type: instance.Type, Standing: standing})
	}
	for id, left := range m.left {
		if _, listed := m.listed.find(id); !listed && left.terminated {
			members = append(members, Member{ID: id, Standing: Gone})
		}
	}
	return members
}
