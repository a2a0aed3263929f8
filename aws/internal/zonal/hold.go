package zonal

import (
	"slices"
	"time"

	"github.com/asgprovider/asgprovider/aws/internal/activity"
	"github.com/asgprovider/asgprovider/aws/internal/ledger"
	"github.com/asgprovider/asgprovider/discovery"
)

const holdLaunch ledger.Purpose = "make the size agree with a launch"

// launching is the launch that the writer is seeing through.
type launching struct {
	Launch
	// unanswered is the request, until AWS has answered the launch or we have stopped asking.
	unanswered *ledger.Request
	// launched are the instances that the size is not yet known to hold, and needed the size that does.
	launched []discovery.Instance
	needed   int
	// most is as far as AWS's own launches may have taken the group meanwhile.
	most           int
	isRefused      bool // AWS would not take the size
	isUnrecognised bool // the first reply looked like that of an endpoint without the call
	failures       int
	failedAt       time.Time
}

// hold begins to make the size agree with the units that have launched. While a reply was lost, another writer may have raised it.
func (g *Group) hold(write Launch, instances []discovery.Instance, units, most int, now time.Time) {
	g.launching = &launching{Launch: write, launched: instances, needed: write.from + units, most: most}
	g.expect(instances, max(g.Capacity().Size, write.from+units), now)
}

// followUp sends nothing else until AWS has answered a launch and the size holds it.
// Meanwhile AWS may take the new instances for a surplus, so a read gets one try.
func (g *Group) followUp(now time.Time) ledger.Step {
	l, c, shown := g.launching, g.Capacity(), g.Group().Desired
	step := ledger.Step{Grows: true, Pause: l.failedAt.Add(min(time.Duration(l.failures)*failurePause, longestPause)).Sub(now)}
	// What AWS has added beyond the launch is given up, as far as it has not been filled.
	goal := max(c.Size, min(max(l.needed, shown), c.Floor))
	switch protect, mustProtect := g.NextProtection(now); {
	case l.unanswered != nil:
		step.Write, step.Serves = l.Launch, []*ledger.Request{l.unanswered}
	case !g.HasTriedToRead():
		step.Pause = 0
	case l.isRefused: // the maximum has fallen, so AWS would trim as much, and pick older instances
		step.Write = ledger.Terminate{From: shown, To: shown, Instances: []string{l.launched[len(l.launched)-1].ID}}
	case mustProtect && goal < max(shown, l.from+l.Units):
		step.Write = protect
	default:
		step.Write = ledger.SetSize{From: shown, To: goal, Purpose: holdLaunch}
	}
	return step
}

// Check takes in the writer's own read, which may show that the size holds a launch.
func (g *Group) Check(read ledger.Read, now time.Time) {
	g.Ledger.Check(read, now)
	l, c := g.launching, g.Capacity()
	isNew := func(i discovery.Instance) bool { return len(l.launched) > 0 && i.ID == l.launched[0].ID }
	if l != nil && read.Group.Desired == c.Size && c.Size >= min(l.needed, c.Floor) && slices.ContainsFunc(read.Group.Instances, isNew) {
		g.endLaunch(c.Size, now)
	}
}

// expect has the ledger believe a size, whatever reads show that AWS made of the launch.
func (g *Group) expect(instances []discovery.Instance, size int, now time.Time) {
	l := g.launching
	// Without an answer, a read of that very size is no proof either, which keeps it watched for a launch that lands late.
	others := slices.DeleteFunc([]int{l.from, l.from + l.Units, l.needed}, func(other int) bool { return other == size && l.launched != nil })
	g.Launched(instances, size, others, now)
}

func (g *Group) endLaunch(size int, now time.Time) {
	if g.expect(nil, size, now); g.launching.most > size {
		g.WatchLowering(g.launching.most, nil, now)
	}
	g.launching = nil
}

// GroupDeleted ends the follow-up of a launch too.
func (g *Group) GroupDeleted() {
	g.launching = nil
	g.Ledger.GroupDeleted()
}

func (g *Group) recordCorrection(write ledger.Write, reply ledger.Reply, now time.Time) {
	l := g.launching
	size, setsSize := write.(ledger.SetSize)
	switch _, terminates := write.(ledger.Terminate); {
	case reply.Outcome == ledger.Throttled:
	case terminates && reply.Outcome != ledger.Unreached: // whether or not AWS lets it go, the size can't hold it
		last := l.launched[len(l.launched)-1]
		if reply.Outcome.MayHaveApplied() {
			g.addShortfall(l.Zone, 1, activity.Failure{Code: activity.Unclassified, Message: "the launch passed the group's maximum; raise the maximum"}, now)
		}
		l.launched, l.needed, l.isRefused = l.launched[:len(l.launched)-1], l.needed-last.Weight, false
		g.expect(nil, min(g.Capacity().Size, l.needed), now)
	case setsSize && reply.Outcome == ledger.Applied:
		g.endLaunch(size.To, now)
	case reply.Outcome != ledger.Applied:
		// With the whole launch taken back, a size that is lower still could only cost an older node.
		l.isRefused, l.failures, l.failedAt = setsSize && reply.Outcome == ledger.Refused, l.failures+1, now
		if l.isRefused && len(l.launched) == 0 || !l.isRefused && l.failures >= maxFailures || setsSize && reply.Outcome == ledger.Denied {
			g.launching = nil
		}
	}
}
