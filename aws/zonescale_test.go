package aws_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/smithy-go"

	"github.com/asgprovider/asgprovider/aws"
	"github.com/asgprovider/asgprovider/aws/awstest"
	"github.com/asgprovider/asgprovider/discovery"
)

const zoneA, zoneB, zoneC = workers + ":us-east-1a", workers + ":us-east-1b", workers + ":us-east-1c"

var launchReadings = func() (all []awstest.LaunchReading) {
	for _, desired := range []awstest.LaunchEffect{awstest.AddsLaunched, awstest.AddsRequested, awstest.AddsNothing} {
		for _, maximum := range []awstest.LaunchAtMaximum{awstest.MaximumRefuses, awstest.MaximumClips, awstest.MaximumIsExceeded} {
			all = append(all, awstest.LaunchReading{Desired: desired, Maximum: maximum})
		}
	}
	return all
}()

func suspendRebalancing(g *astypes.AutoScalingGroup) {
	g.SuspendedProcesses = []astypes.SuspendedProcess{{ProcessName: new("AZRebalance")}}
}

func (w *world) startSplit(least, running, most int) {
	w.add(awstest.Group{Min: least, Max: most, Desired: running, Zones: threeZones})
	w.change(suspendRebalancing)
	time.Sleep(time.Minute)
	w.start(aws.Options{SplitZones: true})
}

func (w *world) nodeGroups() (shown []string) {
	for _, group := range w.provider.Groups() {
		shown = append(shown, group.String()[len(workers):])
	}
	return shown
}

// hasTargets checks the zones' targets, and AWS's desired capacity.
func (w *world) hasTargets(desired int, want ...int) {
	w.Helper()
	got := []int{w.desired()}
	for _, group := range w.provider.Groups() {
		got = append(got, group.TargetSize)
	}
	equal(w, "desired capacity, and the zones' targets", append([]int{desired}, want...), got)
}

func (w *world) zone(name string) aws.Group {
	w.Helper()
	group, err := w.provider.Group(name)
	w.ok(err)
	return group
}

func (w *world) grow(name string, nodes int) error {
	return w.provider.IncreaseSize(w.Context(), name, nodes)
}

func underEachReading(t *testing.T, test func(w *world)) {
	for _, reading := range launchReadings {
		for _, lag := range []time.Duration{0, longestLag} {
			t.Run(fmt.Sprint(reading, lag), func(t *testing.T) {
				scenario(t, func(w *world) {
					w.cloud.SetLaunchReading(reading)
					if lag > 0 {
						w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: lag})
					}
					test(w)
					w.hasNoVictims()
				})
			})
		}
	}
}

func TestZonesShareTheMinimumAndEachHaveTheHeadroom(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSplit(4, 7, 10)
		equal(w, "groups", []string{":us-east-1a (size 3, limits 2..6)", ":us-east-1b (size 2, limits 1..5)", ":us-east-1c (size 2, limits 1..5)"}, w.nodeGroups())
		inB := providerIDs(w.zone(zoneB), false)
		group, _ := w.provider.GroupForNode(inB[0])
		equal(w, "a node's group", zoneB, group.Name)
		w.fails(w.provider.DeleteNodes(w.Context(), zoneA, inB), aws.ErrNotInGroup)
		w.ok(w.provider.DeleteNodes(w.Context(), zoneB, inB))
		equal(w, "groups", []string{":us-east-1a (size 3, limits 2..8)", ":us-east-1b (size 0, limits 0..5)", ":us-east-1c (size 2, limits 2..7)"}, w.nodeGroups())
		w.ok(w.grow(zoneB, 4))
		w.fails(w.grow(zoneC, 2), aws.ErrMaximum)
		w.fails(w.grow(workers+":us-east-1z", 1), aws.ErrGroupNotFound)
	})
}

func TestAnIncreaseLaunchesInItsZone(t *testing.T) {
	underEachReading(t, func(w *world) {
		w.startSplit(0, 3, 200)
		w.ok(w.grow(zoneC, 2))
		w.hasTargets(5, 1, 1, 3)
		equal(w, "machines, listed at once", 3, len(providerIDs(w.zone(zoneC), false)))
		w.ok(w.provider.EnsureAtLeast(w.Context(), zoneA, 120)) // more than one call takes
		w.cloud.Settle()
		w.refresh()
		w.hasTargets(124, 120, 1, 3)
	})
}

