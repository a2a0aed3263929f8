package ledger

import (
	"cmp"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"

	"github.com/asgprovider/asgprovider/discovery"
	"github.com/asgprovider/asgprovider/internal/catalog"
)

const (
	vcpuCapacity   = "vcpu"
	memoryCapacity = "memory-mib"
)

// Capacity converts between AWS's units and nodes. A node that is yet to come
// counts as the lightest that the group can launch, as its template does.
type Capacity struct {
	Size               int // the believed size
	Lightest, Heaviest int
	// Surplus counts the live nodes that the target leaves out, as AWS will remove as many.
	Surplus int
	// Waiting counts the nodes that are wanted and not launched.
	Waiting int
	// Floor is the least size that makes AWS terminate nothing: the live instances, and
	// the launches that the newest read may have missed. It only ever limits a lowering.
	Floor int

	live, liveNodes int
	lightestOfAll   int // also of the live instances, whose type the group may have dropped
	pending         int // nodes that are launched and not in service
	// target is in nodes. In units it is the size, rounded up to whole nodes and to
	// hold those that AWS will not remove.
	target, targetUnits int
	unweighed           string // a live instance whose weight is unknown
}

// Capacity returns the counts that follow from the size and the instances.
func (l *Ledger) Capacity() Capacity {
	c := Capacity{Size: l.size.believed}
	c.Lightest, c.Heaviest = weightRange(&l.group)
	c.lightestOfAll = c.Lightest
	kept, keepsAll := 0, l.suspends("Terminate")
	for instance := range l.Live {
		weight := l.WeightOf(instance)
		if weight == 0 {
			c.unweighed = instance.ID
		}
		c.Heaviest, c.live, c.liveNodes = max(c.Heaviest, weight), c.live+weight, c.liveNodes+1
		c.lightestOfAll = min(c.lightestOfAll, weight)
		if isPending(instance.State) {
			c.pending++ // and not kept, as it may be a replacement
		} else if keepsAll || l.protection.isUsers(instance) {
			kept += weight
		}
	}
	c.Floor = l.floor(c)
	c.Waiting = ceilDiv(max(c.Size-c.live, 0), c.Lightest)
	c.Surplus = max(c.live-max(c.Size, kept), 0) / c.Heaviest
	c.target = c.liveNodes + c.Waiting - c.Surplus
	c.targetUnits = c.live + c.Waiting*c.Lightest - c.Surplus*c.Heaviest
	return c
}

func (l *Ledger) floor(c Capacity) int {
	m := &l.members
	floor, omitted := c.live+len(m.starting)*c.Heaviest, 0
	for id, left := range m.left {
		switch {
		case !m.mayBeHidden(id) || m.givenUp.has(id):
		case left.isLaunching || l.readBegan.Before(l.surplusUntil):
			floor += l.WeightOf(left.instance)
		default:
			omitted += l.WeightOf(left.instance)
		}
	}
	// With a size of 5 and five listed, a sixth that the read omits has more likely been replaced than joined.
	return max(floor, min(floor+omitted, c.Size))
}

// Live yields the instances that count toward the size.
func (l *Ledger) Live(yield func(discovery.Instance) bool) {
	for _, instance := range l.members.listed {
		if l.members.isLive(instance) && !yield(instance) {
			return
		}
	}
}

// minNodes is the fewest nodes that surely hold the units, starting from those
// that the group has.
func (c Capacity) minNodes(units int) int {
	if c.targetUnits < units {
		return c.target + ceilDiv(units-c.targetUnits, c.Lightest)
	}
	return min(ceilDiv(units, c.Lightest), c.target-(c.targetUnits-units)/c.Heaviest)
}

func weightRange(group *discovery.Group) (lightest, heaviest int) {
	for _, override := range group.Launch.Overrides {
		weight := override.Weight
		switch r := override.Requirements; {
		case r == nil:
		case group.CapacityType == vcpuCapacity && r.VCpuCount != nil:
			weight = int(awssdk.ToInt32(r.VCpuCount.Min))
		case group.CapacityType == memoryCapacity && r.MemoryMiB != nil:
			weight = int(awssdk.ToInt32(r.MemoryMiB.Min))
		}
		weight = max(weight, 1)
		lightest, heaviest = min(cmp.Or(lightest, weight), weight), max(heaviest, weight)
	}
	return max(lightest, 1), max(heaviest, 1)
}

// WeightOf returns an instance's units, or 0 where they can't be known.
func (l *Ledger) WeightOf(instance discovery.Instance) int {
	group := &l.group
	if instance.Weight > 0 {
		return instance.Weight
	}
	if group.CapacityType == vcpuCapacity || group.CapacityType == memoryCapacity {
		known, _ := catalog.Lookup(instance.Type)
		if group.CapacityType == vcpuCapacity {
			return known.VCPUs
		}
		return int(known.MemoryMiB)
	}
	for _, override := range group.Launch.Overrides {
		if override.InstanceType == instance.Type && override.Weight > 0 {
			return override.Weight
		}
	}
	return 1
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func floorDiv(a, b int) int {
	if a < 0 {
		return -ceilDiv(-a, b)
	}
	return a / b
}
