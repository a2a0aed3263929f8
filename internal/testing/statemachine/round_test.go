package statemachine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/asgprovider/asgprovider/aws"
)

// round is one or more overlapping requests in one weather. It lasts until the
// last of their writes has landed.
type round struct {
	weather
	began    time.Time
	parts    map[*group]*part
	inFlight int
	faulted  bool
	landsBy  time.Time
	removals []func()
}

// part is a round as one group sees it.
type part struct {
	requests []*request
	before   truth
	seen     bool // the provider had read all changes when the round began
	// targetWasTrue is false where the provider listed placeholders that AWS knows nothing of.
	targetWasTrue   bool
	followsGivingUp bool // of an instance that has not gone yet
	writes          int
	// The reply to a termination did not say that all its instances go; and no read right after it could.
	untoldTermination, unclearTermination bool
	excused                               bool
}

type verb string

const (
	increase    verb = "IncreaseSize"
	ensure      verb = "EnsureAtLeast"
	decrease    verb = "DecreaseTargetSize"
	remove      verb = "DeleteNodes"
	forceRemove verb = "ForceDeleteNodes"
	giveUp      verb = "DeleteNodes of placeholders"
)

type request struct {
	verb            verb
	group           *group
	zone            string
	nodes           int      // for giveUp, the placeholders that are not given up already
	providerIDs     []string // with repeats
	instances       []string
	namesOnlyFailed bool // as the provider showed them
	delay, timeout  time.Duration

	open                 bool
	took, sinceLastWrite time.Duration // as it returned
	err                  error
}

func (q *request) String() string {
	return fmt.Sprintf("%s %s %d %v within %v", q.verb, q.zone, q.nodes, q.instances, q.timeout)
}

func (q *request) raises() bool         { return q.verb == increase || q.verb == ensure }
func (q *request) isZonal() bool        { return q.zone != "" }
func (q *request) terminates() bool     { return len(q.instances) > 0 }
func (q *request) lowersByNumber() bool { return q.verb == decrease || q.verb == giveUp }

// mayHaveWritten reports the errors that don't promise that nothing changed.
func (q *request) mayHaveWritten() bool {
	_, partial := errors.AsType[*aws.PartialDeleteError](q.err)
	return partial || errors.Is(q.err, aws.ErrUnconfirmed)
}

func (q *request) mayHaveLaunched() bool { return q.isZonal() && (q.err == nil || q.mayHaveWritten()) }

func (p *part) has(test func(*request) bool) bool { return slices.ContainsFunc(p.requests, test) }

// onlyRaises reports that each request only writes a greater size.
func (p *part) onlyRaises() bool {
	return !p.has(func(q *request) bool { return !q.raises() || q.isZonal() })
}

// firstInstance is the one that a race takes: a named one if there is any.
func (p *part) firstInstance() string {
	for _, q := range p.requests {
		if len(q.instances) > 0 {
			return q.instances[0]
		}
	}
	if len(p.before.instances) > 0 {
		return p.before.instances[0].id
	}
	return ""
}

func (a *account) drawRequest(g *group, isAlone bool) *request {
	q := &request{group: g, verb: increase, nodes: a.between(1, 3), timeout: pick(a, 5*time.Second, 30*time.Second, 30*time.Second, 2*time.Minute)}
	shown, _ := a.provider.Group(g.name)
	var placeholders, failed []string
	for _, i := range shown.Instances {
		if i.Placeholder {
			placeholders = append(placeholders, i.ProviderID)
		} else if i.Failure != nil {
			failed = append(failed, i.ProviderID)
		}
	}
	switch verb := pick(a, increase, increase, ensure, decrease, remove, remove, remove, forceRemove, giveUp, giveUp, giveUp); {
	case len(failed) > 0 && a.oneIn(2):
		q.verb, q.nodes = remove, 0
		a.drawMachines(q, shown, failed)
	case verb == increase && g.split && !a.oneIn(3):
		q.zone = pick(a, g.zones...)
	case verb == ensure && g.heaviest() == 1 && !g.split:
		q.verb, q.nodes = ensure, max(shown.TargetSize+a.between(-1, 3), 0)
	case verb == decrease && !g.split:
		q.verb = decrease
	case (verb == remove || verb == forceRemove) && len(g.machines) > 0:
		q.verb, q.nodes = verb, 0
		a.drawMachines(q, shown, g.machines)
	case verb == giveUp && len(g.givenUp) > 0 && a.oneIn(4):
		isKeptByMinimum := func(id string) bool { return slices.Contains(placeholders, id) }
		q.verb, q.nodes, q.providerIDs = giveUp, 0, slices.DeleteFunc(slices.Clone(g.givenUp), isKeptByMinimum)
	// Which placeholders a stale list or a concurrent request leaves has no one answer, so that is kept rare.
	case verb == giveUp && len(placeholders) > 0 && (g.seen && isAlone || a.oneIn(4)):
		a.random.Shuffle(len(placeholders), func(i, j int) { placeholders[i], placeholders[j] = placeholders[j], placeholders[i] })
		q.verb, q.nodes = giveUp, min(pick(a, q.nodes, len(placeholders)), len(placeholders))
		q.providerIDs = placeholders[:q.nodes]
	}
	return q
}