func TestAShortfallFailsInItsZoneAloneAndIsDeletedWithoutAWS(t *testing.T) {
	underEachReading(t, func(w *world) {
		w.startSplit(3, 3, 10)
		w.cloud.FailZoneAfter(workers, threeZones[1], 1, awstest.NoCapacity)
		w.ok(w.grow(zoneB, 3))
		w.ok(w.grow(zoneC, 1))
		w.hasTargets(5, 1, 4, 2)
		equal(w, "failures", []string{"InsufficientCapacity", "InsufficientCapacity"}, w.failureCodes())
		equal(w, "another zone's failure", nil, w.zone(zoneC).Failure)
		failed, calls := providerIDs(w.zone(zoneB), true), w.cloud.Calls("")
		group, _ := w.provider.GroupForNode(failed[0])
		w.ok(w.provider.DeleteNodes(w.Context(), group.Name, failed[:1]))
		w.ok(w.provider.DecreaseTargetSize(w.Context(), zoneB, -1))
		equal(w, "calls", calls, w.cloud.Calls(""))
		w.hasTargets(5, 1, 2, 2)
	})
}

func TestALostLaunchIsRepeatedWithItsToken(t *testing.T) {
	for _, kind := range []awstest.FaultKind{awstest.LostReply, awstest.Unavailable, awstest.Throttled} {
		underEachReading(t, func(w *world) {
			w.startSplit(0, 3, 10)
			w.cloud.Inject(awstest.Fault{Action: awstest.LaunchInstances, Kind: kind, Times: 2})
			w.ok(w.grow(zoneA, 2))
			w.hasTargets(5, 3, 1, 1)
			group, _ := w.cloud.Group(workers)
			equal(w, "instances", 5, len(group.Instances))
		})
	}
}

func TestARestartDoesNotReplayThatAZoneWasSoldOut(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSplit(0, 3, 10)
		w.cloud.FailZone(workers, threeZones[0], awstest.NoCapacity)
		w.ok(w.grow(zoneA, 2))
		w.cloud.FailZone(workers, threeZones[0], "")
		w.start(aws.Options{SplitZones: true})
		w.ok(w.grow(zoneA, 2))
		w.hasTargets(5, 3, 1, 1)
	})
}

func TestEachAttemptFromTheSameStateLaunchesAnew(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSplit(0, 0, 10)
		for _, restart := range []bool{false, false, true} {
			if restart {
				w.start(aws.Options{SplitZones: true})
			}
			w.ok(w.grow(zoneA, 1))
			w.cloud.Settle()
			w.refresh()
			equal(w, "states", []aws.InstanceState{aws.Running}, w.states())
			w.ok(w.provider.DeleteNodes(w.Context(), zoneA, w.machines()))
			w.cloud.Settle()
		}
	})
}

func TestALaunchGetsItsRoomThoughItsCallerAndTheReadsAreGone(t *testing.T) {
	underEachReading(t, func(w *world) {
		w.startSplit(0, 3, 10)
		w.cloud.Inject(awstest.Fault{Action: awstest.LaunchInstances, Kind: awstest.LostReply, Times: 3})
		w.cloud.Before(awstest.LaunchInstances, sync.OnceFunc(func() {
			w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.Unavailable})
		}))
		w.fails(w.within(time.Second, func(ctx context.Context) error { return w.provider.IncreaseSize(ctx, zoneA, 2) }), aws.ErrUnconfirmed)
		time.Sleep(time.Minute)
		w.hasTargets(5, 3, 1, 1)
	})
}

func TestALaunchPastALoweredMaximumCostsNoOlderNode(t *testing.T) {
	for _, reading := range launchReadings {
		scenario(t, func(w *world) {
			w.cloud.SetLaunchReading(reading)
			w.startSplit(0, 3, 10)
			older := w.machines()
			w.cloud.Before(awstest.LaunchInstances, func() { w.cloud.SetLimits(workers, 0, 4) })
			if err := w.grow(zoneA, 3); reading.Maximum == awstest.MaximumRefuses {
				w.fails(err, aws.ErrMaximum)
			} else {
				w.ok(err)
				w.hasTargets(4, 4, 1, 1)
				equal(w, "failed placeholders", 2, len(w.failureCodes()))
			}
			w.hasNoVictims()
			w.refresh()
			equal(w, "the older nodes", older, w.machines()[:3])
		})
	}
}

