package aws_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/asgprovider/asgprovider/aws"
	"github.com/asgprovider/asgprovider/aws/awstest"
)

const terminate = awstest.TerminateInstanceInAutoScalingGroup

const (
	settleTime = 20 * time.Second
	longestLag = 15 * time.Second
)

// grpcTimeout is what the chart gives each call.
const grpcTimeout = 30 * time.Second

func (w *world) startMany(running int) {
	w.add(awstest.Group{Max: 2 * running, Desired: running})
	w.start(aws.Options{})
	time.Sleep(time.Minute)
}

func TestWaitingDeletesShareTheirCalls(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(210)
		w.cloud.Inject(awstest.Fault{Kind: awstest.Slow, Lag: 200 * time.Millisecond})
		calls := w.cloud.Calls("")
		equal(w, "deletes that succeeded", 200, w.deleteEach(grpcTimeout, w.machines()[:200]...))
		equal(w, "two batches, and a read of two calls before and after", 6, w.cloud.Calls("")-calls)
		w.hasSize(10)
		w.hasNoVictims()
	})
}

func TestAnIncreaseGoesAheadOfWaitingDeletes(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(100)
		w.cloud.RefuseBatches(true)
		w.cloud.Inject(awstest.Fault{Kind: awstest.Slow, Lag: 200 * time.Millisecond})
		var deletes sync.WaitGroup
		deletes.Go(func() {
			equal(w, "deletes that succeeded, one to a call", 100, w.deleteEach(grpcTimeout, w.machines()...))
		})
		time.Sleep(5 * time.Second)
		w.ok(w.within(time.Second, func(ctx context.Context) error { return w.provider.IncreaseSize(ctx, workers, 3) }))
		deletes.Wait()
		w.hasSize(3)
		w.hasNoVictims()
	})
}

func TestNoTerminationEndsAfterItsCallerGaveUp(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(60)
		w.cloud.RefuseBatches(true)
		w.cloud.Inject(awstest.Fault{Action: terminate, Kind: awstest.Slow, Lag: 2 * time.Second})
		began := time.Now()
		w.cloud.Before(terminate, func() { equal(w, "in time", true, time.Since(began) < grpcTimeout) })
		succeeded := w.deleteEach(grpcTimeout, w.machines()...)
		time.Sleep(time.Minute)
		equal(w, "some, and not all, succeeded", true, succeeded > 0 && succeeded < 60)
		equal(w, "terminations", succeeded, len(w.cloud.Terminations()))
	})
}

func TestAnUnclearBatchFailsNoDelete(t *testing.T) {
	for _, timeout := range []time.Duration{grpcTimeout, 5 * time.Second} {
		for _, kind := range []awstest.FaultKind{awstest.Unavailable, awstest.LostReply} {
			for _, reading := range []awstest.RepeatedTermination{awstest.RepeatDecrements, awstest.RepeatIsIgnored} {
				scenario(t, func(w *world) {
					w.startMany(60)
					w.cloud.SetRepeatedTermination(reading)
					w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: longestLag})
					w.cloud.Inject(awstest.Fault{Action: terminate, Kind: kind, Times: 1})
					w.ok(w.within(timeout, func(ctx context.Context) error { return w.provider.DeleteNodes(ctx, workers, w.machines()[:50]) }))
					time.Sleep(time.Minute)
					w.refresh()
					if kind == awstest.Unavailable && timeout < settleTime { // no time to learn that it did not apply
						w.hasSize(60)
					} else {
						w.hasSize(10)
					}
					w.hasNoVictims()
				})
			}
		}
	}
}

func TestAnInstanceThatAWSReclaimedFailsNoDelete(t *testing.T) {
	for name, reclaim := range map[string]func(w *world, take func()){
		"before the call":          func(_ *world, take func()) { take() },
		"and polled":               func(w *world, take func()) { take(); w.refresh(); time.Sleep(10 * time.Minute) },
		"between read and write":   func(w *world, take func()) { w.cloud.Before(terminate, sync.OnceFunc(take)) },
		"before a restart of ours": func(w *world, take func()) { take(); w.start(aws.Options{}) },
	} {
		scenario(t, func(w *world) {
			w.startMany(5)
			ids := w.machines()[:3]
			reclaim(w, func() { w.cloud.Reclaim(instanceID(ids[1]), awstest.SpotInterruption); w.cloud.Settle() })
			equal(w, name, nil, w.delete(ids...))
			w.hasSize(3) // the reclaimed one's replacement stays
			w.hasNoVictims()
		})
	}
}