func (a *account) drawMachines(q *request, shown aws.Group, among []string) {
	for range a.between(1, 3) {
		providerID := pick(a, among...)
		id, _ := aws.InstanceID(providerID)
		// A caller means the machine that it was shown, not one that is back from the warm pool under its id.
		listed := slices.ContainsFunc(shown.Instances, func(i aws.Instance) bool { return i.ID == id && i.State != aws.Deleting })
		if q.group.warmPool && !listed {
			continue
		}
		if q.providerIDs = append(q.providerIDs, providerID); !slices.Contains(q.instances, id) {
			q.instances, q.group.namedAt[id] = append(q.instances, id), cmp.Or(q.group.namedAt[id], time.Now())
		}
	}
	q.namesOnlyFailed = !slices.ContainsFunc(shown.Instances, func(i aws.Instance) bool { return i.Failure == nil && slices.Contains(q.instances, i.ID) })
}

func (a *account) drawRound() *round {
	r := &round{weather: a.drawWeather(), began: time.Now(), parts: map[*group]*part{}}
	// Requests begin in a fixed order, so that a failure can be replayed.
	gap := pick(a, 300*time.Microsecond, 300*time.Microsecond, time.Second, 7*time.Second)
	count := pick(a, 1, 1, 1, 1, 2, 3, 4)
	for i := range count {
		g := pick(a, a.groups...)
		if r.parts[g] == nil {
			shown, _ := a.provider.Group(g.name)
			r.parts[g] = &part{before: g.truth, seen: g.seen, targetWasTrue: shown.TargetSize == g.trueTarget()}
			r.parts[g].followsGivingUp = a.isGivingUp(g)
		}
		q := a.drawRequest(g, count == 1)
		q.delay = time.Duration(i) * gap
		r.parts[g].requests = append(r.parts[g].requests, q)
		if count == 1 && q.lowersByNumber() && a.oneIn(3) { // the race that matters most
			r.Race, r.RacedAt = "launch one", a.between(0, 1)
		}
	}
	a.notef(nil, "round in %+v", r.weather)
	return r
}

func (a *account) playRound() {
	// Without this, one stale read would leave many of the following rounds in doubt.
	if slices.ContainsFunc(a.groups, (*group).isInDoubt) && !a.oneIn(5) {
		a.sleep(settleTime * 3 / 2)
	}
	if slices.ContainsFunc(a.groups, func(g *group) bool { return !g.seen }) && a.oneIn(3) {
		a.poll(0) // as the autoscaler does before each loop
	}
	var r *round
	a.locked(func() { r = a.drawRound(); a.round = r })()
	for _, fault := range r.faultsOfReads() {
		r.removals = append(r.removals, a.cloud.Inject(fault))
	}
	var callers sync.WaitGroup
	if r.SlowPoll && !r.ThrottlesReads {
		callers.Go(func() { _ = a.provider.Refresh(context.WithValue(context.Background(), slowReplyKey{}, time.Second)) })
	}
	for _, p := range r.parts {
		for _, q := range p.requests {
			callers.Go(func() { a.call(q) })
		}
	}
	stopAWS := a.keepAWSWorking(r)
	callers.Wait()
	a.waitForWrites(r)
	stopAWS()
	for _, removeFault := range r.removals {
		removeFault()
	}
	if r.ThrottlesReads {
		a.sleep(2 * time.Minute) // for the reads that wait their turn
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, g := range a.groups {
		a.judgeRound(r, g)
	}
	a.round = nil
}

func (a *account) keepAWSWorking(r *round) (stop func()) {
	if !r.EagerAWS {
		return func() {}
	}
	stopped := make(chan struct{})
	go func() {
		for {
			select {
			case <-stopped:
				return
			case <-time.After(4100 * time.Millisecond):
				a.locked(a.awsWorks)()
			}
		}
	}()
	return func() { close(stopped) }
}

// waitForWrites waits for those in flight, and for what the provider does about them after its callers have left.
func (a *account) waitForWrites(r *round) {
	a.sleep(50 * time.Millisecond)
	for quiet := false; !quiet; {
		var pause time.Duration
		a.locked(func() {
			if r.inFlight > 0 || r.faulted {
				pause = max(time.Until(r.landsBy), 0) + settleTime + 5*time.Second
			}
			r.faulted = false
		})()
		quiet = pause == 0
		a.sleep(pause)
	}
}

func (a *account) call(q *request) {
	time.Sleep(q.delay + time.Microsecond)
	a.locked(func() { q.open = true; a.notef(q.group, "%v", q) })()
	ctx, cancel := context.WithTimeout(context.Background(), q.timeout)
	defer cancel()
	began, name := time.Now(), q.group.name
	if q.zone != "" {
		name += ":" + q.zone
	}
	var err error
	switch q.verb {
	case increase:
		err = a.provider.IncreaseSize(ctx, name, q.nodes)
	case ensure:
		err = a.provider.EnsureAtLeast(ctx, name, q.nodes)
	case decrease:
		err = a.provider.DecreaseTargetSize(ctx, name, -q.nodes)
	case remove, giveUp:
		err = a.provider.DeleteNodes(ctx, name, q.providerIDs)
	case forceRemove:
		err = a.provider.ForceDeleteNodes(ctx, name, q.providerIDs)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	q.open, q.took, q.sinceLastWrite, q.err = false, time.Since(began), time.Since(q.group.wroteAt), err
	a.notef(q.group, "%v returns %v", q, err)
	a.judgeReturn(q)
}
