package scaler

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/asgprovider/asgprovider/aws/internal/activity"
	"github.com/asgprovider/asgprovider/aws/internal/ledger"
	"github.com/asgprovider/asgprovider/aws/internal/pace"
	"github.com/asgprovider/asgprovider/discovery"
	"github.com/asgprovider/asgprovider/internal/iam"
)

const (
	// maxSharers is the most names that one call to AWS takes.
	maxSharers = 100
	// gatherLimit is the longest that a read gathers sharers behind a slow one.
	gatherLimit = 300 * time.Millisecond
	// activitiesWait bounds what slow activities add to the time between a read and its write.
	activitiesWait = 1500 * time.Millisecond
	// maxNamed is the most sharers whose activities are all read by name, at one call each.
	// More share one reading of the account's, which AWS warns can be slow.
	maxNamed = 4
)

// sharedReads describes groups and their activities for their writers. The groups that ask
// while one read is under way, or waits for its turn, share the next. So a scale-down
// across many groups costs little more than its terminations.
type sharedReads struct {
	*Scaler
	priority pace.Priority

	mu        sync.Mutex
	gathering *sharedRead
	last      *sharedRead
}

type sharedRead struct {
	sharers []*sharer
	waiting int
	cancel  context.CancelFunc

	done      chan struct{}
	snapshot  *discovery.Snapshot
	ofAccount []activity.Activity
	span      ledger.Span
	err       error
}

type sharer struct {
	name       string
	isNamed    bool // its activities are read by its name
	activities []activity.Activity
}

// read returns the group from a call that begins after this one does.
func (s *sharedReads) read(ctx context.Context, own *sharer) (ledger.Read, error) {
	read := s.join(ctx, own)
	defer s.leave(read)
	select {
	case <-read.done:
	case <-ctx.Done():
		return ledger.Read{}, ctx.Err()
	}
	group, exists := read.snapshot.Group(own.name)
	if read.err == nil && !exists {
		return ledger.Read{}, fmt.Errorf("%w: it was deleted; the next refresh drops it", ErrGroupNotFound)
	}
	if !own.isNamed {
		own.activities = slices.DeleteFunc(slices.Clone(read.ofAccount), func(a activity.Activity) bool { return a.Group != own.name })
	}
	return ledger.Read{Span: read.span, Group: group, Activities: own.activities, IsShared: !own.isNamed}, read.err
}

func (s *sharedReads) join(ctx context.Context, own *sharer) *sharedRead {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gathering == nil || len(s.gathering.sharers) == maxSharers {
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		read, earlier := &sharedRead{cancel: cancel, done: make(chan struct{})}, s.last
		s.gathering, s.last = read, read
		go s.run(ctx, read, earlier)
	}
	s.gathering.sharers = append(s.gathering.sharers, own)
	s.gathering.waiting++
	return s.gathering
}

// leave ends a read that nobody waits for.
func (s *sharedReads) leave(read *sharedRead) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if read.waiting--; read.waiting > 0 {
		return
	}
	read.cancel()
	if s.gathering == read {
		s.gathering = nil
	}
	if s.last == read {
		s.last = nil
	}
}

func (s *sharedReads) run(ctx context.Context, read, earlier *sharedRead) {
	defer close(read.done)
	if earlier != nil {
		select {
		case <-earlier.done:
		case <-time.After(gatherLimit):
		case <-ctx.Done():
		}
	}
	turn, err := s.api.At(s.priority).AwaitTurn(ctx)
	if read.err = err; err != nil {
		return
	}
	selector := s.stopGathering(read)
	crossCtx, stop := context.WithCancel(ctx)
	defer stop()
	var crossCheck sync.WaitGroup
	for _, own := range read.sharers {
		if own.isNamed = own.isNamed || len(read.sharers) <= maxNamed; own.isNamed {
			crossCheck.Go(func() { own.activities = s.readActivities(crossCtx, own.name) })
		}
	}
	if slices.ContainsFunc(read.sharers, func(own *sharer) bool { return !own.isNamed }) {
		crossCheck.Go(func() { read.ofAccount = s.readActivities(crossCtx, "") })
	}
	read.span.Began = s.Now()
	if read.snapshot, read.err = discovery.List(ctx, turn, selector); read.err != nil {
		stop()
	}
	read.span.Ended = s.Now()
	defer time.AfterFunc(activitiesWait, stop).Stop()
	crossCheck.Wait()
}

// readActivities reads those of a group, or with "" those of the account. It is nil if that fails.
func (s *sharedReads) readActivities(ctx context.Context, group string) (activities []activity.Activity) {
	var err error
	if api := s.api.At(s.priority); group != "" {
		activities, err = activity.Recent(ctx, api, group)
	} else {
		activities, err = activity.RecentOfAccount(ctx, api, time.Now().Add(-s.options.SettleTime))
	}
	if err != nil && !iam.IsDenial(err) && ctx.Err() == nil {
		s.options.Logger.Info("going on without the cross-check of scaling activities", "group", group, "error", err)
	}
	return activities
}

// stopGathering returns the selector of the sharers, with the limits that the user gave them.
func (s *sharedReads) stopGathering(read *sharedRead) discovery.Selector {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gathering == read {
		s.gathering = nil
	}
	var selector discovery.Selector
	for _, own := range read.sharers {
		named := discovery.ByName(own.name).Named[0]
		if i := slices.IndexFunc(s.options.Selector.Named, func(given discovery.Named) bool { return given.Name == own.name }); i >= 0 {
			named = s.options.Selector.Named[i]
		}
		selector.Named = append(selector.Named, named)
	}
	return selector
}
