package nodegroup

import (
	"sync"

	"github.com/asgprovider/asgprovider/aws/internal/ledger"
	"github.com/asgprovider/asgprovider/aws/internal/scaler"
)

// index finds where an instance is, or was within the last hour, by its id.
type index struct {
	mu        sync.RWMutex
	locations map[string]location
}

type location struct {
	group    *scaler.Group
	zone     string
	standing ledger.Standing
}

func (x *index) locate(instanceID string) (location, bool) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	found, known := x.locations[instanceID]
	return found, known
}

// reindex replaces the group's entries. It runs under the scaler's lock on the group.
func (t *tracker[Shown]) reindex(members []ledger.Member) {
	t.index.mu.Lock()
	defer t.index.mu.Unlock()
	locations := t.index.locations
	for _, id := range t.indexed {
		if locations[id].group == t.Group {
			delete(locations, id)
		}
	}
	t.indexed = t.indexed[:0]
	for _, member := range members {
		// While an instance moves between groups, the one that it serves has it.
		if _, taken := locations[member.ID]; !taken || member.Standing < ledger.Aside {
			locations[member.ID], t.indexed = location{t.Group, member.Zone, member.Standing}, append(t.indexed, member.ID)
		}
	}
}
