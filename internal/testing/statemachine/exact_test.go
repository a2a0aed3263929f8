package statemachine

import (
	"slices"
	"time"
)

// model is the plainest provider there can be: it sees the truth, and takes one request at a time.
type model struct {
	g                   *group
	before              truth
	desired, live, kept int
	gone                []string // instances and placeholders
}

// verdict is what a request has to return.
type verdict int

const (
	succeeds verdict = iota
	fails
	either // it depends on rounding, or on what the provider remembers
)

func verdictOf(mustSucceed, mustFail bool) verdict {
	switch {
	case mustSucceed:
		return succeeds
	case mustFail:
		return fails
	}
	return either
}

// base is the size from which each node more is one launch more: the desired
// capacity, rounded up to whole instances and to hold those that AWS will keep.
func (m model) base() int {
	size := max(m.desired, m.kept)
	if size >= m.live {
		return m.live + m.g.nodes(size-m.live)*m.g.lightest()
	}
	return size + (m.live-size)%m.g.heaviest()
}

// after returns the model as the request's success would leave it.
func (m model) after(q *request) (model, verdict) {
	g, limits := m.g, m.g.inForce(m.before.min, m.before.max)
	switch q.verb {
	case increase:
		size := m.base() + q.nodes*g.lightest()
		switch {
		case q.zone == "":
			m.desired = size
		case g.soldOut[q.zone]:
			m.desired = m.base()
		default:
			m.desired, m.live = size, m.live+q.nodes*g.lightest()
		}
		return m, verdictOf(size <= limits.Max, true)
	case ensure:
		if q.nodes <= m.base() {
			return m, succeeds
		}
		m.desired = q.nodes
		return m, verdictOf(q.nodes <= limits.Max, true)
	case decrease:
		outstanding := g.nodes(m.desired - m.live)
		lowered := max(m.desired-q.nodes*g.lightest(), m.live)
		m.desired = lowered
		return m, verdictOf(q.nodes <= outstanding && lowered >= limits.Min, q.nodes > outstanding || lowered+g.lightest() <= limits.Min)
	case giveUp:
		return m.afterGivingUp(q, limits.Min)
	default:
		return m.afterDeleting(q, limits.Min)
	}
}

func (m model) afterGivingUp(q *request, minimum int) (model, verdict) {
	wanted := m.desired
	for _, id := range q.providerIDs[:q.nodes] {
		if !slices.Contains(m.gone, id) {
			m.gone, wanted = append(slices.Clip(m.gone), id), wanted-m.g.lightest()
		}
	}
	m.desired = min(m.desired, max(wanted, m.live, minimum))
	return m, verdictOf(wanted >= max(m.live, minimum) && q.nodes > 0, false)
}

func (m model) afterDeleting(q *request, minimum int) (model, verdict) {
	forgotten, lowest, before := false, m.desired, m
	for _, id := range q.instances {
		i := m.before.find(id)
		if forgotten = forgotten || i.id == ""; !i.isLive() || slices.Contains(m.gone, id) {
			continue
		}
		// While AWS runs more than it wants, a decrement could make it pick a victim.
		if lowered := max(m.desired, m.live) - i.weight; lowered >= m.before.min {
			m.desired = min(m.desired, lowered)
		}
		m.kept -= m.g.kept(truth{instances: []instance{i}})
		m.gone, m.live, lowest = append(slices.Clip(m.gone), id), m.live-i.weight, lowest-i.weight
	}
	allowed := q.verb == forceRemove || lowest >= minimum || m.live == before.live
	return m, verdictOf(allowed && !forgotten, !allowed && m.desired < before.desired && max(lowest, m.live)+m.g.lightest() <= minimum)
}

