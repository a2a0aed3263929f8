package ledger

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// MaxPlaceholders bounds memory against an absurd size.
const MaxPlaceholders = 10_000

// placeholders has a serial number for each node that the size covers and that
// has no instance. None is used twice, so deleting a placeholder again does nothing.
type placeholders struct {
	waiting []Placeholder
	// launched are those whose place an instance has taken.
	launched  expiring[int64]
	liveNodes int // at the last resize
	next      int64
}

func (p *placeholders) isEmpty() bool { return len(p.waiting)+len(p.launched) == 0 }

// resize drops placeholders from the front, or adds new ones. Zones may be nil.
func (p *placeholders) resize(count, liveNodes int, zones Zones, now time.Time) {
	count = min(count, MaxPlaceholders)
	newZones := make([]string, max(count-len(p.waiting), 0))
	if zones != nil {
		p.waiting, newZones = zones.Place(p.waiting, count, now)
	}
	for _, zone := range newZones {
		p.waiting = append(p.waiting, Placeholder{Serial: p.newSerial(), Zone: zone})
	}
	p.launched.expire(now)
	dropped := len(p.waiting) - count
	for _, filled := range p.waiting[dropped-min(max(liveNodes-p.liveNodes, 0), dropped) : dropped] {
		p.fill(now, filled.Serial)
	}
	p.waiting, p.liveNodes = p.waiting[dropped:], liveNodes
}

func (p *placeholders) fill(now time.Time, serials ...int64) {
	for _, serial := range serials {
		p.launched.add(serial, now.Add(rememberGone))
	}
}

func (p *placeholders) newSerial() int64 {
	p.next++
	return p.next - 1
}

// among returns those of the serials that are still waiting.
func (p *placeholders) among(serials []int64) []int64 {
	if len(serials) == 0 {
		return nil
	}
	named := sets.New(serials...)
	return Serials(p.waiting, len(serials), func(waiting Placeholder) bool { return named.Has(waiting.Serial) })
}

// Serials returns those of the first placeholders, up to a count, that pass a test.
func Serials(placeholders []Placeholder, count int, test func(Placeholder) bool) (serials []int64) {
	for _, placeholder := range placeholders {
		if len(serials) < count && test(placeholder) {
			serials = append(serials, placeholder.Serial)
		}
	}
	return serials
}

// PutFirst returns the placeholders with the named ones in front, where they are the first to go.
func PutFirst(placeholders []Placeholder, serials []int64) []Placeholder {
	named := sets.New(serials...)
	isNamed := func(p Placeholder) bool { return named.Has(p.Serial) }
	return append(keep(placeholders, isNamed), slices.DeleteFunc(slices.Clone(placeholders), isNamed)...)
}
