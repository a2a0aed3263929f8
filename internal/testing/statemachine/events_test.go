package statemachine

import (
	"context"
	"slices"
	"time"

	"github.com/asgprovider/asgprovider/aws/awstest"
)

func (a *account) drawLag() time.Duration {
	return pick(a, 0, 0, 0, 0, 0, 0, 0, 0, 2*time.Second, 15*time.Second)
}

func (a *account) refresh() { a.poll(a.drawLag()) }

func (a *account) poll(lag time.Duration) {
	a.locked(func() { a.notef(nil, "poll, %v behind", lag) })()
	if lag > 0 {
		defer a.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: lag})()
	}
	a.polledAt = time.Now()
	err := a.provider.Refresh(context.Background())
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, g := range a.groups {
		if g.noteRead(a.polledAt, lag); err != nil {
			a.failf(g, "the poll failed: %v", err)
		}
	}
}

func (a *account) timePasses() {
	a.sleep(pick(a, time.Second, 6*time.Second, settleTime+2*time.Second, settleTime+2*time.Second))
}

// change runs what someone other than the provider does. AWS picks any victims of
// it at once, so that they are not laid at the provider's door.
func (a *account) change(action func()) {
	for _, g := range a.groups {
		a.look(g)
		a.judgeVictims(g, true)
		if g.overdue || len(g.victimsSparing(g.userProtects)) == 0 {
			defer func() { g.overdue = len(g.victimsSparing(g.userProtects)) > 0 }()
		}
	}
	for more := true; more; action = a.cloud.Step {
		action()
		more = false
		for _, g := range a.groups {
			a.noticeChange(g)
			more = more || len(g.victims()) > 0
		}
	}
}

func (a *account) awsWorks() {
	a.notef(nil, "AWS works")
	a.change(a.cloud.Step)
}

// launchOne lets AWS work with room for one more instance in the group.
func (a *account) launchOne(g *group) {
	g.troubled = true
	for i, zone := range g.zones {
		a.cloud.FailZoneAfter(g.name, zone, max(1-i, 0), awstest.NoCapacity)
	}
	a.awsWorks()
	for _, zone := range g.zones {
		a.cloud.FailZone(g.name, zone, messageIf(g.soldOut[zone], awstest.NoCapacity))
	}
}

func messageIf(failing bool, message string) string {
	if failing {
		return message
	}
	return ""
}

func (a *account) replace(g *group, id string) {
	a.notef(g, "an instance refresh launches a replacement for %s", id)
	a.change(func() {
		if g.truth.find(id).isLive() {
			a.cloud.Replace(id, awstest.InstanceRefresh)
			g.replacing[id] = true
		}
	})
}

func (a *account) reclaim(g *group, id string) {
	a.notef(g, "Spot takes %s", id)
	a.change(func() {
		if g.truth.find(id).isLive() {
			a.cloud.Reclaim(id, awstest.SpotInterruption)
		}
	})
}

func (a *account) anyInstance(g *group) string {
	if len(g.truth.instances) == 0 {
		return ""
	}
	return pick(a, g.truth.instances...).id
}

// awsActs is what AWS does to a group by itself.
func (a *account) awsActs() {
	g := pick(a, a.groups...)
	zone := pick(a, g.zones...)
	switch pick(a, "replace", "replace", "refresh", "reclaim", "finish", "finish", "capacity", "dying", "spot request", "shift") {
	case "replace":
		a.replace(g, a.anyInstance(g))
	case "refresh":
		for _, i := range g.truth.instances[:min(len(g.truth.instances), 4)] {
			a.replace(g, i.id)
		}
	case "reclaim":
		a.reclaim(g, a.anyInstance(g))
	case "finish":
		a.notef(g, "the replacements finish")
		a.change(func() { a.cloud.FinishReplacements(g.name) })
	case "capacity":
		g.soldOut[zone], g.troubled = !g.soldOut[zone], true
		a.notef(g, "%s is sold out: %t", zone, g.soldOut[zone])
		a.cloud.FailZone(g.name, zone, messageIf(g.soldOut[zone], awstest.NoCapacity))
	case "dying":
		a.notef(g, "launches die: %t", !g.dying)
		a.change(func() {
			g.dying, g.stoppedDying, g.troubled = !g.dying, g.dying, true
			a.cloud.FailPending(g.name, messageIf(g.dying, "Client.InternalError: Client error on launch"))
		})
	case "spot request":
		a.notef(g, "an old Spot request waits")
		a.cloud.AddSpotRequest(g.name, 3*time.Hour)
	case "shift":
		if len(g.zones) > 1 {
			g.shifted, g.troubled = messageIf(g.shifted == "", zone), true
			g.wasShifted[g.shifted] = true
			a.notef(g, "zonal shift away from %q", g.shifted)
			a.cloud.ShiftAwayFrom(g.name, g.shifted)
		}
	}
}

func (a *account) outsiderActs() {
	if a.oneIn(4) {
		a.restart()
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	g := pick(a, a.groups...)
	earlier, recent, before := a.cloud.SizeHistory(g.name), a.sizesSince(g, time.Now().Add(-2*settleTime)), g.truth.desired
	a.notef(g, "another writer acts")
	if a.oneIn(3) {
		a.change(func() { a.cloud.SetLimits(g.name, a.between(0, 4), a.between(6, 24)) })
	} else {
		a.change(func() { a.cloud.SetDesired(g.name, max(before+a.between(-3, 4), 0)) })
	}
	isPutBack := func(s awstest.Size) bool { return s.Desired == g.truth.desired && s.Desired != before }
	if slices.ContainsFunc(recent, isPutBack) {
		g.maskedUntil = g.wroteAt.Add(settleTime)
	}
	// A read that shows an earlier size again may be an earlier read. After a decrement that AWS
	// ignored, the provider's earlier sizes include one that never was.
	if slices.ContainsFunc(earlier[max(len(earlier)-3, 0):], isPutBack) || g.truth.desired < before && time.Since(g.misledUntil) < settleTime {
		g.misledUntil = later(g.misledUntil, time.Now().Add(settleTime))
	}
	if g.split { // AWS might have shown that size after a launch
		g.misledUntil = later(g.misledUntil, g.wroteAt.Add(settleTime))
	}
}

// restart makes a new provider, to which the old one's writes are another writer's.
func (a *account) restart() {
	// A provider can't be killed, and would go on with what it has begun.
	if a.holdsProtection() || slices.ContainsFunc(a.groups, func(g *group) bool { return time.Now().Before(g.watchedUntil) }) {
		return
	}
	a.locked(func() {
		a.notef(nil, "restart")
		for _, g := range a.groups {
			g.resizedAt, g.launchedAt, g.changedAt = later(g.resizedAt, g.wroteAt), later(g.launchedAt, g.wroteAt), later(g.changedAt, g.wroteAt)
			g.maskedUntil, g.misledUntil, g.givenUp = time.Time{}, time.Time{}, nil
			for id, since := range g.inServiceAt { // a stale read shows them as protected, which only the user could have done
				g.inServiceAt[id] = later(since, g.protectionSetAt)
			}
		}
	})()
	a.start()
	a.refresh()
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// sizesSince returns the true sizes from the one in force at that time on.
func (a *account) sizesSince(g *group, then time.Time) []awstest.Size {
	sizes := a.cloud.SizeHistory(g.name)
	for len(sizes) > 1 && sizes[1].At.Before(then) {
		sizes = sizes[1:]
	}
	return sizes
}