// explains reports whether some order of the requests gives their results and this many nodes yet to come.
func (m model) explains(requests []*request, toCome int, mayFail bool) bool {
	if len(requests) == 0 {
		return m.g.nodes(m.desired-m.live) == toCome
	}
	for i, q := range requests {
		next, v := m.after(q)
		if q.err != nil {
			next = m
		}
		fits := q.err == nil && v != fails || q.err != nil && (v != succeeds || mayFail)
		others := slices.Delete(slices.Clone(requests), i, i+1)
		if fits && (next.explains(others, toCome, mayFail) || q.err == nil && (m.explainsInParts(q, others, toCome, mayFail) || m.explainsAsOne(q, others, toCome, mayFail))) {
			return true
		}
	}
	return false
}

// explainsAsOne lets increases share a write, which rounds the size to whole instances only once.
func (m model) explainsAsOne(q *request, others []*request, toCome int, mayFail bool) bool {
	isPlain := func(q *request) bool { return q.verb == increase && q.err == nil && !q.isZonal() }
	for i, other := range others {
		if shared := slices.Clone(others); isPlain(q) && isPlain(other) && len(m.g.weights) > 1 {
			if shared[i] = (&request{verb: increase, nodes: q.nodes + other.nodes}); m.explains(shared, toCome, mayFail) {
				return true
			}
		}
	}
	return false
}

// explainsInParts lets other requests come between the calls of one delete.
func (m model) explainsInParts(q *request, others []*request, toCome int, mayFail bool) bool {
	if len(q.instances) < 2 || len(others) == 0 {
		return false
	}
	for i, id := range q.instances {
		next, _ := m.after(&request{verb: forceRemove, instances: []string{id}})
		rest := &request{verb: forceRemove, instances: slices.Delete(slices.Clone(q.instances), i, i+1)}
		if next.explains(append(slices.Clip(others), rest), toCome, mayFail) {
			return true
		}
	}
	return false
}

// doubt is why a request has no one right result, and is held only to bounds.
type doubt string

const (
	noDoubt         doubt = "checked exactly"
	hiddenSize      doubt = "hidden: another writer's size"
	hiddenInstances doubt = "hidden: a launch or a termination by AWS"
	hiddenEarlier   doubt = "hidden: something within the settling time before"
	hiddenLowering  doubt = "hidden: whether a lowered size was put back"
	hiddenOutcome   doubt = "hidden: whether a write applied"
	hiddenFilling   doubt = "hidden: which placeholder is still one"
	openZone        doubt = "open: AWS picks the weights, or may refuse the zone"
	openWeight      doubt = "open: a heavy instance's decrement may not fit"
	openLaunching   doubt = "open: AWS refuses an instance that is launching"
)

func (a *account) doubtAbout(r *round, g *group) doubt {
	p := r.parts[g]
	switch {
	case r.hidesSize(g):
		return hiddenSize
	// Without activities, a new instance that has gone again can't be told from one that a stale read omits.
	case p.excused, r.ThrottlesReads && p.has((*request).terminates) && r.began.Sub(g.unlistedAt) < time.Minute+settleTime:
		return hiddenInstances
	case r.began.Before(g.misledUntil):
		return hiddenEarlier
	case r.showsGreaterSize(g):
		return hiddenLowering
	case p.unclearTermination, (r.Fault.Kind != 0 || r.ThrottlesReads) && p.has((*request).mayHaveWritten):
		return hiddenOutcome
	case p.followsGivingUp:
		return openLaunching
	}
	for _, q := range p.requests {
		if d := a.doubtAboutRequest(r, q); d != noDoubt {
			return d
		}
	}
	return noDoubt
}

