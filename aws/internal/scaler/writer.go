package scaler

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/asgprovider/asgprovider/aws/internal/awsapi"
	"github.com/asgprovider/asgprovider/aws/internal/ledger"
	"github.com/asgprovider/asgprovider/aws/internal/pace"
)

// startWriter starts the group's writer unless it runs. The caller holds the lock.
// The context never ends, since a write that is cut off has an unknown outcome.
func (g *Group) startWriter(ctx context.Context) {
	if g.queue.running {
		return
	}
	g.queue.running, g.queue.interrupt = true, func() {}
	go func() {
		for g.step(ctx) {
		}
	}()
}

// step carries out the next step, and is false once the writer should end.
func (g *Group) step(ctx context.Context) bool {
	waiting, interrupt := context.WithCancel(ctx)
	defer interrupt()
	step, isDue := g.plan(ctx, interrupt)
	if !isDue {
		return false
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

// plan leaves a pause to a timer, so that no goroutine idles. A new caller ends it, as the step is planned anew.
func (g *Group) plan(ctx context.Context, interrupt context.CancelFunc) (step ledger.Step, isDue bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	q := &g.queue
	plan := g.planner.Plan(q.requests(), g.scaler.Now())
	if q.accept(plan); q.resume != nil {
		q.resume.Stop()
	}
	hasWork := len(q.waiters) > 0 || plan.FollowsUp
	q.running, q.interrupt, q.followsUp = hasWork && plan.Pause <= 0, interrupt, plan.FollowsUp
	if hasWork && !q.running {
		q.resume = time.AfterFunc(plan.Pause, func() { g.Update(func() { g.startWriter(ctx) }) })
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
	if !protects {
		g.queue.served, g.queue.sent = plan.Serves, sent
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
		g.queue.served = nil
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
			g.planner.Check(read, g.scaler.Now())
		case ctx.Err() != nil: // nobody waits for it any more
		case g.ledger.CheckFailed(g.queue.requests(), err, awsapi.IsTransient(err), g.scaler.Now()):
			g.scaler.options.Logger.Error("could not check a lowered size; AWS may terminate an instance", "group", g.name, "error", err)
		}
	})
}
