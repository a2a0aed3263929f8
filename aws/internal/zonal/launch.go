package zonal

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/asgprovider/asgprovider/aws/internal/activity"
	"github.com/asgprovider/asgprovider/aws/internal/ledger"
	"github.com/asgprovider/asgprovider/discovery"
)

const (
	// maxRepeats is how often a launch goes unanswered before it is taken to have launched all.
	maxRepeats = 5
	// maxFailures, which take over four minutes, end the wait for a launch in progress, and for a size that holds it.
	maxFailures = 60
	// The pause after a failure grows by the first, up to the second.
	failurePause, longestPause = 300 * time.Millisecond, 5 * time.Second
)

// Launch starts instances in one zone, and learns at once which came.
//
// AWS does not say what that does to the size: it may add what launched, what was
// asked for, or nothing. So the size is read back, and written unless it is right.
type Launch struct {
	Zone  string
	Units int
	// Token makes it safe to repeat.
	Token string

	from  int // the size that the launched weight is added to
	nodes int // that the caller wants, which may be more than one call takes
}

// LogValue describes the write.
func (w Launch) LogValue() slog.Value {
	return slog.GroupValue(slog.String("zone", w.Zone), slog.Int("asked", w.Units))
}

// Plan is the ledger's, with an increase for a zone turned into a launch.
func (g *Group) Plan(requests []*ledger.Request, now time.Time) ledger.Plan {
	if g.launching != nil {
		return ledger.Plan{Step: g.followUp(now), FollowsUp: true, HoldsCallers: true}
	}
	plan := g.Ledger.Plan(requests, now)
	raise, _ := plan.Write.(ledger.SetSize)
	if raise.Purpose != ledger.Increase || plan.Serves[0].Zone == "" {
		return plan
	}
	r, c := plan.Serves[0], g.Capacity()
	nodes := g.Growth(r, 0, now)
	switch base := raise.To - nodes*c.Lightest; {
	case !g.offers(r.Zone, now):
		plan.Answers = append(plan.Answers, ledger.Answer{Request: r, Err: fmt.Errorf("%w: it has dropped the zone %s, or shifted away from it; use another", ledger.ErrMaximum, r.Zone)})
		plan.Step = ledger.Step{}
	case !g.split || g.block(now) != nil || g.HasUnclearSize():
	// Unequal weights overshoot. No size is sure to hold that near the maximum, or while AWS is launching too.
	case c.Heaviest > c.Lightest && (raise.To+2*(c.Heaviest-c.Lightest) > g.Group().Limits.Max || g.isUnsettled(c)):
	case base > raise.From && r.Covered > 0:
	// AWS would add the launch to a size that leaves some instances out, and trim it.
	case base > raise.From:
		plan.Write = ledger.SetSize{From: raise.From, To: base, Purpose: ledger.Cover}
	default:
		plan.Write = Launch{Zone: r.Zone, Units: min(nodes, ledger.MaxBatch) * c.Lightest, Token: rand.Text(), from: raise.From, nodes: nodes}
	}
	return plan
}

// isUnsettled reports that AWS is launching or replacing instances. A mere overshoot weighs less than any that it could trim.
func (g *Group) isUnsettled(c ledger.Capacity) bool {
	isSpare := func(i discovery.Instance) bool { return !i.Protected && g.WeightOf(i) <= c.Floor-c.Size }
	return c.Surplus+c.Waiting > 0 || slices.ContainsFunc(slices.Collect(g.Live), isSpare)
}

// Record takes in AWS's reply to the step's write.
func (g *Group) Record(step ledger.Step, reply ledger.Reply, call ledger.Span) {
	switch write := step.Write.(type) {
	case Launch:
		g.recordLaunch(write, step, reply, call)
		return
	case ledger.SetSize:
		if write.Purpose == ledger.Increase && step.Serves[0].Zone != "" && reply.Outcome == ledger.Applied {
			g.asked = slices.Repeat([]string{step.Serves[0].Zone}, min(g.Growth(step.Serves[0], 0, call.Ended), ledger.MaxPlaceholders))
		}
	}
	if g.Ledger.Record(step, reply, call); g.launching != nil {
		g.recordCorrection(step.Write, reply, call.Ended)
	}
}