func TestCapacityThatOthersAskForAndReplacementsCountOnce(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSplit(0, 2, 10)
		w.cloud.SetDesired(workers, 3)
		w.refresh()
		w.hasTargets(3, 1, 1, 1)
		w.cloud.FailZone(workers, threeZones[2], awstest.NoCapacity)
		w.cloud.Settle()
		w.refresh()
		w.hasTargets(3, 2, 1, 0)
		w.cloud.Replace(w.zone(zoneB).Instances[0].ID, awstest.CapacityRebalance)
		w.cloud.Step()
		w.refresh()
		total := 0
		for _, group := range w.provider.Groups() {
			total += group.TargetSize
		}
		equal(w, "machines, and the sum of the targets", []int{4, 3}, []int{len(w.machines()), total})
	})
}

func TestAGroupThatCannotBeSplitStaysWholeAndSaysWhy(t *testing.T) {
	for code, change := range map[aws.BlockCode]func(*astypes.AutoScalingGroup){
		discovery.BlockRebalancing:         func(g *astypes.AutoScalingGroup) { g.SuspendedProcesses = nil },
		discovery.BlockWarmPool:            func(g *astypes.AutoScalingGroup) { g.WarmPoolConfiguration = &astypes.WarmPoolConfiguration{} },
		discovery.BlockLaunchConfiguration: func(g *astypes.AutoScalingGroup) { g.LaunchTemplate, g.LaunchConfigurationName = nil, new("old") },
		discovery.BlockMixedMarkets: func(g *astypes.AutoScalingGroup) {
			useOverrides()(g)
			g.MixedInstancesPolicy.InstancesDistribution = &astypes.InstancesDistribution{OnDemandBaseCapacity: new(int32(1)), OnDemandPercentageAboveBaseCapacity: new(int32(0))}
		},
	} {
		scenario(t, func(w *world) {
			w.startSplit(0, 1, 10)
			w.change(change)
			w.ok(w.grow(zoneC, 1)) // it has a node, so it keeps its ids
			w.hasTargets(2, 1, 0, 1)
			equal(w, "launches", 0, w.cloud.Calls(awstest.LaunchInstances))

			w.start(aws.Options{SplitZones: true})
			w.refresh()
			w.hasTargets(2, 2)
			equal(w, "code", code, w.group().ZoneBlock.Code)
			equal(w, "log lines", []int{1, 1}, []int{w.logged("AWS picks the zone"), w.logged("stays whole")})
		})
	}
}

func TestADeniedLaunchGoesTheOrdinaryWayForAWhile(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSplit(0, 0, 10)
		allow := w.cloud.Inject(awstest.Fault{Action: awstest.LaunchInstances, Kind: awstest.Denied})
		w.ok(w.grow(zoneC, 1))
		w.ok(w.grow(zoneB, 1))
		w.hasTargets(2, 0, 1, 1)
		equal(w, "code", aws.BlockLaunchDenied, w.zone(zoneC).ZoneBlock.Code)
		equal(w, "launches and log lines", []int{1, 1}, []int{w.cloud.Calls(awstest.LaunchInstances), w.logged("level=ERROR")})
		allow()
		time.Sleep(11 * time.Minute)
		w.ok(w.grow(zoneC, 1))
		equal(w, "machines", 1, len(providerIDs(w.zone(zoneC), false)))
	})
}

// The autoscaler orders for a pod that is bound to a zone until a node is there or the zone fails.
func TestOrdinaryIncreasesReachTheirZoneOrFailIt(t *testing.T) {
	for name, test := range map[string]struct {
		prepare func(w *world)
		fails   bool
	}{
		"the zones are even": {func(*world) {}, false},
		"it is the fullest":  {func(w *world) { w.ok(w.grow(zoneC, 6)) }, true},
		"it is sold out":     {func(w *world) { w.cloud.FailZone(workers, threeZones[2], awstest.NoCapacity) }, true},
	} {
		scenario(t, func(w *world) {
			w.startSplit(0, 0, 20)
			test.prepare(w)
			w.cloud.Inject(awstest.Fault{Action: awstest.LaunchInstances, Kind: awstest.Denied})
			before, orders := len(w.zone(zoneC).Instances), 0
			for ; len(w.zone(zoneC).Instances) == before; orders++ {
				w.ok(w.grow(zoneC, 1))
				w.cloud.Settle()
				w.cycle()
			}
			equal(w, name+": orders", len(threeZones), orders)
			equal(w, name+": the zone has failed", test.fails, w.zone(zoneC).Failure != nil)
		})
	}
}

