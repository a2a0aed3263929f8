package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/asgprovider/asgprovider/discovery"
)

// MaxBatch is the most instances that AWS terminates or launches in one call.
const MaxBatch = 100

// removal is one instance that is to be terminated.
type removal struct {
	id string
	// weight is 0 if the instance has had its decrement, or may have.
	weight   int
	requests []*Request
	// goesAlone is for a retained instance, whose reply must not leave it in doubt.
	goesAlone bool
}

// terminate plans the next write toward removing every named instance.
//
// If AWS runs two instances more than it wants, as while it replaces some, the first
// two go without a decrement. They go first, because a decrement for an instance
// that AWS has already replaced would make it pick another.
func (p *planner) terminate() Step {
	removals := p.admitDeletes()
	if len(removals) == 0 {
		return Step{}
	}
	slices.SortStableFunc(removals, func(a, b *removal) int { return cmp.Compare(b.weight, a.weight) })
	surplus, lightest := max(p.Floor-p.Size, 0), removals[len(removals)-1:]
	if plain := within(removals, surplus); plain != nil {
		return p.terminateStep(plain, false)
	}
	decremented := within(removals, p.Size+surplus-p.unclear.decrement-p.group.AWSLimits.Min)
	// What is left of a surplus is less than any of them weighs, as where AWS met a size of 1 with
	// a weight of 4. Without a decrement AWS would replace the instance for ever, so cover it first.
	ids, _, serves := collect(decremented)
	canCover := p.Floor <= min(p.live, p.group.Limits.Max) && p.possibleSize() == p.Size && p.calls.readErr == nil && !slices.ContainsFunc(ids, p.members.mayBeHidden)
	switch {
	case decremented == nil:
		return p.terminateStep(removals, false)
	case surplus == 0:
		return p.terminateStep(decremented, true)
	case !canCover || slices.ContainsFunc(serves, func(r *Request) bool { return r.Covered > 0 }):
		return p.terminateStep(lightest, false)
	case !p.isCurrent:
		return Step{}
	}
	return Step{Write: SetSize{From: p.Size, To: p.Floor, Purpose: Cover}, Serves: serves}
}

// within returns as many of the removals as weigh no more than the units.
func within(removals []*removal, units int) (fitting []*removal) {
	for _, r := range removals {
		if r.weight <= units {
			fitting, units = append(fitting, r), units-r.weight
		}
	}
	return fitting
}

// toRemove returns the instances of a delete that are yet to be terminated.
func (p *planner) toRemove(r *Request) (instances []discovery.Instance) {
	for _, id := range p.remaining(r) {
		if instance, _ := p.members.find(id); !p.members.isForeign(id) && !p.hasGivenUp(r, id) {
			instances = append(instances, instance)
		}
	}
	return instances
}

// hasGivenUp is false for a later request, which asks AWS again: the instance may be in service by now.
func (p *planner) hasGivenUp(r *Request, id string) bool {
	return r.givesUpLaunching() && p.members.givenUp.has(id)
}

// admitDeletes takes the requests in order, each whole or not at all, and returns the instances to terminate now.
func (p *planner) admitDeletes() (removals []*removal) {
	taken, removed := map[string]*removal{}, 0
	for _, r := range p.requests {
		wanted, weight := p.removalsOf(r), 0
		for _, w := range wanted {
			if taken[w.id] == nil {
				weight += w.weight
			}
		}
		if len(wanted) == 0 || !p.admit(r, removed, weight) {
			continue
		}
		removed += weight
		for _, w := range wanted {
			if taken[w.id] == nil {
				taken[w.id], removals = w, append(removals, w)
			}
			taken[w.id].requests = append(taken[w.id].requests, r)
		}
	}
	return removals
}

