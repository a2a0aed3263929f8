package statemachine

import (
	"errors"
	"slices"

	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/asgprovider/asgprovider/aws"
	"github.com/asgprovider/asgprovider/aws/awstest"
)

// judgeVictims fails if AWS is about to pick an instance that nobody named.
func (a *account) judgeVictims(g *group, awsActsNow bool) {
	victims := slices.DeleteFunc(g.victims(), g.isGivenUp)
	if len(victims) == 0 || g.overdue {
		return
	}
	r := a.round
	if r == nil || r.parts[g] == nil {
		a.failf(g, "AWS will terminate %v, with no request under way", victims)
		return
	}
	if !a.isExcused(r, g, victims, awsActsNow) {
		a.failf(g, "AWS will terminate %v, which nobody named", victims)
	}
	r.parts[g].excused = true
}

// isExcused reports victims of a change that no read could have shown. Never widen it to mend a failure.
func (a *account) isExcused(r *round, g *group, victims []instance, awsActsNow bool) bool {
	p := r.parts[g]
	isGuarded := !a.deniesProtection && slices.ContainsFunc(victims, func(i instance) bool { return r.showsWorking(g, i) })
	lowers := p.has((*request).terminates) || p.has((*request).lowersByNumber) && !isGuarded
	areNew := !slices.ContainsFunc(victims, func(i instance) bool { return p.before.find(i.id).state == astypes.LifecycleStateInService })
	weighsMore := len(g.weights) > 1 && (a.launchReading.Desired == awstest.AddsRequested || areNew)
	switch {
	case r.hidesSize(g):
	// Neither the listing nor the activities showed a launch.
	case lowers && r.hides(g, g.launchedAt) && (r.LagsActivities || r.ThrottlesReads):
	// A launch came after our read, and AWS acts on our write before we can read again.
	case lowers && awsActsNow && !g.launchedAt.Before(r.began):
	// Only a read after a launch in a zone can show that the size does not hold it.
	case awsActsNow && p.has((*request).isZonal) && (a.launchReading.Desired == awstest.AddsNothing || weighsMore):
	// Launches that were given up would have died, until a moment ago.
	case g.stoppedDying && a.refusesWhileLaunching && p.has((*request).terminates) && areNew:
	default:
		return false
	}
	return true
}

// judgeProtection is called as a size is sent. Before one that gives up capacity, all that reads have shown working is protected.
func (a *account) judgeProtection(g *group, size int) {
	r := a.round
	if r == nil || r.parts[g] == nil || a.deniesProtection || size >= g.truth.desired {
		return
	}
	// From a size that is not the true one, an increase or a repair can lower it too.
	if p := r.parts[g]; r.hidesSize(g) || r.began.Before(g.misledUntil) || p.has(func(q *request) bool { return !q.lowersByNumber() }) {
		return
	}
	for _, i := range g.truth.instances {
		if r.showsWorking(g, i) && !i.protected {
			a.failf(g, "the size is lowered to %d, and %s is not protected", size, i.id)
		}
	}
}

// judgeTermination is called as one is sent, and returns the instances' group.
func (a *account) judgeTermination(ids []string) *group {
	a.mu.Lock()
	defer a.mu.Unlock()
	g := a.groups[max(slices.IndexFunc(a.groups, func(g *group) bool { return !g.namedAt[ids[0]].IsZero() || g.truth.find(ids[0]).id != "" }), 0)]
	for _, id := range ids {
		var p *part
		if a.round != nil {
			p = a.round.parts[g]
		}
		isWanted := func(q *request) bool {
			takesBackItsLaunch := q.zone != "" && p.before.find(id).id == "" // which has passed the maximum
			return q.open && slices.Contains(q.instances, id) || takesBackItsLaunch
		}
		if p == nil || !p.has(isWanted) {
			a.failf(g, "%s is terminated, and no caller is waiting for that", id)
		}
	}
	return g
}

// judgeReturn holds a delete to what it says has gone.
func (a *account) judgeReturn(q *request) {
	g, r, gone := q.group, a.round, q.providerIDs
	if partial, ok := errors.AsType[*aws.PartialDeleteError](q.err); ok {
		gone = partial.Deleted
	} else if q.err != nil {
		return
	}
	if q.verb == giveUp {
		g.givenUp = gone
		return
	}
	a.look(g)
	for _, providerID := range gone {
		id, _ := aws.InstanceID(providerID)
		was, is, unshown := r.parts[g].before.find(id), g.truth.find(id), r.hides(g, g.changedAt)
		isRetained := was.state == astypes.LifecycleStateTerminatingRetained && is.state == was.state
		switch {
		case !is.isLive() && !isRetained:
		// AWS won't take it by name, and it dies at the next step.
		case a.refusesWhileLaunching && g.isGivenUp(is) && g.dying:
		case unshown && (isRetained || g.warmPool): // it was retained, or came back from the pool, after the last read
			r.parts[g].excused = true
		case g.stoppedDying && g.isGivenUp(is):
			r.parts[g].excused = true
		default:
			a.failf(g, "%s is said to be deleted, and is %s", id, is.state)
		}
	}
}

func (a *account) isGivingUp(g *group) bool {
	return a.refusesWhileLaunching && slices.ContainsFunc(g.truth.instances, g.isGivenUp)
}

// isGivenUp reports a launching instance for which the size was lowered by number, after a caller named it.
func (g *group) isGivenUp(i instance) bool {
	namedAt, named := g.namedAt[i.id]
	return named && i.state == astypes.LifecycleStatePending && g.loweredByNumberAt.After(namedAt)
}

func (a *account) judgeAtEnd() {
	for _, g := range a.groups {
		if a.look(g); g.hasForeignProtection() {
			a.failf(g, "scale-in protection was not put back as it was: %v", g.truth)
		}
		a.judgeVictims(g, false)
	}
}

func (a *account) holdsProtection() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.ContainsFunc(a.groups, (*group).hasForeignProtection)
}

// hasForeignProtection reports a running instance whose protection is not as the user set it.
func (g *group) hasForeignProtection() bool {
	return slices.ContainsFunc(g.truth.instances, func(i instance) bool { return i.isLive() && i.protected != g.userProtects(i) })
}
