// Package zonal shows a group as one node group a zone, and grows a zone with
// LaunchInstances. It lies on top of the group's ledger, which still keeps the one
// size and plans every other write. A group that nobody asks to split never gets here.
package zonal

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/asgprovider/asgprovider/aws/internal/activity"
	"github.com/asgprovider/asgprovider/aws/internal/ledger"
	"github.com/asgprovider/asgprovider/discovery"
)

// The codes of the blocks that come from what AWS did, and not from the group's settings.
const (
	ZoneDropped       discovery.BlockCode = "ZoneDropped"
	LaunchDenied      discovery.BlockCode = "LaunchDenied"
	LaunchUnsupported discovery.BlockCode = "LaunchUnsupported"
)

const (
	// launchRetry is how long AWS's refusal to launch, in any zone or in a shifted one, is taken to hold.
	launchRetry = 10 * time.Minute
	// shortfallLife ends a shortfall that no caller comes to delete.
	shortfallLife = 5 * time.Minute
)

// Group is a ledger with zones.
//
// The autoscaler keys its back-offs and templates by node group, so a split group
// that stops being eligible stays split while it has nodes, and its increases go
// the ordinary way meanwhile.
type Group struct {
	*ledger.Ledger
	wanted, split bool
	known         sets.Set[string] // every zone that the group has listed or had a node in

	refusal      *discovery.Block // of LaunchInstances
	refusedUntil time.Time
	shiftedUntil map[string]time.Time // by zone
	// shortfall are the nodes that a launch did not bring. The size does not cover them.
	shortfall []missedNode
	launching *launching // nil between launches

	live    map[string]int   // nodes by zone, when the placeholders were last placed
	asked   []string         // the zones of the next placeholders, after an ordinary increase
	surplus sets.Set[string] // the instances that no zone counts
	// passedOver has the zones that ordinary increases were for, with how often in a row AWS launched elsewhere.
	passedOver map[string]int
}

type missedNode struct {
	ledger.Placeholder
	at time.Time
}

// New returns a group that is whole until [Group.Want] says otherwise.
func New(whole *ledger.Ledger) *Group {
	return &Group{Ledger: whole, shiftedUntil: map[string]time.Time{}, passedOver: map[string]int{}}
}

// Want says whether the user wants the group split. Call it after each poll.
func (g *Group) Want(wanted bool, now time.Time) {
	g.shortfall = slices.DeleteFunc(g.shortfall, func(n missedNode) bool { return now.Sub(n.at) >= shortfallLife })
	listed, live, isFirst := g.Group().Zones, g.liveByZone(), g.known == nil
	isEmpty := len(live)+g.Capacity().Size+len(g.shortfall) == 0
	if g.known = g.known.Union(sets.New(listed...)).Union(sets.KeySet(live)); isEmpty {
		g.known = sets.New(listed...)
	}
	// EKS's zonal shift drops a zone and suspends AZRebalance, both only for a while.
	// A process that starts during one can't know, and takes the group to have been split.
	isShifted := !isFirst && len(g.known) > len(listed)
	split := wanted && (len(g.known) > 1 && g.Group().ZoneBlocks() == nil && !isShifted || g.split && !isEmpty)
	if g.wanted = wanted; split == g.split {
		return
	}
	if g.split, g.live, g.shortfall = split, live, nil; split {
		g.SetZones(g, now)
	} else {
		g.SetZones(nil, now)
	}
}

// block says why a group that should launch zone by zone does not.
func (g *Group) block(now time.Time) *discovery.Block {
	switch blocks := g.Group().ZoneBlocks(); {
	case !g.wanted, !g.split && len(g.Group().Zones) < 2:
		return nil
	case blocks != nil:
		return &blocks[0]
	case !g.split:
		return &discovery.Block{Code: ZoneDropped, Cause: "it has dropped a zone, as in a zonal shift", Remedy: "restore the zone, or restart the provider once the group has no node there"}
	case now.Before(g.refusedUntil):
		return g.refusal
	}
	return nil
}

// offers reports whether a zone can grow. One that can't stays while it has nodes.
func (g *Group) offers(zone string, now time.Time) bool {
	return slices.Contains(g.Group().Zones, zone) && !now.Before(g.shiftedUntil[zone])
}

func (g *Group) liveByZone() map[string]int {
	live := map[string]int{}
	for instance := range g.Live {
		live[instance.Zone]++
	}
	return live
}

