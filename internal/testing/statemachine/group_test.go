package statemachine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/asgprovider/asgprovider/aws/awstest"
	"github.com/asgprovider/asgprovider/discovery"
)

var threeZones = []string{"us-east-1a", "us-east-1b", "us-east-1c"}

// group is an Auto Scaling group, with what was done to it and when.
type group struct {
	name                       string
	weights                    []int // lightest first
	zones                      []string
	protected, warmPool, split bool
	pinned                     string           // an instance that the user protects by itself
	flagLimits                 discovery.Limits // as by --nodes

	truth      truth
	replacing  map[string]bool // AWS launches another for these, and no longer counts them
	soldOut    map[string]bool // by zone
	shifted    string
	wasShifted map[string]bool // no read tells that a shift has ended
	// overdue says that AWS's own act left a surplus, and only the provider's protection has put off its end.
	overdue      bool
	dying        bool // launches die after Pending
	stoppedDying bool // and none has come into service since, which alone could show that
	troubled     bool // a launch has had a reason to fail

	// The latest changes by anyone but the provider.
	resizedAt, launchedAt, unlistedAt, changedAt           time.Time
	wroteAt, loweredAt, loweredByNumberAt, protectionSetAt time.Time // by the provider
	showedGreaterAt                                        time.Time // a stale read, of a size that the provider had lowered
	// Another writer has set a size that the provider superseded, which no read can tell from a stale one.
	maskedUntil time.Time
	// The provider wrote without knowing the whole truth, so it may take a true size for a stale one.
	misledUntil time.Time
	// The provider may still be waiting for a read that shows what it lowered, and would repair a surplus.
	watchedUntil time.Time
	mostKept     int  // the greatest capacity that AWS would not have trimmed
	seen         bool // the provider's latest read showed all changes

	machines, givenUp []string             // provider ids to name again
	namedAt           map[string]time.Time // when a delete first named each instance
	hasLeft           map[string]bool      // at any time
	inServiceAt       map[string]time.Time
}

func (a *account) addGroup(name string) {
	g := &group{
		name: name, weights: pick(a, []int{1}, []int{1}, []int{1}, []int{2}, []int{1, 4}, []int{2, 3}),
		zones: threeZones[:pick(a, 1, 3)], protected: a.oneIn(4),
		replacing: map[string]bool{}, soldOut: map[string]bool{}, wasShifted: map[string]bool{}, hasLeft: map[string]bool{},
		namedAt: map[string]time.Time{}, inServiceAt: map[string]time.Time{},
	}
	spec := awstest.Group{Name: name, Min: a.between(0, 2), Max: 24, Zones: g.zones, ProtectNewInstances: g.protected}
	if g.heaviest() > 1 {
		spec.InstanceTypes, spec.Weights = []string{"m5.large", "m5.2xlarge"}[:len(g.weights)], g.weights
	} else {
		g.warmPool = a.oneIn(4) // AWS gives a weighted group none
	}
	// A group that rebalances its zones stays whole.
	if g.split = len(g.zones) > 1 && !g.warmPool && a.oneIn(2); g.split {
		spec.Suspended = []string{"AZRebalance"}
	}
	if a.oneIn(3) {
		g.flagLimits = discovery.Limits{Min: a.between(0, 3), Max: a.between(8, 16)}
	}
	retains := !g.warmPool && a.oneIn(6)
	spec.Desired = a.between(spec.Min, 8)
	a.cloud.AddGroup(spec)
	a.cloud.ReuseInstances(name, g.warmPool)
	a.cloud.Settle()
	if retains {
		a.cloud.RetainInstances(name, true)
	}
	if !g.protected && !g.warmPool && spec.Desired > 0 && a.oneIn(4) {
		a.cloud.UpdateGroup(name, func(described *astypes.AutoScalingGroup) {
			g.pinned, described.Instances[0].ProtectedFromScaleIn = *described.Instances[0].InstanceId, new(true)
		})
	}
	a.groups = append(a.groups, g)
	a.look(g)
	a.notef(g, "weights %v; %d zones; split %t; protected %t; warm pool %t; retains %t; --nodes %v: %v",
		g.weights, len(g.zones), g.split, g.protected, g.warmPool, retains, g.flagLimits, g.truth)
}

func (g *group) lightest() int { return g.weights[0] }

func (g *group) heaviest() int { return g.weights[len(g.weights)-1] }

// nodes rounds capacity up to whole nodes of the lightest weight.
func (g *group) nodes(capacity int) int {
	if capacity < 0 {
		return capacity / g.lightest()
	}
	return (capacity + g.lightest() - 1) / g.lightest()
}

