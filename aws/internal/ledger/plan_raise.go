package ledger

import (
	"fmt"
	"slices"
)

// raise plans one write for the requests that want more nodes. One for a zone goes alone.
func (p *planner) raise() Step {
	var serves []*Request
	added, relative := 0, 0 // the latter leaves out what brings the whole group to a given target
	for _, r := range keep(p.requests, (*Request).grows) {
		if added > 0 && (r.Zone != "" || serves[0].Zone != "") {
			continue
		}
		nodes := p.Growth(r, p.target+added, p.now)
		switch err := p.checkRoom(added, nodes); {
		case nodes+added == 0:
			p.answer(r, nil)
		case err == nil:
			serves, added = append(serves, r), added+nodes
			if _, grows := r.Intent.(Grow); grows || r.Zone != "" {
				relative += nodes
			}
		case added == 0: // else it is judged once the earlier ones are in
			p.refuse(r, err)
		}
	}
	if added == 0 || p.heldBack(false, serves...) {
		return Step{}
	}
	to := p.targetUnits + added*p.Lightest
	greatest := max(to, p.possibleSize()+relative*p.Lightest)
	if unclear := p.unclear.size; unclear != nil {
		greatest = max(greatest, unclear.To)
	}
	// In doubt, wait for a read that ends it. With no time for that, start from the
	// greatest size that may be true: a spare node is better than a terminated one.
	if (greatest > to || p.unseenDecrement() > 0) && !slices.ContainsFunc(serves, p.isHurried) {
		return Step{}
	}
	return Step{Write: SetSize{From: p.Size, To: min(greatest, p.group.Limits.Max), Purpose: Increase}, Serves: serves}
}

// isHurried keeps a tenth of an increase's time back, so that its write can fail and be repeated.
func (p *planner) isHurried(r *Request) bool {
	return !p.hasTime(r, p.now.Add(2*rereadPause+r.Deadline.Sub(r.Since)/10)) || !p.canWait(r, p.now)
}

func (p *planner) checkRoom(added, nodes int) error {
	if block := p.blocked(p.Capacity); block != nil {
		return blockedBy(block)
	}
	if room := floorDiv(p.group.Limits.Max-p.targetUnits, p.Lightest) - added; nodes > room {
		return fmt.Errorf("%w: the maximum of %d leaves room for %d more nodes, not %d; raise the maximum", ErrMaximum, p.group.Limits.Max, max(room, 0), nodes)
	}
	return nil
}