func TestAnInstanceThatAWSTookLongAgoIsNamedAndTheOthersGo(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(5)
		ids := w.machines()[:3]
		w.cloud.Reclaim(instanceID(ids[1]), awstest.SpotInterruption)
		w.cloud.Settle()
		w.cloud.Inject(awstest.Fault{Action: awstest.DescribeScalingActivities, Kind: awstest.Denied}) // they would tell of it
		w.refresh()
		time.Sleep(2 * time.Hour)
		w.refresh()
		err := w.delete(ids...)
		w.failsFor(err, aws.ErrNotInGroup, ids[1])
		partial, _ := errors.AsType[*aws.PartialDeleteError](err)
		equal(w, "deleted", []string{ids[0], ids[2]}, partial.Deleted)
		w.hasSize(3)
		w.hasNoVictims()
	})
}

func TestARetainedInstanceIsTerminatedAgainWithoutADecrement(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(3)
		w.cloud.RetainInstances(workers, true)
		node := w.machines()[0]
		w.ok(w.delete(node))
		w.cycle()
		equal(w, "presence while it is retained", aws.Present, w.provider.Presence(nodeWith(node)))
		w.ok(w.delete(node))
		w.cycle()
		equal(w, "presence", aws.Gone, w.provider.Presence(nodeWith(node)))
		w.hasSize(2)
		w.hasNoVictims()
	})
}

func TestASoundLaunchThatAWSWillNotTerminateIsRefusedAtOnce(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 1, 2)
		w.cloud.RefuseWhileLaunching(true)
		w.cycle()
		ids, began := w.machines(), time.Now()
		partial, _ := errors.AsType[*aws.PartialDeleteError](w.delete(ids...))
		if partial == nil || time.Since(began) > time.Second {
			w.Fatalf("got %v after %s", partial, time.Since(began))
		}
		equal(w, "deleted and remaining", [][]string{ids[:1], ids[1:]}, [][]string{partial.Deleted, partial.Remaining})
		w.hasSize(1)
		w.hasNoVictims()
	})
}

func TestADecrementThatMeetsAReplacementIsRepaired(t *testing.T) {
	for _, replace := range []func(w *world, id string){
		func(w *world, id string) { w.cloud.Reclaim(id, awstest.FailedHealthCheck); w.cloud.Step() },
		func(w *world, id string) { w.cloud.Replace(id, awstest.ZoneRebalance) },
	} {
		scenario(t, func(w *world) {
			w.startMany(3)
			old := w.machines()[0]
			w.cloud.Before(terminate, sync.OnceFunc(func() { replace(w, instanceID(old)) }))
			w.ok(w.delete(old))
			w.hasSize(3)
			w.hasNoVictims()
		})
	}
}

func TestARefusedTerminationIsNoDecrement(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(3)
		old := w.machines()[0]
		w.cloud.SetRepeatedTermination(awstest.RepeatIsRefused)
		w.cloud.Before(terminate, func() { w.cloud.Reclaim(instanceID(old), awstest.SpotInterruption) })
		w.ok(w.delete(old))
		w.hasSize(3)
		w.ok(w.increase(1))
		w.hasSize(4)
	})
}

func TestDeletesDuringARebalanceSpareTheReplacement(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(4)
		ids := w.machines()
		w.cloud.Replace(instanceID(ids[1]), awstest.CapacityRebalance)
		w.cloud.Before(terminate, w.cloud.Step) // AWS replaces the one that goes without a decrement
		w.ok(w.delete(ids[:3]...))
		w.hasSize(3)
		w.hasNoVictims()
	})
}

func TestUnequalWeightsEndAtTheLiveCapacity(t *testing.T) {
	for _, test := range []struct {
		most, desired int32
		weights       []string
		deletes       [][]int
		want          int
	}{
		{20, 6, []string{"4", "4", "1", "1"}, [][]int{{2}, {0}}, 5},
		{20, 6, []string{"4", "4", "1", "1"}, [][]int{{2, 0}}, 5},
		{6, 6, []string{"4", "4", "1", "1"}, [][]int{{2}, {0}}, 6}, // the maximum leaves no room for a decrement
		{4, 4, []string{"1", "1", "1", "4"}, [][]int{{3}}, 4},
		{7, 4, []string{"1", "1", "1", "4"}, [][]int{{3}}, 3},
	} {
		scenario(t, func(w *world) {
			w.startWeighted(0, test.most, test.desired, test.weights...)
			machines := w.machines()
			for _, positions := range test.deletes {
				var ids []string
				for _, position := range positions {
					ids = append(ids, machines[position])
				}
				w.ok(w.delete(ids...))
			}
			equal(w, "desired", test.want, w.desired())
			w.hasNoVictims()
		})
	}
}

