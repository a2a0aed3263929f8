package statemachine

import (
	"slices"
	"time"

	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/asgprovider/asgprovider/aws/awstest"
)

// asked is how far a round's requests can move the desired capacity.
type asked struct {
	up, surelyUp, down int
	atLeast            int
}

func (p *part) asked(g *group) (sum asked) {
	var named []string
	for _, q := range p.requests {
		switch {
		case q.err != nil && !q.mayHaveWritten() && !q.lowersByNumber():
			if q.terminates() {
				sum.up += g.heaviest() - 1
			}
		case q.verb == ensure:
			sum.atLeast = max(sum.atLeast, q.nodes)
		case q.verb == increase && q.zone != "":
			sum.up += q.nodes*g.lightest() + len(g.weights)*(g.heaviest()-1) // with two weights, the last instance can overshoot too
		case q.verb == increase:
			sum.up += q.nodes*g.lightest() + g.heaviest() - 1 // the size may be rounded up to whole instances first
			if q.err == nil {
				sum.surelyUp += q.nodes * g.lightest()
			}
		case q.lowersByNumber():
			sum.down += q.nodes * g.lightest()
		default:
			named, sum.up = append(named, q.instances...), sum.up+g.heaviest()-1
		}
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(named))) {
		if i := p.before.find(id); i.isLive() {
			sum.down += i.weight
		} else if id != "" && !p.seen {
			sum.down += g.heaviest() // it went, and no read may have shown that
		}
	}
	return sum
}

// judgeSizes holds each size that the round wrote to bounds from the true history, whatever the faults.
func (a *account) judgeSizes(r *round, g *group, sure bool) {
	p, sum := r.parts[g], r.parts[g].asked(g)
	since := r.began
	if !sure || r.showsGreaterSize(g) {
		since = since.Add(-time.Minute - settleTime)
	}
	sizes := a.sizesSince(g, since)
	// In a protected group, more nodes come only once the size holds those that are there.
	least, most, maximum := p.before.desired, max(sum.atLeast, g.kept(p.before)), 0
	if r.hides(g, g.changedAt) {
		most = max(most, g.mostKept)
	}
	if live, _ := g.truth.live(); g.split && r.began.Before(g.watchedUntil) { // an earlier launch's overshoot may still be made room for
		most = max(most, min(live, p.before.desired+g.heaviest()-g.lightest()))
	}
	for i, size := range sizes {
		if size.At.Before(r.began) {
			least, most, maximum = min(least, size.Desired), max(most, size.Desired), max(maximum, g.inForce(size.Min, size.Max).Max)
			continue
		}
		previous := sizes[i-1].Desired
		isRepair := size.Desired <= most && (sum.down > 0 || !sure)
		if size.SetBy == awstest.LaunchInstances || p.has((*request).mayHaveLaunched) {
			isRepair = size.Desired < maximum+g.heaviest()
		}
		switch {
		case size.Desired > most+sum.up:
			a.failf(g, "the size became %d; the greatest recent one is %d, and %d more were asked for", size.Desired, most, sum.up)
		case size.Desired < least-sum.down:
			a.failf(g, "the size became %d; the least recent one is %d, and %d fewer were asked for", size.Desired, least, sum.down)
		case size.Desired < previous && size.SetBy == awstest.SetDesiredCapacity && sure && !a.givesUpCapacity(p):
			a.failf(g, "the size was lowered by number from %d to %d, and nobody gave up capacity", previous, size.Desired)
		case size.Desired <= maximum || size.Desired <= previous || isRepair:
		case size.SetBy == awstest.LaunchInstances && r.hidesSize(g): // AWS added it to a size that no read had shown
			p.excused = true
		default:
			a.failf(g, "the size became %d, above the maximum of %d", size.Desired, maximum)
		}
	}
	if floor := p.before.desired + sum.surelyUp - sum.down; sure && g.truth.desired < floor {
		a.failf(g, "the size ends at %d, and the requests that succeeded leave at least %d", g.truth.desired, floor)
	}
}

// judgeTime holds that the autoscaler's loop is not kept waiting. A stale listing is no reason for an increase to wait.
func (a *account) judgeTime(r *round, g *group) {
	p := r.parts[g]
	onlyRaises := p.onlyRaises()
	if slow := p.has(func(q *request) bool { return q.took > 5*time.Second }); slow && r.Fault.Kind == 0 && !p.untoldTermination && !r.ThrottlesReads && (r.Lag == 0 || onlyRaises) {
		a.failf(g, "a request took over 5 s, though AWS answered at once")
	}
}

// judgeFollowUp holds a write that no request waits for: it can only make room for what
// runs, or put back what was lowered while reads left that in doubt.
func (a *account) judgeFollowUp(g *group, before truth) {
	if g.truth.desired == before.desired {
		return
	}
	sizes := a.sizesSince(g, time.Now().Add(-time.Minute-settleTime))
	wasAsGreat := slices.ContainsFunc(sizes[:len(sizes)-1], func(s awstest.Size) bool { return s.Desired >= g.truth.desired })
	live, _ := g.truth.live()
	isInDoubt := !time.Now().After(later(g.watchedUntil, g.misledUntil))
	switch {
	case g.truth.desired > before.desired && g.truth.desired <= live:
	case g.truth.desired >= live && wasAsGreat && isInDoubt:
	case g.truth.desired > before.desired && wasAsGreat && (isInDoubt || g.dying && live > before.desired): // those come and go between reads
	default:
		a.failf(g, "the size went from %d to %d, with no request and nothing to repair", before.desired, g.truth.desired)
	}
}

// givesUpCapacity reports a request for capacity that never came, or that can't be had by name.
func (a *account) givesUpCapacity(p *part) bool {
	return p.has(func(q *request) bool { return q.lowersByNumber() || q.zone != "" || a.isStillLaunching(p, q) })
}

func (a *account) isStillLaunching(p *part, q *request) bool {
	return a.refusesWhileLaunching && slices.ContainsFunc(q.instances, func(id string) bool { return p.before.find(id).state == astypes.LifecycleStatePending })
}

func (a *account) judgeRound(r *round, g *group) {
	a.look(g)
	a.judgeVictims(g, false)
	p, wasSeen := r.parts[g], g.seen
	defer func() {
		g.noteRead(r.began, r.Lag)
		g.seen = g.seen && wasSeen // since the round may not have read the group
	}()
	if p == nil {
		return
	}
	// A decrement for an instance that has gone unseen may count or not.
	terminatesUnseen := p.has((*request).terminates) && r.hides(g, g.changedAt)
	sure := !r.hidesSize(g) && !r.began.Before(g.misledUntil) && !terminatesUnseen && !p.followsGivingUp
	a.judgeSizes(r, g, sure)
	if sure && !r.showsGreaterSize(g) {
		a.judgeTime(r, g)
	}
	a.tally.requests += len(p.requests)
	a.tally.byDoubt[a.judgeExactly(r, g)] += len(p.requests)
	if p.excused {
		a.tally.excused += len(p.requests)
		a.notef(g, "excused")
		a.change(func() {})
	}
	g.troubled = g.troubled || (!sure || len(g.weights) > 1) && p.has((*request).isZonal) // AWS may cut a launch at the maximum
	if p.writes > 0 {
		a.noteLastingDoubts(r, g, sure)
	}
}