func TestAZonesIncreaseShowsThereDuringAReplacementElsewhere(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSplit(0, 3, 20)
		w.cloud.Replace(w.zone(zoneA).Instances[0].ID, awstest.InstanceRefresh)
		w.cloud.Settle()
		w.ok(w.grow(zoneC, 1))
		for range 6 {
			w.hasTargets(4, 1, 1, 2)
			w.cycle()
		}
	})
}

func TestIDsHoldThroughAZonalShift(t *testing.T) {
	shift := func(g *astypes.AutoScalingGroup) {
		g.AvailabilityZones = slices.Clone(threeZones[:2])
		suspendRebalancing(g)
	}
	scenario(t, func(w *world) {
		w.startSplit(0, 3, 10)
		w.change(shift)
		w.refresh()
		equal(w, "the dropped zone", ":us-east-1c (size 1, limits 0..1)", w.nodeGroups()[2])
		w.fails(w.grow(zoneC, 1), aws.ErrMaximum)
		w.start(aws.Options{SplitZones: true})
		equal(w, "groups after a restart", 3, len(w.nodeGroups()))
		w.change(func(g *astypes.AutoScalingGroup) { g.AvailabilityZones, g.SuspendedProcesses = threeZones, nil })
		w.refresh()
		equal(w, "groups once AZRebalance is back", 3, len(w.nodeGroups()))
	})
	scenario(t, func(w *world) {
		w.add(awstest.Group{Max: 10, Desired: 3, Zones: threeZones})
		w.start(aws.Options{SplitZones: true})
		w.change(shift)
		w.refresh()
		equal(w, "a whole group that only the shift makes eligible", aws.BlockZoneDropped, w.group().ZoneBlock.Code)
		w.hasTargets(3, 3)
	})
}

func TestAZoneThatAWSHasShiftedAwayFromIsNotOfferedForAWhile(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSplit(0, 3, 10)
		w.cloud.ShiftAwayFrom(workers, threeZones[2])
		w.ok(w.grow(zoneC, 1)) // the group does not show a shift, and the refusal does
		w.ok(w.provider.DeleteNodes(w.Context(), zoneC, providerIDs(w.zone(zoneC), true)))
		equal(w, "groups", []string{":us-east-1a (size 1, limits 0..8)", ":us-east-1b (size 1, limits 0..8)", ":us-east-1c (size 1, limits 0..1)"}, w.nodeGroups())
		w.fails(w.grow(zoneC, 1), aws.ErrMaximum)
		w.ok(w.grow(zoneA, 1))
		equal(w, "launches", 2, w.cloud.Calls(awstest.LaunchInstances))

		w.cloud.ShiftAwayFrom(workers, "")
		w.cycleFor(11 * time.Minute)
		w.ok(w.grow(zoneC, 1))
		w.hasTargets(5, 2, 1, 2)
	})
}

func TestALaunchPastAMaximumThatReadsHideCostsNoOlderNode(t *testing.T) {
	scenario(t, func(w *world) {
		w.cloud.SetLaunchReading(awstest.LaunchReading{Maximum: awstest.MaximumIsExceeded})
		w.startSplit(0, 3, 10)
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: longestLag})
		w.cloud.SetLimits(workers, 0, 4)
		w.ok(w.grow(zoneA, 3))
		w.hasTargets(4, 4, 1, 1)
		w.hasNoVictims()
	})
}

// refusesSizes refuses the first few sizes that it is sent, and not for the group's limits.
type refusesSizes struct {
	*awstest.Cloud
	refusals int
}

