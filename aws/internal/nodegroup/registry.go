// Package nodegroup shows the selected Auto Scaling groups as node groups, and finds
// one by its name or by one of its nodes. It owns the spelling of both.
//
// The type parameter Shown is aws.Group, which is declared above this package.
// Each view is converted once, so that readers share the result.
package nodegroup

import (
	"fmt"
	"iter"
	"log/slog"
	"strings"
	"time"

	"github.com/asgprovider/asgprovider/aws/internal/activity"
	"github.com/asgprovider/asgprovider/aws/internal/ledger"
	"github.com/asgprovider/asgprovider/aws/internal/scaler"
	"github.com/asgprovider/asgprovider/discovery"
)

// Options configures a [Registry].
type Options[Shown any] struct {
	Scaler     *scaler.Scaler
	SettleTime time.Duration
	Logger     *slog.Logger
	// WantsZones reports whether the user wants the group shown as one node group a
	// zone. Whether it can be is for its ledger to say.
	WantsZones func(group string) bool
	Show       func(View) Shown
	// OnPublish is told of each new state of a node group, once readers can see it.
	OnPublish func(Shown)
}

// Registry keeps a ledger for each listed group. Calls of Update must not overlap.
type Registry[Shown any] struct {
	options Options[Shown]
	tracked map[string]*tracker[Shown]
	index   index
}

// NewRegistry returns one that has no groups.
func NewRegistry[Shown any](options Options[Shown]) *Registry[Shown] {
	return &Registry[Shown]{options: options, tracked: map[string]*tracker[Shown]{}, index: index{locations: map[string]location{}}}
}

// Update takes in a listing, whose times are from [scaler.Scaler.Now].
func (r *Registry[Shown]) Update(snapshot *discovery.Snapshot, read ledger.Span) Listing[Shown] {
	now, listed := time.Now(), make(map[string]*tracker[Shown], len(snapshot.Groups()))
	for _, observed := range snapshot.Groups() {
		group := r.tracked[observed.Name]
		if group == nil {
			group = newTracker(observed.Name, &r.options, &r.index)
			r.tracked[observed.Name] = group
		}
		group.listedAt, listed[observed.Name] = now, group
		group.Observe(observed, read, r.options.WantsZones(observed.Name))
	}
	for name, group := range r.tracked {
		// Kept a while, so that a group which one listing skips remembers our writes.
		if listed[name] == nil && now.Sub(group.listedAt) >= r.options.SettleTime {
			group.Update(func() { group.isRetired = true })
			delete(r.tracked, name)
		}
	}
	return Listing[Shown]{snapshot, listed, &r.index}
}

// Listing has the groups of one poll, each with our writes since. The zero Listing is empty.
type Listing[Shown any] struct {
	Snapshot *discovery.Snapshot
	groups   map[string]*tracker[Shown]
	index    *index
}

// Find returns a node group. The plain name of a split group stands for the whole of it.
func (l Listing[Shown]) Find(name string) (*NodeGroup[Shown], error) {
	if group := l.groups[name]; group != nil {
		return group.latest.Load().whole, nil
	}
	groupName, zone, _ := strings.Cut(name, zoneSeparator)
	if group := l.groups[groupName]; group != nil {
		if nodeGroup := group.latest.Load().inZone(zone); nodeGroup.Name == name {
			return nodeGroup, nil
		}
	}
	if l.Snapshot == nil {
		return nil, fmt.Errorf("group %q: %w: no poll has succeeded yet; call Refresh first", name, scaler.ErrGroupNotFound)
	}
	return nil, fmt.Errorf("group %q: %w among those selected; check its name, its tags and the region", name, scaler.ErrGroupNotFound)
}

// All yields the node groups, sorted by name.
func (l Listing[Shown]) All() iter.Seq[*NodeGroup[Shown]] {
	return func(yield func(*NodeGroup[Shown]) bool) {
		for _, group := range l.Snapshot.Groups() {
			for _, nodeGroup := range l.Of(group.Name) {
				if !yield(nodeGroup) {
					return
				}
			}
		}
	}
}

// Of returns an Auto Scaling group's node groups: its zones if it is split, or else the whole.
func (l Listing[Shown]) Of(group string) []*NodeGroup[Shown] {
	if tracked := l.groups[group]; tracked != nil {
		return tracked.latest.Load().offered
	}
	return nil
}

// SplitZones returns the zones that the group is shown as, if it is split.
func (l Listing[Shown]) SplitZones(group string) (zones []string) {
	for _, nodeGroup := range l.Of(group) {
		if nodeGroup.Zone != "" {
			zones = append(zones, nodeGroup.Zone)
		}
	}
	return zones
}

// Scaling returns what the provider is doing to a listed group.
func (l Listing[Shown]) Scaling(group string) activity.Scaling { return l.groups[group] }

// Failures returns a launch failure for each Auto Scaling group that now has one.
func (l Listing[Shown]) Failures() map[string]activity.Failure {
	failures := map[string]activity.Failure{}
	for nodeGroup := range l.All() {
		if nodeGroup.failure != nil {
			failures[nodeGroup.GroupName()] = *nodeGroup.failure
		}
	}
	return failures
}
