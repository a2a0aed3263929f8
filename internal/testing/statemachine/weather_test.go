package statemachine

import (
	"time"

	"github.com/asgprovider/asgprovider/aws/awstest"
)

// weather is what goes wrong during a round.
type weather struct {
	Lag            time.Duration // of the listing
	LagsActivities bool
	ThrottlesReads bool
	SlowPoll       bool // a poll begins with the round, and is answered after its writes

	Fault  awstest.Fault
	Writes []bool // which of a group's writes it hits, in order

	Race     string // what AWS does just before a write
	RacedAt  int    // which write
	EagerAWS bool   // AWS works right after each write, and every few seconds
}

var writeFaults = []awstest.Fault{
	{Kind: awstest.Throttled},
	{Kind: awstest.Throttled},
	{Kind: awstest.LostReply},
	{Kind: awstest.LostReply},
	{Kind: awstest.Unavailable},
	{Kind: awstest.Contended},
	{Kind: awstest.Contended, TakesEffect: true},
	{Kind: awstest.NoActivities},
	{Kind: awstest.NoActivities, TakesEffect: true},
	{Kind: awstest.FailedActivities},
	{Kind: awstest.FirstActivityFails},
	{Kind: awstest.Unavailable, TakesEffect: true},
	{Kind: awstest.LostReply, TakesEffect: true, Lag: 4 * time.Second}, // with the longest lag, within the settling time
	{Kind: awstest.Slow, TakesEffect: true, Lag: 2 * time.Second},
	{Kind: awstest.Slow, TakesEffect: true, Lag: 25 * time.Second},
	{Kind: awstest.Slow, TakesEffect: true, Lag: 45 * time.Second},
}

func (a *account) drawWeather() weather {
	w := weather{Lag: a.drawLag(), ThrottlesReads: a.oneIn(30), SlowPoll: a.oneIn(8), EagerAWS: a.oneIn(10)}
	w.LagsActivities = w.Lag > 0 && a.oneIn(2)
	if a.oneIn(4) {
		w.Fault, w.Writes = pick(a, writeFaults...), pick(a, []bool{true}, []bool{true}, []bool{true, true}, []bool{false, true}, []bool{false, false, true})
	}
	if a.oneIn(8) {
		w.Race, w.RacedAt = pick(a, "launch", "launch one", "launch one", "replace", "reclaim"), pick(a, 0, 0, 1, 1, 2)
	}
	return w
}

// isCalm reports that AWS answers every call truly and at once.
func (w weather) isCalm() bool { return w.Lag == 0 && !w.ThrottlesReads && w.Fault.Kind == 0 }

// faultsOfReads last the whole round.
func (w weather) faultsOfReads() (faults []awstest.Fault) {
	if w.Lag > 0 {
		faults = append(faults, awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.StaleRead, Lag: w.Lag})
	}
	if w.LagsActivities {
		faults = append(faults, awstest.Fault{Action: awstest.DescribeScalingActivities, Kind: awstest.StaleRead, Lag: w.Lag})
	}
	if w.ThrottlesReads {
		faults = append(faults,
			awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.Throttled}, awstest.Fault{Action: awstest.DescribeScalingActivities, Kind: awstest.Throttled})
	}
	return faults
}

// beforeWrite lets the weather strike. r may be nil.
func (r *round) beforeWrite(a *account, g *group, action awstest.Action) {
	if r == nil || r.parts[g] == nil {
		return
	}
	p := r.parts[g]
	if p.writes == r.RacedAt {
		a.race(g, r.Race, p.firstInstance())
	}
	if fault := r.Fault; p.writes < len(r.Writes) && r.Writes[p.writes] {
		fault.Action, fault.Group, fault.Times = action, g.name, 1
		r.removals = append(r.removals, a.cloud.Inject(fault))
		r.landsBy = time.Now().Add(fault.Lag)
		r.faulted = true
	}
	p.writes++
}

func (r *round) afterWrite(a *account, action awstest.Action) {
	if r == nil {
		return
	}
	r.inFlight--
	if r.EagerAWS && action != awstest.SetInstanceProtection {
		a.awsWorks()
	}
}

func (a *account) race(g *group, race, instanceID string) {
	switch race {
	case "launch":
		a.awsWorks()
	case "launch one":
		a.launchOne(g)
	case "replace":
		a.replace(g, instanceID)
	case "reclaim":
		a.reclaim(g, instanceID)
		a.awsWorks()
	}
}
