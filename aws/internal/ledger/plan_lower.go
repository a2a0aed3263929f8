package ledger

import (
	"fmt"
	"slices"
)

// lower plans one write for the requests that give up capacity which never came.
func (p *planner) lower() Step {
	if slices.ContainsFunc(p.requests, func(r *Request) bool { return len(r.gone) > 0 && len(p.toRemove(r)) > 0 }) {
		return Step{} // a delete that is half done goes first, since the minimum admitted it as a whole
	}
	write := SetSize{From: p.Size, To: p.Size, Purpose: GiveUp}
	var serves []*Request
	for _, r := range p.requests {
		named, nodes, gives := p.givenUpBy(r, write.placeholders)
		if !gives {
			continue
		}
		switch to, err := p.sizeWithout(r, len(write.placeholders), len(named), nodes); {
		case err == nil && to < write.To:
			serves, write.To, write.placeholders = append(serves, r), to, append(write.placeholders, named...)
		case len(serves) > 0: // it is judged once the earlier ones are in
		case err == nil: // the capacity is launching after all
			p.answer(r, nil)
		default:
			p.refuse(r, err)
		}
	}
	if len(serves) == 0 {
		return Step{}
	}
	dropped := p.Waiting - ceilDiv(write.To-p.live, p.Lightest) // fewer than were named, if the minimum keeps some
	write.placeholders = write.placeholders[:min(len(write.placeholders), dropped)]
	return p.lowerByNumber(write, serves)
}

// givenUpBy returns the placeholders that a request gives up, beyond those that
// are taken, and how many nodes it wants given up.
func (p *planner) givenUpBy(r *Request, taken []int64) (named []int64, nodes int, gives bool) {
	isFree := func(serial int64) bool { return !slices.Contains(taken, serial) }
	if shrink, shrinks := r.Intent.(Shrink); shrinks {
		return Serials(p.placeholders.waiting, shrink.Nodes, func(w Placeholder) bool { return (r.Zone == "" || w.Zone == r.Zone) && isFree(w.Serial) }), shrink.Nodes, true
	}
	waiting := p.placeholders.among(r.deletion().Placeholders)
	named = keep(waiting, isFree)
	return named, len(named), len(waiting) > 0 && len(p.toRemove(r)) == 0
}

// sizeWithout returns the size once a request's nodes are given up, after those of earlier requests.
func (p *planner) sizeWithout(r *Request, earlier, named, nodes int) (size int, err error) {
	deletion, deletes := r.Intent.(Delete)
	size, floor, least := p.live+(p.Waiting-earlier-nodes)*p.Lightest, p.Floor, p.minimum(deletion.Force)
	for id := range p.members.givenUp { // one that an earlier request gave up may live after all
		if instance, _ := p.members.find(id); floor < p.Size && !slices.Contains(deletion.Instances, id) {
			floor = min(floor+p.WeightOf(instance), p.Size)
		}
	}
	switch block := p.frozen(p.Capacity); {
	case block != nil:
		return 0, blockedBy(block)
	// After terminations, a refusal would claim that nothing changed.
	case deletes && (p.Size > least || len(deletion.Instances) > 0):
		return max(size, floor, least), nil
	case r.Zone != "" && named < nodes:
		return 0, fmt.Errorf("%w: the zone waits for %d nodes, not %d; delete nodes by name instead", ErrLimit, named, nodes)
	case !deletes && size < floor:
		return 0, fmt.Errorf("%w: lowering the target by %d would terminate instances (size %d, live or launching %d); delete nodes by name instead", ErrLimit, nodes, p.Size, floor)
	case size < least:
		return 0, belowMinimum(size, least)
	}
	return size, nil
}

// lowerByNumber plans the way to a write that lets AWS pick instances: a read that
// leaves no doubt, then protection for the working instances, and then the write.
func (p *planner) lowerByNumber(write SetSize, serves []*Request) Step {
	protect, mustProtect := p.NextProtection(p.now)
	switch doubt := p.doubt(p.now); {
	case !p.isCurrent:
	case doubt != "":
		p.waitOrFail(serves, doubt)
	case slices.ContainsFunc(write.launching, p.members.mayBeHidden):
		p.waitOrFail(serves, "AWS does not list the launch yet")
	case mustProtect:
		return Step{Write: protect, Serves: serves}
	default:
		return Step{Write: write, Serves: serves}
	}
	return Step{}
}