func (r *refusesSizes) SetDesiredCapacity(ctx context.Context, in *autoscaling.SetDesiredCapacityInput, options ...func(*autoscaling.Options)) (*autoscaling.SetDesiredCapacityOutput, error) {
	if r.refusals--; r.refusals >= 0 {
		return nil, &smithy.GenericAPIError{Code: "ExpiredToken"}
	}
	return r.Cloud.SetDesiredCapacity(ctx, in, options...)
}

func TestRefusedSizesAfterALaunchCostNoOlderNode(t *testing.T) {
	for refusals := range 6 {
		scenario(t, func(w *world) {
			w.cloud.SetLaunchReading(awstest.LaunchReading{Desired: awstest.AddsNothing})
			w.startSplit(0, 3, 10)
			w.startWith(aws.ClientsFrom(&refusesSizes{w.cloud, refusals}), aws.Options{SplitZones: true})
			w.ok(w.grow(zoneA, 2))
			time.Sleep(time.Minute)
			w.hasNoVictims()
		})
	}
}

func TestAnUnclearLaunchDoesNotTakeAnEarlierSurplusForItsOwn(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSplit(0, 3, 10)
		w.cloud.Replace(w.group().Instances[0].ID, awstest.InstanceRefresh)
		w.cloud.Inject(awstest.Fault{Action: awstest.LaunchInstances, Kind: awstest.Unavailable, Times: 1})
		w.ok(w.grow(zoneC, 1))
		equal(w, "desired", 4, w.desired())
	})
}

func TestUnequalWeightsNearTheMaximumGrowTheOrdinaryWay(t *testing.T) {
	for most, launches := range map[int]int{6: 0, 20: 1} {
		scenario(t, func(w *world) {
			w.add(awstest.Group{Max: most, Desired: 5, Zones: threeZones, InstanceTypes: []string{"m5.large", "m5.2xlarge"}, Weights: []int{1, 4}})
			w.change(suspendRebalancing)
			w.start(aws.Options{SplitZones: true})
			w.ok(w.grow(zoneC, 1))
			equal(w, "launches", launches, w.cloud.Calls(awstest.LaunchInstances))
			equal(w, "it grew", true, w.desired() > 5)
		})
	}
}

func TestAFailedLaunchDuringARebalanceLeavesTheSize(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSplit(0, 1, 10)
		w.cloud.Replace(w.group().Instances[0].ID, awstest.CapacityRebalance)
		w.cloud.FailZone(workers, threeZones[2], awstest.NoCapacity)
		w.ok(w.grow(zoneC, 1))
		equal(w, "desired", 1, w.desired())
	})
}

func TestASlowCorrectionOfALaunchIsNotUndoneByAStaleRead(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSplit(0, 3, 20)
		time.Sleep(time.Minute)
		w.cloud.SetLaunchReading(awstest.LaunchReading{Desired: awstest.AddsNothing})
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: 2 * time.Second})
		w.cloud.Inject(awstest.Fault{Action: awstest.SetDesiredCapacity, Kind: awstest.Slow, TakesEffect: true, Lag: 25 * time.Second, Times: 1})
		w.ok(w.grow(zoneA, 3))
		w.ok(w.grow(zoneB, 1))
		equal(w, "desired capacity", 7, w.desired())
		time.Sleep(time.Minute)
	})
}

func TestALaunchBesideProtectedInstancesAboveTheSizeIsNotTrimmed(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSplit(0, 1, 10)
		w.change(func(g *astypes.AutoScalingGroup) {
			g.DesiredCapacity, g.Instances[0].ProtectedFromScaleIn = new(int32(0)), new(true)
		})
		w.cloud.Before("", w.cloud.Step)
		w.ok(w.grow(zoneB, 1))
		w.hasTargets(2, 1, 1, 0)
		w.hasNoVictims()
	})
}

func TestAReplacementIsNotTakenForALaunchThatFailedTwice(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSplit(0, 3, 10)
		w.cloud.Inject(awstest.Fault{Action: awstest.LaunchInstances, Kind: awstest.Unavailable, Times: 2})
		time.AfterFunc(100*time.Millisecond, func() { w.cloud.Replace(w.group().Instances[0].ID, awstest.InstanceRefresh) })
		w.ok(w.grow(zoneC, 1))
		equal(w, "desired", 4, w.desired())
		time.Sleep(time.Minute)
	})
}