func TestARefusedBatchCostsAHeavyInstanceNoDecrement(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWeighted(0, 20, 1, "4", "4", "4")
		w.cloud.RefuseBatches(true)
		w.ok(w.delete(w.machines()...))
		w.hasSize(0)
	})
}

func TestAnInstanceBackFromTheWarmPoolIsNotLoweredOnto(t *testing.T) {
	for _, steps := range []int{1, 2} { // until it is pending, and until it is in service
		for _, withActivities := range []bool{true, false} {
			scenario(t, func(w *world) {
				w.startMany(2)
				w.cloud.ReuseInstances(workers, true)
				if !withActivities {
					w.cloud.Inject(awstest.Fault{Action: awstest.DescribeScalingActivities, Kind: awstest.Denied})
				}
				w.ok(w.delete(w.machines()[0]))
				w.ok(w.increase(1))
				for range steps {
					w.cloud.Step()
				}
				w.refresh()
				if withActivities || steps == 1 {
					equal(w, "placeholders", 0, len(w.placeholders()))
				}
				w.fails(w.decrease(1), aws.ErrLimit)
				w.hasNoVictims()
			})
		}
	}
}

func TestAnInstanceThatOnlyTheActivitiesShowToBeBackIsNotLoweredOnto(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(2)
		w.cloud.ReuseInstances(workers, true)
		w.ok(w.delete(w.machines()[0]))
		w.ok(w.increase(1))
		time.Sleep(time.Minute)
		w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.StaleRead, Lag: longestLag})
		w.cloud.Settle()
		for range 2 {
			time.Sleep(5 * time.Second)
			w.fails(w.decrease(1), aws.ErrLimit)
		}
		w.hasNoVictims()
	})
}

func TestAPartlyDoneDeleteSaysWhichNodesWent(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(3)
		ids := []string{w.machines()[0], instanceID(w.machines()[1]), w.machines()[2]}
		w.cloud.RefuseBatches(true)
		w.cloud.Before(terminate, func() {
			if len(w.cloud.Terminations()) == 1 { // the call that takes the second
				w.cloud.AllowOnly(awstest.DescribeAutoScalingGroups)
			}
		})
		err := w.delete(ids...)
		partial, _ := errors.AsType[*aws.PartialDeleteError](err)
		_, denied := errors.AsType[*aws.DeniedError](err)
		if partial == nil || !denied {
			w.Fatalf("got %v, want a partial delete that was denied", err)
		}
		equal(w, "deleted and remaining", [][]string{ids[:2], ids[2:]}, [][]string{partial.Deleted, partial.Remaining})
		w.hasSize(1)
	})
}

func TestADeleteWhoseOutcomeStaysUnknownSaysSo(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(3)
		w.cloud.Inject(awstest.Fault{Action: terminate, Kind: awstest.Unavailable})
		w.fails(w.delete(w.machines()[0]), aws.ErrUnconfirmed)
		w.ok(w.increase(1))
		w.hasSize(4)
	})
}

func TestAnInstanceIsListedAsItsNodeSpellsIt(t *testing.T) {
	for _, prefix := range []string{"aws://us-east-1a/", "aws:///", "aws:////", "aws:///use1-az1/"} {
		scenario(t, func(w *world) {
			w.startMany(2)
			ours := w.machines()
			spelt := prefix + instanceID(ours[0])
			for _, id := range []string{spelt, ours[0], ours[1]} { // the second is the autoscaler's stand-in for an unregistered node
				w.provider.ObserveNode(nodeWith(id))
				_, found := w.provider.GroupForNode(id)
				equal(w, id+" has a group", true, found)
			}
			w.refresh()
			equal(w, "listed", []string{spelt, ours[1]}, w.machines())
			w.ok(w.delete(spelt))
			w.hasSize(1)
		})
	}
}

func TestADetachedInstanceIsNotTakenForDeleted(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(2)
		detached := w.machines()[0]
		w.change(func(g *astypes.AutoScalingGroup) { g.Instances[0].LifecycleState = astypes.LifecycleStateDetaching })
		w.refresh()
		w.cloud.Settle()
		w.fails(w.delete(detached), aws.ErrNotInGroup)
		equal(w, "presence", aws.PresenceUnknown, w.provider.Presence(nodeWith(detached)))
	})
}

