package ledger

import (
	"time"

	"github.com/asgprovider/asgprovider/discovery"
)

// Zones is what the ledger asks of package zonal about a split group.
type Zones interface {
	// Place prepares for count placeholders. It returns the waiting ones in the
	// order in which they should go, and the zone of each that is to be added.
	Place(waiting []Placeholder, count int, now time.Time) (ordered []Placeholder, added []string)
	// Target returns a zone's target.
	Target(zone string, now time.Time) int
}

// SetZones splits the group, or with nil makes it whole. Its placeholders are numbered anew.
func (l *Ledger) SetZones(zones Zones, now time.Time) {
	l.zones, l.placeholders.waiting = zones, nil
	l.reconcile(now)
}

// NewSerial returns a number that no placeholder has had.
func (l *Ledger) NewSerial() int64 { return l.placeholders.newSerial() }

// Launched takes in the instances that a launch's reply names, and the size that is
// to hold them. Reads may still show any of the others that AWS could have made of it.
func (l *Ledger) Launched(instances []discovery.Instance, size int, others []int, now time.Time) {
	for _, instance := range instances {
		l.members.standIns.add(instance, now.Add(l.options.Settle))
	}
	l.members.list(l.group.Instances, now)
	l.setSize(size, now)
	for _, other := range others {
		l.supersede(other, other, now)
	}
	l.reconcile(now)
}

// HasTriedToRead reports whether the writer has read the group since its last write, or has failed to.
func (l *Ledger) HasTriedToRead() bool {
	return l.calls.readErr != nil || !l.calls.check.Began.IsZero() && !l.calls.overlap(l.calls.check)
}

// Growth returns the nodes that a request wants added to the group's target, or to its zone's.
func (l *Ledger) Growth(r *Request, target int, now time.Time) int {
	atLeast, isAtLeast := r.Intent.(AtLeast)
	if !isAtLeast {
		return r.Intent.(Grow).Nodes
	}
	if r.Zone != "" && l.zones != nil {
		target = l.zones.Target(r.Zone, now)
	}
	return max(atLeast.Nodes-target, 0)
}

// HasUnclearSize reports that our last write of the size may or may not have applied.
func (l *Ledger) HasUnclearSize() bool { return l.unclear.size != nil }