func TestUnequalWeightsGrowTheOrdinaryWayWhileAWSIsLaunching(t *testing.T) {
	scenario(t, func(w *world) {
		w.add(awstest.Group{Max: 20, Desired: 5, Zones: threeZones, InstanceTypes: []string{"m5.large", "m5.2xlarge"}, Weights: []int{1, 4}})
		w.change(suspendRebalancing)
		w.cloud.SetDesired(workers, 7)
		w.start(aws.Options{SplitZones: true})
		w.ok(w.grow(zoneC, 1))
		equal(w, "desired capacity and launches", []int{8, 0}, []int{w.desired(), w.cloud.Calls(awstest.LaunchInstances)})
	})
}

func TestUnequalWeightsGrowTheOrdinaryWayWhileALightInstanceIsReplaced(t *testing.T) {
	scenario(t, func(w *world) {
		w.add(awstest.Group{Max: 20, Desired: 1, Zones: threeZones, InstanceTypes: []string{"m5.large"}, Weights: []int{1}})
		w.change(suspendRebalancing)
		w.start(aws.Options{SplitZones: true})
		w.cloud.Replace(w.group().Instances[0].ID, awstest.InstanceRefresh)
		w.change(useOverrides(weighted("m5.large", "1"), weighted("m5.2xlarge", "4")))
		w.ok(w.grow(zoneC, 1))
		equal(w, "desired capacity and launches", []int{3, 0}, []int{w.desired(), w.cloud.Calls(awstest.LaunchInstances)})
	})
}

// startOvershot runs two instances that weigh 4 each, for a size of 7.
func (w *world) startOvershot() {
	w.add(awstest.Group{Max: 24, Desired: 7, Zones: threeZones, InstanceTypes: []string{"m5.2xlarge"}, Weights: []int{4}})
	w.change(suspendRebalancing)
	w.change(useOverrides(weighted("m5.large", "1"), weighted("m5.2xlarge", "4")))
	w.start(aws.Options{SplitZones: true})
	time.Sleep(time.Minute)
}

func TestALaunchThatHasCoveredAnOvershootMakesRoomForOneMore(t *testing.T) {
	scenario(t, func(w *world) {
		w.startOvershot()
		w.cloud.Before(awstest.LaunchInstances, sync.OnceFunc(func() { w.cloud.Replace(w.group().Instances[0].ID, awstest.InstanceRefresh) }))
		w.ok(w.grow(zoneC, 1))
		time.Sleep(time.Minute)
		w.refresh()
		equal(w, "machines, and the target that holds them", []int{4, 4}, []int{len(w.machines()), w.group().TargetSize})
		sizes := w.cloud.SizeHistory(workers)
		equal(w, "the last to set the size", awstest.SetDesiredCapacity, sizes[len(sizes)-1].SetBy)
	})
}

func TestALaunchThatFailsAfterCoveringAnOvershootAdmitsTheWrite(t *testing.T) {
	scenario(t, func(w *world) {
		w.startOvershot()
		w.cloud.Before(awstest.LaunchInstances, func() { w.cloud.SetLimits(workers, 0, 8) })
		err := w.grow(zoneC, 1)
		w.fails(err, aws.ErrLimit)
		w.fails(err, aws.ErrUnconfirmed)
		equal(w, "desired capacity", 8, w.desired())
	})
}

func TestAZoneGrowsByMoreThanOneCallTakes(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSplit(0, 0, 300)
		w.ok(w.grow(zoneB, 250))
		w.hasTargets(250, 0, 250, 0)
	})
}

func TestAnotherWritersSizeBetweenThoseOfALaunchWins(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSplit(0, 3, 10)
		w.ok(w.grow(zoneA, 3))
		w.cloud.SetDesired(workers, 5)
		w.refresh()
		equal(w, "target", 5, w.group().TargetSize)
	})
}

func TestALaunchOfUnequalWeightsThatWasReadBackMakesNoRoomForALaterReplacement(t *testing.T) {
	scenario(t, func(w *world) {
		w.startOvershot()
		w.ok(w.grow(zoneC, 1))
		written := w.desired()
		time.Sleep(2 * time.Second)
		w.cloud.Replace(w.group().Instances[0].ID, awstest.InstanceRefresh)
		time.Sleep(time.Minute)
		equal(w, "desired capacity", written, w.desired())
	})
}
