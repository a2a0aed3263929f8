// Package scaler carries out what each group's ledger plans. A group has one queue
// of requests, and one writer while there is work. The scaler decides nothing about
// a group; see package ledger.
package scaler

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/asgprovider/asgprovider/aws/internal/activity"
	"github.com/asgprovider/asgprovider/aws/internal/awsapi"
	"github.com/asgprovider/asgprovider/aws/internal/ledger"
	"github.com/asgprovider/asgprovider/aws/internal/pace"
	"github.com/asgprovider/asgprovider/aws/internal/zonal"
	"github.com/asgprovider/asgprovider/discovery"
)

// ErrGroupNotFound reports a group that is not selected, or no longer exists.
var ErrGroupNotFound = errors.New("no such group")

// Options configures a [Scaler].
type Options struct {
	Selector   discovery.Selector // for the limits that it gives
	SettleTime time.Duration
	Logger     *slog.Logger
}

// Scaler is what the groups' writers share.
type Scaler struct {
	api                     awsapi.Client
	options                 Options
	growthReads, otherReads sharedReads

	clock sync.Mutex
	last  time.Time
}

// New does no I/O and starts no goroutine.
func New(api awsapi.Client, options Options) *Scaler {
	s := &Scaler{api: api, options: options}
	s.growthReads, s.otherReads = sharedReads{Scaler: s, priority: pace.Growth}, sharedReads{Scaler: s, priority: pace.Write}
	return s
}

// Now never gives the same time twice, so that its times also tell the order of
// reads and writes where the system's clock is coarse, or fake.
func (s *Scaler) Now() time.Time {
	s.clock.Lock()
	defer s.clock.Unlock()
	if now := time.Now(); now.After(s.last) {
		s.last = now
	} else {
		s.last = s.last.Add(time.Nanosecond)
	}
	return s.last
}

// planner is a ledger, with or without zones on top.
type planner interface {
	Plan([]*ledger.Request, time.Time) ledger.Plan
	Check(ledger.Read, time.Time)
	Record(ledger.Step, ledger.Reply, ledger.Span)
	GroupDeleted()
}

// Group holds the one ledger and queue of an Auto Scaling group.
type Group struct {
	scaler *Scaler
	name   string
	show   func(zonal.View)

	mu      sync.Mutex // never held across a call to AWS
	ledger  *ledger.Ledger
	zones   *zonal.Group // nil until the user wants the group split
	planner planner
	queue   queue
}

// NewGroup returns a group that has not been read yet. It calls show with each new view, in order.
func (s *Scaler) NewGroup(name string, show func(zonal.View)) *Group {
	// Random, so that a placeholder of an earlier process is not taken for one of ours.
	whole := ledger.New(ledger.Options{Settle: s.options.SettleTime, CanProtect: s.api.CanProtect()}, rand.Int64N(1e9)*1000)
	return &Group{scaler: s, name: name, show: show, ledger: whole, planner: whole}
}

// Observe takes in a poll, whose times are from [Scaler.Now].
func (g *Group) Observe(observed discovery.Group, read ledger.Span, wantsZones bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	changed := g.ledger.Observe(observed, read)
	if wantsZones && g.zones == nil {
		g.zones = zonal.New(g.ledger)
		g.planner = g.zones
	}
	if g.zones != nil {
		g.zones.Want(wantsZones, read.Ended)
	}
	if changed || g.zones != nil {
		g.show(g.view())
	}
	if g.ledger.NeedsRead(read.Ended) {
		g.startWriter(context.Background())
	}
}

// ObserveActivities takes in the group's scaling activities.
func (g *Group) ObserveActivities(activities []activity.Activity) {
	g.Update(func() { g.ledger.ObserveActivities(activities, g.scaler.Now()) })
}

// TerminatedByUs is [ledger.Ledger.TerminatedByUs].
func (g *Group) TerminatedByUs(id string) (ours, final bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.ledger.TerminatedByUs(id)
}

// Name returns the Auto Scaling group's name.
func (g *Group) Name() string { return g.name }

// Update makes a change under the lock that show is called with, and shows the view again.
func (g *Group) Update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	g.show(g.view())
}