// Place gives zones to the capacity that came by size, whose zone AWS picks. It
// guesses the emptiest, as AWS does, and retires a placeholder of the zone in which
// an instance really lands.
func (g *Group) Place(waiting []ledger.Placeholder, count int, now time.Time) (ordered []ledger.Placeholder, added []string) {
	live, grown := g.liveByZone(), sets.New[string]()
	for zone, nodes := range live {
		if landed := nodes - g.live[zone]; landed > 0 {
			waiting = ledger.PutFirst(waiting, ledger.Serials(waiting, landed, func(p ledger.Placeholder) bool { return p.Zone == zone }))
			grown.Insert(zone)
		}
	}
	if len(grown) > 0 {
		g.notePassedOver(waiting[:max(len(waiting)-count, 0)], grown, now)
	}
	sizes, zones := maps.Clone(live), g.Group().Zones
	for _, placeholder := range waiting {
		sizes[placeholder.Zone]++
	}
	if len(zones) == 0 {
		zones = sets.List(g.known)
	}
	for i := range count - len(waiting) {
		zone := slices.MinFunc(zones, func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) })
		if i < len(g.asked) {
			zone = g.asked[i]
			g.passedOver[zone] += 0 // starts to count for the zone
		}
		added, sizes[zone] = append(added, zone), sizes[zone]+1
	}
	g.live, g.asked, g.surplus = live, nil, g.pickSurplus(live)
	return waiting, added
}

// notePassedOver fails a zone that ordinary increases don't reach. AWS fills the
// emptiest zone, so one that it passes over for a whole round is full or sold out.
// The autoscaler would order for a pod that is bound there until the group is full.
func (g *Group) notePassedOver(retired []ledger.Placeholder, grown sets.Set[string], now time.Time) {
	maps.DeleteFunc(g.passedOver, func(zone string, _ int) bool { return grown.Has(zone) })
	for _, zone := range slices.Sorted(maps.Keys(g.passedOver)) {
		if slices.ContainsFunc(retired, func(p ledger.Placeholder) bool { return p.Zone == zone }) {
			g.passedOver[zone]++
		}
		if g.passedOver[zone] >= max(len(g.Group().Zones), 1) {
			delete(g.passedOver, zone)
			g.addShortfall(zone, 1, activity.Failure{Code: activity.Unclassified, Message: "AWS keeps launching in other zones; asgprovider doctor says why the group can't name this one"}, now)
		}
	}
}

// pickSurplus picks the instances that no zone's target counts, so that an instance
// and its replacement count once. An earlier pick holds, or a zone's target would
// move with nobody's asking. Else it picks in the fullest zone.
func (g *Group) pickSurplus(live map[string]int) sets.Set[string] {
	rank := func(instance discovery.Instance) int {
		if g.surplus.Has(instance.ID) {
			return -ledger.MaxPlaceholders
		}
		return -live[instance.Zone]
	}
	picked := sets.New[string]()
	for _, instance := range slices.SortedStableFunc(g.Live, func(a, b discovery.Instance) int { return rank(a) - rank(b) })[:g.Capacity().Surplus] {
		picked.Insert(instance.ID)
	}
	return picked
}

func (g *Group) addShortfall(zone string, nodes int, failure activity.Failure, now time.Time) {
	for range min(nodes, ledger.MaxPlaceholders-len(g.shortfall)) {
		g.shortfall = append(g.shortfall, missedNode{ledger.Placeholder{Serial: g.NewSerial(), Zone: zone, Failure: &failure}, now})
	}
}

// GiveUpShortfall gives up what a request names of the shortfall, which needs
// neither a read nor a write. It answers the request if nothing else is left of it.
func (g *Group) GiveUpShortfall(r *ledger.Request, now time.Time) {
	inZone := func(p ledger.Placeholder) bool { return r.Zone == "" || p.Zone == r.Zone }
	before, left := len(g.shortfall), 0
	switch intent := r.Intent.(type) {
	case ledger.Delete:
		named := sets.New(intent.Placeholders...)
		g.shortfall = slices.DeleteFunc(g.shortfall, func(n missedNode) bool { return named.Has(n.Serial) })
		left = len(named) + len(intent.Instances) - before + len(g.shortfall)
	case ledger.Shrink:
		if len(ledger.Serials(g.View(now).Placeholders, intent.Nodes, inZone)) < intent.Nodes {
			return
		}
		g.shortfall = slices.DeleteFunc(g.shortfall, func(n missedNode) (drop bool) {
			if drop = intent.Nodes > 0 && inZone(n.Placeholder); drop {
				intent.Nodes--
			}
			return drop
		})
		r.Intent, left = intent, intent.Nodes
	}
	if len(g.shortfall) < before && left == 0 {
		r.Answer(nil)
	}
}
