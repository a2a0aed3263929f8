package nodegroup

import (
	"slices"
	"strings"

	"github.com/asgprovider/asgprovider/aws/internal/ledger"
)

// Member is where a node is among the selected groups.
type Member[Shown any] struct {
	NodeGroup *NodeGroup[Shown]
	Standing  ledger.Standing
	zone      string
}

// Locate finds a node by its provider id, or its bare instance id.
func (l Listing[Shown]) Locate(id string) (member Member[Shown], known bool) {
	ref, ok := parseNodeID(id)
	if !ok || l.Snapshot == nil {
		return member, false
	}
	if ref.group != "" {
		nodeGroup, err := l.Find(ref.group)
		return Member[Shown]{NodeGroup: nodeGroup, Standing: ledger.Creating}, err == nil
	}
	location, known := l.index.locate(ref.instanceID)
	if !known {
		return member, false
	}
	group := l.groups[location.group.Name()]
	if group == nil || group.Group != location.group {
		return member, false
	}
	return Member[Shown]{group.latest.Load().inZone(location.zone), location.standing, location.zone}, true
}

// Respell lists an instance under the provider id that its Node has. The autoscaler
// compares the two as strings, and deletes an instance that no Node names.
func (l Listing[Shown]) Respell(instanceID, spelling string) {
	member, known := l.Locate(instanceID)
	// Our own spelling never wins one back: the autoscaler asks with it for
	// an instance of an earlier listing that it takes for unregistered.
	if !known || member.Standing >= ledger.Aside || spelling == providerID(member.zone, instanceID) {
		return
	}
	if group := member.NodeGroup.tracker; group.latest.Load().spellings[instanceID] != spelling {
		group.Update(func() {
			if group.spellings == nil {
				group.spellings = map[string]string{}
			}
			group.spellings[instanceID] = spelling
		})
	}
}

// Elsewhere returns the ids that are surely not of the node group. The name of a
// split group stands for all of its zones.
func (l Listing[Shown]) Elsewhere(nodeGroup *NodeGroup[Shown], ids []string) []string {
	return keep(ids, func(id string) bool {
		if ref, ok := parseNodeID(id); !ok || ref.group != "" {
			return ref.group != nodeGroup.Name && !strings.HasPrefix(ref.group, nodeGroup.Name+zoneSeparator)
		}
		member, known := l.Locate(id)
		return known && member.Standing < ledger.Aside &&
			(member.NodeGroup.tracker != nodeGroup.tracker || nodeGroup.Zone != "" && member.zone != nodeGroup.Zone)
	})
}

// Deletion returns the intent to delete the nodes with the ids.
func Deletion(ids []string, force bool) ledger.Delete {
	deletion := ledger.Delete{Force: force}
	for _, id := range ids {
		if ref, _ := parseNodeID(id); ref.group != "" {
			deletion.Placeholders = append(deletion.Placeholders, ref.serial)
		} else {
			deletion.Instances = append(deletion.Instances, ref.instanceID)
		}
	}
	deletion.Instances = slices.Compact(slices.Sorted(slices.Values(deletion.Instances)))
	deletion.Placeholders = slices.Compact(slices.Sorted(slices.Values(deletion.Placeholders)))
	return deletion
}

// Partition sorts a caller's ids into those that are among the nodes, and the others.
func Partition(ids []string, nodes ledger.Delete) (among, others []string) {
	for _, id := range ids {
		if ref, _ := parseNodeID(id); slices.Contains(nodes.Instances, ref.instanceID) || ref.group != "" && slices.Contains(nodes.Placeholders, ref.serial) {
			among = append(among, id)
		} else {
			others = append(others, id)
		}
	}
	return among, others
}