// judgeExactly holds a round to the model's result, or says why it can't.
func (a *account) judgeExactly(r *round, g *group) doubt {
	p := r.parts[g]
	if d := a.doubtAbout(r, g); d != noDoubt {
		return d
	}
	m := model{g: g, before: p.before, desired: p.before.desired, kept: g.kept(p.before)}
	m.live, _ = p.before.live()
	onlyRaises := p.onlyRaises()
	live := g.liveAndWanted(p)
	switch {
	case onlyRaises && len(g.weights) == 1 && !g.hasUsersProtection():
		live = m.live // whatever AWS has launched since
	case r.hides(g, g.changedAt):
		return a.judgeRepair(r, g, m)
	}
	// A request that could succeed may fail only if AWS misbehaves.
	rough := r.Fault.Kind != 0 || r.ThrottlesReads && (!onlyRaises || !p.seen || r.began.Sub(a.polledAt) > settleTime || len(p.requests) > 1)
	rough = rough || p.has(r.sawOnlyStaleSizes)
	if !m.explains(p.requests, g.nodes(g.truth.desired-live), rough) {
		a.failf(g, "no order of the requests explains their results and a size of %d, from %v", g.truth.desired, p.before)
	}
	return noDoubt
}

// liveAndWanted leaves out the launching instances that the round gave up, which go at AWS's next step.
func (g *group) liveAndWanted(p *part) (capacity int) {
	for _, i := range g.truth.instances {
		if i.isLive() && !p.has(func(q *request) bool { return q.err == nil && slices.Contains(q.instances, i.id) }) {
			capacity += i.weight
		}
	}
	return capacity
}

// judgeRepair covers a lone lowering that a launch overtook, where reads show that at once.
// All that did not launch is still given up.
func (a *account) judgeRepair(r *round, g *group, m model) doubt {
	p := r.parts[g]
	q := p.requests[0]
	if len(r.parts) > 1 || len(p.requests) > 1 || !q.lowersByNumber() || p.writes == 0 || !r.isCalm() || r.EagerAWS || r.Race != "launch one" || g.dying {
		return hiddenInstances
	}
	if q.mayHaveWritten() {
		return hiddenFilling
	}
	asked, _ := m.after(q)
	live, _ := g.truth.live()
	sizes := a.sizesSince(g, r.began)
	if g.launchedAt.After(g.loweredByNumberAt) && g.truth.desired == asked.desired {
		return noDoubt // it launched within the lowered size, and any overshoot is AWS's own
	}
	if want := min(max(asked.desired, live), m.desired); len(sizes) > 1 && max(g.truth.desired-want, want-g.truth.desired) >= g.lightest() {
		a.failf(g, "the size ends at %d, want %d: what was asked for, or what has launched", g.truth.desired, want)
	}
	return noDoubt
}

func (a *account) doubtAboutRequest(r *round, q *request) doubt {
	live, _ := r.parts[q.group].before.live()
	g, p := q.group, r.parts[q.group]
	switch {
	case q.zone != "":
		if shown, _ := a.provider.Group(g.name + ":" + q.zone); len(g.weights) > 1 || shown.ZoneBlock != nil || g.wasShifted[q.zone] {
			return openZone
		}
	case q.verb == giveUp: // any placeholder may be the one that has launched, or that another request took
		if !p.seen || !p.targetWasTrue || p.has(func(other *request) bool { return other != q && other.verb != increase }) {
			return hiddenFilling
		}
	case len(q.instances) > 0 && g.heaviest() > 1 && r.mayLackRoomForDecrement(q):
		return openWeight
	// Launches that are shown as failed are given up by number, if that is safe.
	case a.isStillLaunching(p, q) && (!q.namesOnlyFailed || !p.seen || a.deniesProtection || len(p.requests) > 1 || !r.isCalm() || live > p.before.desired):
		return openLaunching
	}
	return noDoubt
}

// mayLackRoomForDecrement reports a delete that may go without one, since the size can't be made to fit its weight.
func (r *round) mayLackRoomForDecrement(q *request) bool {
	g, p := q.group, r.parts[q.group]
	live, _ := p.before.live()
	cannotRaise := live > g.inForce(p.before.min, p.before.max).Max || !r.isCalm()
	return live > p.before.desired && cannotRaise || q.verb == forceRemove && p.before.desired-p.asked(g).down < p.before.min
}
