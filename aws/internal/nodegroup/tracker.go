package nodegroup

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/asgprovider/asgprovider/aws/internal/activity"
	"github.com/asgprovider/asgprovider/aws/internal/ledger"
	"github.com/asgprovider/asgprovider/aws/internal/scaler"
	"github.com/asgprovider/asgprovider/aws/internal/zonal"
	"github.com/asgprovider/asgprovider/discovery"
)

// NodeGroup is immutable: each change of a group makes a new one.
type NodeGroup[Shown any] struct {
	// Zone is empty for a whole group.
	Name, Zone string
	Shown      Shown

	failure *activity.Failure
	tracker *tracker[Shown]
}

// GroupName returns the name of the Auto Scaling group.
func (n *NodeGroup[Shown]) GroupName() string { return n.tracker.Name() }

// Scaler returns the queue and ledger of the Auto Scaling group.
func (n *NodeGroup[Shown]) Scaler() *scaler.Group { return n.tracker.Group }

// NodeOf returns a member of the group as its views show it.
func (n *NodeGroup[Shown]) NodeOf(member ledger.Member) Node {
	return nodeOf(member, n.tracker.latest.Load().spellings)
}

// Do is [scaler.Group.Do].
func (n *NodeGroup[Shown]) Do(ctx context.Context, intent ledger.Intent) ledger.Result {
	return n.tracker.Do(ctx, intent, n.Zone)
}

// tracker publishes the scaler's views of one Auto Scaling group.
type tracker[Shown any] struct {
	*scaler.Group
	options  *Options[Shown]
	listedAt time.Time // only Registry.Update uses it
	latest   atomic.Pointer[publication[Shown]]
	index    *index

	// The scaler's lock on the group guards the rest.
	indexed   []string
	isRetired bool
	// spellings has, by instance id, the provider ids that Nodes spell otherwise than we do.
	spellings map[string]string
}

// publication is what readers see of an Auto Scaling group.
type publication[Shown any] struct {
	whole *NodeGroup[Shown]
	// offered is what the autoscaler is shown: the zones of a split group, or else the whole.
	offered          []*NodeGroup[Shown]
	block, zoneBlock *discovery.Block
	waitsForCapacity bool
	spellings        map[string]string
}

func newTracker[Shown any](name string, options *Options[Shown], index *index) *tracker[Shown] {
	t := &tracker[Shown]{options: options, index: index}
	t.latest.Store(&publication[Shown]{whole: &NodeGroup[Shown]{}})
	t.Group = options.Scaler.NewGroup(name, t.publish)
	return t
}

// inZone returns the zone's node group, or the whole if there is none.
func (p *publication[Shown]) inZone(zone string) *NodeGroup[Shown] {
	if i := slices.IndexFunc(p.offered, func(n *NodeGroup[Shown]) bool { return n.Zone == zone }); i >= 0 {
		return p.offered[i]
	}
	return p.whole
}

// publish runs under the scaler's lock on the group.
func (t *tracker[Shown]) publish(view zonal.View) {
	if t.isRetired {
		t.reindex(nil)
		return
	}
	t.forgetSpellings(view.Members)
	whole := wholeOf(view, t.spellings)
	after := &publication[Shown]{
		whole: t.show(whole), block: view.Block, zoneBlock: view.ZoneBlock,
		waitsForCapacity: whole.waitsForCapacity(), spellings: maps.Clone(t.spellings),
	}
	for _, share := range view.Zones {
		after.offered = append(after.offered, t.show(whole.inZone(share)))
	}
	if len(view.Zones) == 0 {
		after.offered = append(after.offered, after.whole)
	}
	before := t.latest.Swap(after)
	t.logBlocks(before, after)
	for _, nodeGroup := range after.offered {
		t.options.OnPublish(nodeGroup.Shown)
		t.logFailure(before.inZone(nodeGroup.Zone), nodeGroup)
	}
	t.reindex(view.Members)
}

func (t *tracker[Shown]) show(view View) *NodeGroup[Shown] {
	return &NodeGroup[Shown]{Name: view.Name, Zone: view.Zone, Shown: t.options.Show(view), failure: view.Failure, tracker: t}
}

// WaitsForCapacity implements [activity.Scaling].
func (t *tracker[Shown]) WaitsForCapacity() bool { return t.latest.Load().waitsForCapacity }

func (t *tracker[Shown]) logBlocks(before, after *publication[Shown]) {
	logger := t.options.Logger
	if after.block != nil && after.block.String() != before.block.String() {
		logger.Warn("a group can't grow", "group", t.Name(), "reason", after.block.String())
	}
	switch block := after.zoneBlock; {
	case block == nil || before.zoneBlock != nil && before.zoneBlock.Code == block.Code:
	case after.offered[0] == after.whole:
		logger.Warn("a group can't be split by zone, and stays whole", "group", t.Name(), "cause", block.Cause, "remedy", block.Remedy)
	default:
		logger.Error("a split group can't launch in a named zone, so AWS picks the zone of its new nodes", "group", t.Name(), "cause", block.Cause, "remedy", block.Remedy)
	}
}

func (t *tracker[Shown]) logFailure(before, after *NodeGroup[Shown]) {
	failure := after.failure
	if failure == nil || failure.Code == activity.LaunchSuspended { // the latter is logged as a block
		return
	}
	if before.Name != after.Name || before.failure == nil || before.failure.Code != failure.Code {
		t.options.Logger.Warn("a launch failed", "group", after.Name, "code", failure.Code, "message", failure.Message)
	}
}

// forgetSpellings drops those of former members, once there are more spellings than members.
func (t *tracker[Shown]) forgetSpellings(members []ledger.Member) {
	if len(t.spellings) > len(members) {
		maps.DeleteFunc(t.spellings, func(id, _ string) bool {
			return !slices.ContainsFunc(members, func(member ledger.Member) bool { return member.ID == id })
		})
	}
}
