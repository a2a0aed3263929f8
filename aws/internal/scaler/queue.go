package scaler

import (
	"context"
	"slices"
	"time"

	"github.com/asgprovider/asgprovider/aws/internal/ledger"
)

// The time that a request gets if its caller sets no deadline. The autoscaler's
// loop waits for a change of size, but not for a delete.
const (
	resizePatience = 30 * time.Second
	deletePatience = 2 * time.Minute
)

// queue holds the requests that wait for one group.
type queue struct {
	waiters []*waiter
	running bool // whether a writer serves it
	// interrupt ends the writer's wait for a read or a turn, unless a follow-up needs that.
	interrupt context.CancelFunc
	followsUp bool
	resume    *time.Timer // restarts the writer after a pause
	// served are the requests of the write in flight, and sent is closed once that is answered.
	served []*ledger.Request
	sent   chan struct{}
}

// waiter is a caller that waits for its request.
type waiter struct {
	*ledger.Request
	released chan struct{}
}

func (q *queue) requests() []*ledger.Request {
	requests := make([]*ledger.Request, len(q.waiters))
	for i, w := range q.waiters {
		requests[i] = w.Request
	}
	return requests
}

// accept gives a plan's answers, and lets the callers go that have no more to wait for.
func (q *queue) accept(plan ledger.Plan) {
	for _, answer := range plan.Answers {
		answer.Request.Answer(answer.Err)
	}
	q.waiters = slices.DeleteFunc(q.waiters, func(w *waiter) (goes bool) {
		if goes = w.Answered() && (!w.AwaitsFollowUp || !plan.HoldsCallers); goes {
			close(w.released)
		}
		return goes
	})
}

// Do queues an intent, for one zone or with "" for the whole group, and returns what becomes of it.
func (g *Group) Do(ctx context.Context, intent ledger.Intent, zone string) ledger.Result {
	if err := ctx.Err(); err != nil {
		return ledger.Result{Err: err}
	}
	waiting, cancel := g.scaler.withDeadline(ctx, intent)
	defer cancel()
	deadline, _ := waiting.Deadline()
	w := &waiter{Request: &ledger.Request{Intent: intent, Zone: zone, Since: g.scaler.Now(), Deadline: deadline}, released: make(chan struct{})}
	if !g.enqueue(ctx, w) {
		return ledger.Result{}
	}
	select {
	case <-w.released:
	case <-waiting.Done():
	}
	return g.withdraw(ctx, w, waiting.Err())
}

// withDeadline ends a little ahead of the caller's own deadline, so that the
// answer still reaches a remote caller.
func (s *Scaler) withDeadline(ctx context.Context, intent ledger.Intent) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithDeadline(ctx, deadline.Add(-min(time.Until(deadline)/20, 250*time.Millisecond)))
	}
	patience := resizePatience
	if deletion, _ := intent.(ledger.Delete); len(deletion.Instances) > 0 {
		patience = deletePatience
	}
	return context.WithTimeout(ctx, max(patience, s.options.SettleTime*3/2))
}

// enqueue is false if the request needed nothing of AWS.
func (g *Group) enqueue(ctx context.Context, w *waiter) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.zones != nil {
		g.zones.GiveUpShortfall(w.Request, g.scaler.Now())
		if g.show(g.view()); w.Answered() {
			return false
		}
	}
	g.queue.waiters = append(g.queue.waiters, w)
	g.startWriter(context.WithoutCancel(ctx))
	return true
}

// withdraw takes a request out of the queue, so that nothing more is sent for it.
// For a write in flight it waits as long as the caller's own context allows.
func (g *Group) withdraw(ctx context.Context, w *waiter, interruption error) ledger.Result {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.queue.waiters = slices.DeleteFunc(g.queue.waiters, func(other *waiter) bool { return other == w })
	if sent := g.queue.sent; slices.Contains(g.queue.served, w.Request) {
		g.mu.Unlock()
		select {
		case <-sent:
		case <-ctx.Done():
		}
		g.mu.Lock()
		w.Unconfirmed = w.Unconfirmed || slices.Contains(g.queue.served, w.Request)
	} else if len(g.queue.waiters) == 0 && g.queue.running && !g.queue.followsUp {
		g.queue.interrupt()
	}
	return g.ledger.Result(w.Request, interruption)
}