func TestAnEndpointWithoutBatchesIsAskedForFew(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(400)
		w.cloud.RefuseBatches(true)
		equal(w, "deletes that succeeded", 400, w.deleteEach(5*time.Second, w.machines()...))
		equal(w, "calls", 402, w.cloud.Calls(terminate))
	})
}

func TestAnOldReadDoesNotSayThatARetainedInstanceIsDeleted(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(3)
		w.cloud.RetainInstances(workers, true)
		node := w.machines()[0]
		w.ok(w.delete(node))
		w.cloud.Step()
		time.Sleep(2 * time.Minute)
		w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.Throttled})
		if w.delete(node) == nil {
			w.Error("it is said to be deleted, and runs on")
		}
	})
}

func TestTheSizeDoesNotChaseWhatAWSLaunchesDuringADelete(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWeighted(0, 99, 7, "4", "4")
		w.cloud.RefuseBatches(true)
		w.cloud.Before(terminate, sync.OnceFunc(func() { w.cloud.SetDesired(workers, 9); w.cloud.Settle(); w.cloud.SetDesired(workers, 8) }))
		w.ok(w.delete(w.machines()...))
		equal(w, "sizes written", 1, w.cloud.Calls(awstest.SetDesiredCapacity))
	})
}

func TestAForcedDeleteAtTheMinimumTakesItsDecrementFirst(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(1, 2, 2)
		var sizes []int
		w.cloud.Before(terminate, func() { sizes = append(sizes, w.desired()) })
		w.ok(w.provider.ForceDeleteNodes(w.Context(), workers, w.machines()))
		equal(w, "the size before each call", []int{2, 1}, sizes)
	})
}

func TestAnInstanceThatHasGoneToStandbyStopsTheWholeDelete(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 3, 5)
		nodes, placeholders := w.machines(), w.placeholders()
		w.change(func(g *astypes.AutoScalingGroup) { g.Instances[0].LifecycleState = astypes.LifecycleStateStandby })
		w.failsFor(w.delete(nodes...), aws.ErrNotInGroup, nodes[0])
		w.failsFor(w.delete(append(placeholders, nodes[0])...), aws.ErrNotInGroup, nodes[0])
		w.hasWritten(0)
	})
}

func TestADecreaseLeavesADeleteThatHasBegunItsRoomAboveTheMinimum(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(4, 5, 8)
		w.cloud.DenyBatches(true)
		w.cloud.Before(awstest.TerminateInstanceInAutoScalingGroup, func() { time.Sleep(time.Second) })
		deleted := make(chan error, 1)
		go func() { deleted <- w.delete(w.machines()[:2]...) }()
		time.Sleep(1500 * time.Millisecond) // the batch is denied, and the first instance is on its way
		w.fails(w.decrease(3), aws.ErrLimit)
		w.ok(<-deleted)
		w.hasSize(6)
	})
}

// sendToWarmPoolAndGrow returns one of three machines, which AWS's next step brings back.
func (w *world) sendToWarmPoolAndGrow() (machine string) {
	w.startMany(3)
	w.cloud.ReuseInstances(workers, true)
	machine = w.machines()[0]
	w.ok(w.delete(machine))
	w.ok(w.increase(1))
	return machine
}

func TestADeleteThatIsRepeatedCountsOnceThoughTheWarmPoolHasBroughtItBack(t *testing.T) {
	scenario(t, func(w *world) {
		machine := w.sendToWarmPoolAndGrow()
		w.cloud.Step()
		time.Sleep(time.Second)
		w.ok(w.delete(machine))
		equal(w, "desired capacity", 3, w.desired())
		time.Sleep(time.Minute)
	})
}

func TestADeleteThatIsRepeatedCountsOnceThoughAWSFirstRefusesTheNewLaunch(t *testing.T) {
	scenario(t, func(w *world) {
		machine := w.sendToWarmPoolAndGrow()
		w.cloud.RefuseWhileLaunching(true)
		w.cloud.Step()
		time.AfterFunc(300*time.Millisecond, w.cloud.Step) // after the second refusal
		w.ok(w.delete(machine))
		equal(w, "desired capacity", 3, w.desired())
		time.Sleep(time.Minute)
	})
}

func TestALaterDeleteOfAnInstanceBackFromTheWarmPoolHasItsDecrement(t *testing.T) {
	scenario(t, func(w *world) {
		machine := w.sendToWarmPoolAndGrow()
		time.Sleep(15 * time.Second)
		w.cloud.Step()
		w.refresh()
		time.Sleep(10 * time.Second)
		w.ok(w.delete(machine))
		equal(w, "desired capacity", 2, w.desired())
		time.Sleep(time.Minute)
	})
}