// inForce narrows AWS's limits by the flag's.
func (g *group) inForce(least, most int) discovery.Limits {
	if g.flagLimits == (discovery.Limits{}) {
		return discovery.Limits{Min: least, Max: most}
	}
	return discovery.Limits{Min: min(max(g.flagLimits.Min, least), most), Max: min(max(g.flagLimits.Max, least), most)}
}

// truth is a group as it really is, in capacity units. It never changes.
type truth struct {
	desired, min, max int
	instances         []instance // oldest first
}

type instance struct {
	id        string
	weight    int
	state     astypes.LifecycleState
	protected bool
}

func (i instance) isLive() bool {
	return i.state == astypes.LifecycleStateInService || i.state == astypes.LifecycleStatePending
}

// look reads the truth.
func (a *account) look(g *group) {
	observed, _ := a.cloud.Group(g.name)
	if int(*observed.DesiredCapacity) < g.truth.desired {
		a.noteLowering(g)
	}
	g.truth = truth{desired: int(*observed.DesiredCapacity), min: int(*observed.MinSize), max: int(*observed.MaxSize)}
	for _, i := range observed.Instances {
		weight, _ := strconv.Atoi(awssdk.ToString(i.WeightedCapacity))
		g.truth.instances = append(g.truth.instances, instance{*i.InstanceId, max(weight, 1), i.LifecycleState, *i.ProtectedFromScaleIn})
	}
	for _, i := range g.truth.instances {
		if g.hasLeft[i.id] = g.hasLeft[i.id] || !i.isLive(); i.state != astypes.LifecycleStateInService {
			delete(g.inServiceAt, i.id)
		} else if g.inServiceAt[i.id].IsZero() {
			g.inServiceAt[i.id], g.stoppedDying = time.Now(), false
		}
	}
	g.mostKept = max(g.mostKept, g.kept(g.truth))
	for id := range g.replacing {
		if !g.truth.find(id).isLive() {
			delete(g.replacing, id)
		}
	}
}

// noteLowering goes by the fake's history, since a write can land after its answer.
func (a *account) noteLowering(g *group) {
	sizes := a.cloud.SizeHistory(g.name)
	last := sizes[len(sizes)-1]
	if last.SetBy != "" {
		g.loweredAt = last.At
	}
	if last.SetBy == awstest.SetDesiredCapacity {
		g.loweredByNumberAt = last.At
	}
}

// find returns the zero instance for one that is not listed.
func (t truth) find(id string) instance {
	if n := slices.IndexFunc(t.instances, func(i instance) bool { return i.id == id }); n >= 0 {
		return t.instances[n]
	}
	return instance{}
}

func (t truth) live() (capacity, count int) {
	for _, i := range t.instances {
		if i.isLive() {
			capacity, count = capacity+i.weight, count+1
		}
	}
	return capacity, count
}

func (g *group) userProtects(i instance) bool { return g.protected || i.id == g.pinned }

func (g *group) hasUsersProtection() bool { return g.protected || g.pinned != "" }

// kept is the capacity that stays whatever the size, since the user protects it.
func (g *group) kept(t truth) (capacity int) {
	for _, i := range t.instances {
		if g.userProtects(i) && i.state == astypes.LifecycleStateInService {
			capacity += i.weight
		}
	}
	return capacity
}

// victims are the instances that AWS's next step would terminate by its own choice.
func (g *group) victims() []instance {
	return g.victimsSparing(func(i instance) bool { return i.protected })
}

func (g *group) victimsSparing(isProtected func(instance) bool) (victims []instance) {
	counts := func(i instance) bool {
		return i.isLive() && !g.replacing[i.id] && (!g.dying || i.state != astypes.LifecycleStatePending)
	}
	excess := -g.truth.desired
	for _, i := range g.truth.instances {
		if counts(i) {
			excess += i.weight
		}
	}
	for _, i := range g.truth.instances {
		if counts(i) && !isProtected(i) && i.weight <= excess {
			victims, excess = append(victims, i), excess-i.weight
		}
	}
	return victims
}

// String marks an instance's weight with x, protection with !, and any state but InService by name.
func (t truth) String() string {
	var text strings.Builder
	live, _ := t.live()
	fmt.Fprintf(&text, "desired %d (%d..%d), live %d:", t.desired, t.min, t.max, live)
	for _, i := range t.instances {
		text.WriteString(" " + i.id)
		if i.weight > 1 {
			fmt.Fprint(&text, "x", i.weight)
		}
		if i.protected {
			text.WriteString("!")
		}
		if i.state != astypes.LifecycleStateInService {
			fmt.Fprintf(&text, "(%s)", i.state)
		}
	}
	return text.String()
}
