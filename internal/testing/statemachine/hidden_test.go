package statemachine

import (
	"errors"
	"slices"
	"time"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/asgprovider/asgprovider/aws"
	"github.com/asgprovider/asgprovider/aws/awstest"
)

// hides reports whether a change at that time came too late for the round's first read.
func (r *round) hides(g *group, change time.Time) bool {
	if r.ThrottlesReads && !r.parts[g].seen {
		return change.After(r.began.Add(-time.Minute - r.Lag - 15*time.Second))
	}
	return !change.Before(r.began.Add(-r.Lag))
}

func (r *round) hidesSize(g *group) bool {
	return r.hides(g, g.resizedAt) || r.began.Before(g.maskedUntil)
}

// showsGreaterSize reports an increase whose reads show a size that the provider
// has since lowered. Another writer may have put it back, so it may start from there.
func (r *round) showsGreaterSize(g *group) bool {
	isStale := r.Lag > 0 && !g.loweredAt.Before(r.began.Add(-r.Lag)) || r.ThrottlesReads && r.began.Sub(g.showedGreaterAt) <= time.Minute
	return isStale && r.parts[g].has((*request).raises)
}

// sawOnlyStaleSizes reports a lowering that gave up while reads still showed a size from before our last write.
func (r *round) sawOnlyStaleSizes(q *request) bool {
	return q.lowersByNumber() && errors.Is(q.err, aws.ErrUnsettled) && r.Lag > 0 && q.sinceLastWrite <= r.Lag+time.Second
}

// showsWorking reports an instance that every read of the round shows in service.
func (r *round) showsWorking(g *group, i instance) bool {
	return i.state == astypes.LifecycleStateInService && !r.hides(g, g.inServiceAt[i.id])
}

// noteLastingDoubts keeps what a round's writes leave the provider unsure of.
func (a *account) noteLastingDoubts(r *round, g *group, sure bool) {
	p, readsAreBad := r.parts[g], r.Lag > 0 || r.ThrottlesReads
	lowers := !p.onlyRaises()
	needsRead := p.untoldTermination || p.has((*request).mayHaveWritten) || lowers && r.hides(g, g.changedAt)
	if !sure || p.unclearTermination || needsRead && readsAreBad {
		g.misledUntil = later(g.misledUntil, g.wroteAt.Add(settleTime+time.Second))
	}
	// A read that shows a size which the group has had before may be from then.
	recent := a.sizesSince(g, r.began.Add(-2*settleTime))
	isEarlierSize := slices.ContainsFunc(recent[:len(recent)-1], func(s awstest.Size) bool { return s.Desired == g.truth.desired })
	if lowers && (readsAreBad || isEarlierSize || g.split) {
		g.watchedUntil = g.wroteAt.Add(settleTime * 3 / 2)
	}
	if r.hidesSize(g) {
		g.maskedUntil = g.wroteAt.Add(settleTime + time.Second)
	}
}

// noteRead follows what a read of the group can have told the provider.
func (g *group) noteRead(began time.Time, lag time.Duration) {
	g.seen = g.changedAt.Before(began.Add(-lag))
	if lag > 0 && !g.loweredAt.Before(began.Add(-lag)) {
		g.showedGreaterAt = time.Now()
	}
	if lag > 0 && began.Before(g.watchedUntil) && !g.seen {
		g.misledUntil = later(g.misledUntil, g.watchedUntil)
	}
	if lag > 0 && !g.resizedAt.Before(began.Add(-lag)) { // reads may have shown both sizes, in either order
		g.misledUntil = later(g.misledUntil, time.Now().Add(settleTime))
	}
}

func (a *account) noticeChange(g *group) {
	before, now := g.truth, time.Now()
	a.look(g)
	resized := g.truth.desired != before.desired || g.truth.min != before.min || g.truth.max != before.max
	if !resized && slices.Equal(before.instances, g.truth.instances) {
		return
	}
	a.notef(g, "  now %v", g.truth)
	g.changedAt, g.seen = now, false
	if slices.ContainsFunc(g.truth.instances, func(i instance) bool { return i.isLive() && !before.find(i.id).isLive() }) {
		g.launchedAt = now
	}
	if now.Before(g.watchedUntil) {
		g.misledUntil = later(g.misledUntil, g.watchedUntil)
	}
	if resized {
		g.resizedAt = now
	}
	if slices.ContainsFunc(before.instances, func(i instance) bool { return g.truth.find(i.id).id == "" }) {
		g.unlistedAt = now
	}
	// A read that lists an instance which has just left is stale, or it is back from the warm pool.
	if slices.ContainsFunc(g.truth.instances, func(i instance) bool { return i.isLive() && !before.find(i.id).isLive() && g.hasLeft[i.id] }) {
		g.misledUntil = later(g.misledUntil, now.Add(settleTime+time.Second))
	}
	// A read that lacks a new instance is stale, or the instance has gone again. So a new size in it is in doubt.
	if recently := now.Add(-settleTime); g.resizedAt.After(recently) && g.unlistedAt.After(recently) {
		g.misledUntil = later(g.misledUntil, g.resizedAt.Add(settleTime))
	}
}

func (g *group) isInDoubt() bool {
	return time.Now().Before(later(g.misledUntil, g.maskedUntil))
}

// isUntold reports a reply that neither refuses a termination nor confirms all of it.
func isUntold(instances int, out *autoscaling.TerminateInstanceInAutoScalingGroupOutput, err error) bool {
	if err != nil {
		response, answered := errors.AsType[*awshttp.ResponseError](err)
		return !answered || response.HTTPStatusCode()/100 != 4
	}
	activities := out.Activities
	if out.Activity != nil {
		activities = []astypes.Activity{*out.Activity}
	}
	return len(activities) < instances || activities[0].StatusCode == astypes.ScalingActivityStatusCodeFailed
}

// noteUntoldTermination finds whether the next read can settle what the reply left open.
func (a *account) noteUntoldTermination(g *group, ids []string) {
	r := a.round
	if r == nil || r.parts[g] == nil {
		return // judgeTermination has failed the run
	}
	before := g.truth
	a.look(g)
	isShown := r.Lag == 0 && !r.ThrottlesReads && !slices.ContainsFunc(ids, func(id string) bool { return g.truth.find(id).isLive() })
	p := r.parts[g]
	p.untoldTermination, p.unclearTermination = true, p.unclearTermination || !isShown
	g.truth = before
}