func (p *planner) removalsOf(r *Request) (removals []*removal) {
	for _, instance := range p.toRemove(r) {
		// A second decrement could cost another instance. So wait until a read can be trusted, which with a
		// warm pool none can. Or with no time for that, go without one and let the replacement stay.
		isBack := p.group.WarmPool && r.Since.Sub(p.members.namedAt(instance.ID)) < p.options.Settle
		switch id, isGivenUp := instance.ID, r.givesUpLaunching() && isPending(instance.State); {
		case !p.members.isLive(instance), isBack && !isGivenUp:
			removals = append(removals, &removal{id: id, goesAlone: p.members.isTerminated(id)})
		case !slices.Contains(p.unclear.instances, id):
			removals = append(removals, &removal{id: id, weight: p.WeightOf(instance)})
		case !p.canWait(r, p.unclear.until):
			removals = append(removals, &removal{id: id})
		}
	}
	return removals
}

// admit judges a delete of that weight, which comes after earlier ones.
func (p *planner) admit(r *Request, earlier, weight int) bool {
	sizeAfter := func(removed int) int { return min(p.Size, max(p.Size, p.Floor)-removed) - p.unclear.decrement }
	switch block, end := p.frozen(p.Capacity), sizeAfter(earlier+weight); {
	case block != nil:
		p.refuse(r, blockedBy(block))
	case p.heldBack(true, r):
	case !r.deletion().Force && end < sizeAfter(earlier) && end < p.group.Limits.Min:
		p.refuse(r, belowMinimum(end, p.group.Limits.Min))
	// The autoscaler puts a node back to work when its delete times out.
	case !p.hasTime(r, p.now):
		p.answer(r, fmt.Errorf("too little time is left to terminate safely; give the call longer: %w", withCause(context.DeadlineExceeded, r.lastFailure)))
	default:
		return true
	}
	return false
}

// terminateStep makes one call of as many removals as can share it.
func (p *planner) terminateStep(removals []*removal, decrement bool) Step {
	terminable := keep(removals, func(r *removal) bool { return !r.requests[0].givesUpLaunching() || !p.isLaunching(r.id) })
	if len(terminable) == 0 {
		return p.giveUpLaunching(removals, decrement)
	}
	// One caller's instance may be what AWS refuses, so after two refusals each goes alone.
	batch := keep(terminable, func(r *removal) bool { return !r.goesAlone && r.requests[0].refusals < refusalsBeforeSingles })
	if len(batch) == 0 || p.now.Before(p.calls.singlesUntil) {
		batch = []*removal{slices.MinFunc(terminable, func(a, b *removal) int { return cmp.Compare(a.requests[0].failures, b.requests[0].failures) })}
	}
	ids, weight, serves := collect(batch[:min(len(batch), MaxBatch)])
	if !decrement {
		weight = 0
	}
	return Step{Write: Terminate{From: p.Size, To: p.Size - weight, Instances: ids}, Serves: serves}
}

// giveUpLaunching is for instances that AWS won't terminate while they launch. Where
// launches keep dying, they are capacity that never came: the size is lowered with the
// working instances protected, so that they die and are not replaced.
func (p *planner) giveUpLaunching(removals []*removal, decrement bool) Step {
	ids, weight, serves := collect(removals)
	advice := "try again once it is in service"
	if decrement && p.wait.Doomed != nil && p.calls.readErr == nil {
		if _, canProtect := p.NextProtection(p.now); canProtect || len(p.exposed()) == 0 {
			return p.lowerByNumber(SetSize{From: p.Size, To: p.Size - weight, Purpose: GiveUp, launching: ids}, serves)
		}
		advice = "allow autoscaling:SetInstanceProtection, so that its capacity can be given up safely"
	}
	for _, r := range serves {
		p.answer(r, withCause(fmt.Errorf("AWS does not terminate an instance while it launches; %s", advice), r.lastFailure))
	}
	return Step{}
}

func collect(removals []*removal) (ids []string, weight int, serves []*Request) {
	for _, r := range removals {
		ids, weight = append(ids, r.id), weight+r.weight
		for _, request := range r.requests {
			if !slices.Contains(serves, request) {
				serves = append(serves, request)
			}
		}
	}
	return ids, weight, serves
}