func (g *Group) recordLaunch(write Launch, step ledger.Step, reply ledger.Reply, call ledger.Span) {
	r, isRepeat, now := step.Serves[0], g.launching != nil, call.Ended
	if activity.Classify(reply.LaunchError).Code == activity.PermissionDenied && len(reply.Launched) == 0 {
		// This call acts with our permissions, and an ordinary launch with AWS's own.
		reply = ledger.Reply{Outcome: ledger.Denied, Err: errors.New(reply.LaunchError)}
	}
	if reply.Outcome == ledger.Denied { // which leaves the ordinary way to try
		step.Serves = nil
	}
	switch g.Ledger.Record(step, reply, call); {
	case reply.Outcome == ledger.Applied:
		g.recordInstances(write, r, reply, now)
	case reply.Outcome == ledger.Throttled:
	case reply.Outcome == ledger.Refused && activity.IsZonalShift(reply.Err.Error()):
		g.recordInstances(write, r, ledger.Reply{LaunchError: reply.Err.Error()}, now)
	case isRepeat && reply.Unrecognised && g.launching.isUnrecognised, !isRepeat && reply.Outcome == ledger.Refused && r.Refusals() > 1: // the first may be of a change that the next read shows
		g.launching = nil
		g.refuse(LaunchUnsupported, reply.Err, now)
	case isRepeat || reply.Outcome.MayHaveApplied():
		l := cmp.Or(g.launching, &launching{Launch: write, unanswered: r, isUnrecognised: reply.Unrecognised})
		g.launching, l.failedAt, r.Unconfirmed, r.AwaitsFollowUp = l, now, true, true
		if l.failures++; l.failures >= maxFailures || l.failures >= maxRepeats && reply.Outcome != ledger.Busy {
			r.Answer(reply.Err)
			// A spare node is better than one that AWS trims. The launch may yet land, and overshoot, once AWS has filled its room.
			g.hold(write, nil, write.Units, write.from+2*write.Units+g.Capacity().Heaviest-1, now)
		}
	case reply.Outcome == ledger.Denied:
		g.refuse(LaunchDenied, reply.Err, now)
	}
}

func (g *Group) refuse(code discovery.BlockCode, err error, now time.Time) {
	g.refusedUntil = now.Add(launchRetry)
	g.refusal = &discovery.Block{Code: code, Cause: "AWS refused to launch in a named zone (" + err.Error() + ")", Remedy: "check that the region and the endpoint have LaunchInstances, or stop splitting the group"}
	if code == LaunchDenied {
		g.refusal.Remedy = "allow autoscaling:LaunchInstances and what it needs of EC2 (asgprovider iam-policy --split-zones prints them)"
	}
}

func (g *Group) recordInstances(write Launch, r *ledger.Request, reply ledger.Reply, now time.Time) {
	instances, units, c := slices.Clone(reply.Launched), 0, g.Capacity()
	for i := range instances {
		instances[i].Zone, instances[i].State, instances[i].Weight = write.Zone, astypes.LifecycleStatePending, g.WeightOf(instances[i])
		units += instances[i].Weight
	}
	if g.launching = nil; units > 0 { // AWS does document that a launch which brings nothing leaves the size alone
		// It may fill what it added for a shortfall, or have overshot with a launch of its own since our read.
		overshoot := min(units+c.Heaviest-c.Lightest, write.Units+2*(c.Heaviest-1)-r.Covered)
		g.hold(write, instances, units, write.from+max(write.Units, overshoot), now)
	}
	came, isShort := (units+c.Lightest-1)/c.Lightest, units < write.Units
	if isShort {
		g.recordShortfall(write, write.nodes-came, reply.LaunchError, now)
	}
	r.Unconfirmed, r.AwaitsFollowUp = true, true // should a later call for it fail
	if _, grows := r.Intent.(ledger.Grow); isShort || came >= write.nodes {
		r.Answer(nil)
	} else if grows {
		r.Intent = ledger.Grow{Nodes: write.nodes - came}
	}
}

func (g *Group) recordShortfall(write Launch, nodes int, message string, now time.Time) {
	failure := activity.Classify(message)
	if message == "" {
		failure.Message = "AWS launched less than was asked for, and gave no reason; check the group's maximum"
	}
	if activity.IsZonalShift(message) {
		g.shiftedUntil[write.Zone] = now.Add(launchRetry)
	}
	g.addShortfall(write.Zone, nodes, failure, now)
}
