package scaler

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/asgprovider/asgprovider/aws/internal/awsapi"
	"github.com/asgprovider/asgprovider/aws/internal/ledger"
	"github.com/asgprovider/asgprovider/aws/internal/pace"
	"github.com/asgprovider/asgprovider/internal/poll"
)

// startWriter starts the group's writer unless it runs. The caller holds the lock.
// The context never ends, since a write that is cut off has an unknown outcome.
func (g *Group) startWriter(ctx context.Context, hasPaused bool) {
	if g.queue.running {
		return
	}
	g.queue.running, g.queue.interrupt = true, func() {}
	go func() {
		for g.step(ctx, hasPaused) {
			hasPaused = false
		}
	}()
}

// step carries out the next step, and is false once the writer should end.
func (g *Group) step(ctx context.Context, hasPaused bool) bool {
	waiting, interrupt := context.WithCancel(ctx)
	defer interrupt()
	step, more := g.plan(ctx, interrupt, hasPaused)
	switch {
	case !more:
		return false
	case step.Pause > 0:
		// A caller that comes or goes ends the pause, and the step is planned anew.
		return poll.Sleep(waiting, step.Pause) != nil || g.step(ctx, true)
	}
	if !step.Deadline.IsZero() {
		waiting, interrupt = context.WithDeadline(waiting, step.Deadline)
		defer interrupt()
	}
	reads, priority := &g.scaler.otherReads, pace.Write
	if step.Grows {
		reads, priority = &g.scaler.growthReads, pace.Increase
	}
	if step.Write == nil {
		g.read(waiting, reads, &sharer{name: g.name, isNamed: step.GivesUp})
	} else if turn, err := g.scaler.api.At(priority).AwaitTurn(waiting); err == nil {
		g.write(ctx, turn)
	}
	return true
}

func (g *Group) plan(ctx context.Context, interrupt context.CancelFunc, hasPaused bool) (step ledger.Step, more bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	q := &g.queue
	plan := g.planner.Plan(q.requests(), g.scaler.Now())
	if q.accept(plan); hasPaused {
		plan.Pause = 0
	}
	q.running = len(q.waiters) > 0 || plan.FollowsUp && plan.Pause == 0
	q.interrupt, q.pausing, q.followsUp = interrupt, q.running && plan.Pause > 0, plan.FollowsUp
	if q.resume != nil {
		q.resume.Stop()
	}
	if !q.running && plan.FollowsUp { // no goroutine idles, which a user's test would take for a leak
		q.resume = time.AfterFunc(plan.Pause, func() { g.Update(func() { g.startWriter(ctx, true) }) })
	}
	return plan.Step, q.running
}

// write plans again now that it has its turn, as callers may have come or gone.
func (g *Group) write(ctx context.Context, turn awsapi.Turn) {
	g.mu.Lock()
	plan := g.planner.Plan(g.queue.requests(), g.scaler.Now())
	if g.queue.accept(plan); plan.Write == nil {
		g.mu.Unlock()
		return
	}
	g.ledger.Sending(plan.Step)
	protect, protects := plan.Write.(ledger.Protect)
	sent := make(chan struct{})
	served := slices.DeleteFunc(slices.Clone(g.queue.waiters), func(w *waiter) bool { return protects || !slices.Contains(plan.Serves, w.Request) })
	for _, w := range served {
		w.sent = sent
	}
	g.mu.Unlock()

	logger := slog.New(g.scaler.options.Logger.With("group", g.name).Handler().WithAttrs(plan.Write.LogValue().Group()))
	if protect.On {
		logger.Info("protecting instances from scale-in while the size is lowered")
	}
	began := g.scaler.Now()
	reply := turn.Send(ctx, g.name, plan.Write)
	logReply(logger, plan.Step, reply)
	g.Update(func() {
		g.planner.Record(plan.Step, reply, ledger.Span{Began: began, Ended: g.scaler.Now()})
		g.ledger.CrossOff(g.queue.requests())
		for _, w := range served {
			w.sent = nil
		}
	})
	close(sent)
}

func logReply(logger *slog.Logger, step ledger.Step, reply ledger.Reply) {
	size, _ := step.Write.(ledger.SetSize)
	protect, protects := step.Write.(ledger.Protect)
	switch {
	case reply.Outcome == ledger.Throttled:
		logger.Debug("a write was throttled")
	case reply.Err != nil && len(step.Serves) == 0 && !protect.On:
		logger.Error("could not finish after a write; check the group's desired capacity, and its instances' scale-in protection", "error", reply.Err)
	case reply.Err != nil:
		logger.Info("a write failed", "may_have_applied", reply.Outcome.MayHaveApplied(), "error", reply.Err)
	case size.Purpose == ledger.Repair:
		logger.Warn("an instance launched while the size was being lowered, so it is raised again")
	case !protects:
		logger.Info("scaled a group")
	case !protect.On:
		logger.Info("released instances from scale-in protection")
	}
}

func (g *Group) read(ctx context.Context, reads *sharedReads, own *sharer) {
	read, err := reads.read(ctx, own)
	g.Update(func() {
		if errors.Is(err, ErrGroupNotFound) {
			g.planner.GroupDeleted()
		}
		switch {
		case err == nil:
			g.planner.Check(g.queue.requests(), read, g.scaler.Now())
		case ctx.Err() != nil: // nobody waits for it any more
		case g.ledger.CheckFailed(g.queue.requests(), err, awsapi.IsTransient(err), g.scaler.Now()):
			g.scaler.options.Logger.Error("could not check a lowered size; AWS may terminate an instance", "group", g.name, "error", err)
		}
	})
}
