package aws_test

import (
	"context"
	"errors"
	"math"
	"sync"
	"testing"
	"time"

	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/asgprovider/asgprovider/aws"
	"github.com/asgprovider/asgprovider/aws/awstest"
	"github.com/asgprovider/asgprovider/discovery"
)

func TestIncreaseStartsFromTheLiveSize(t *testing.T) {
	for live, want := range map[int]int{8: 9, 1: 2} {
		scenario(t, func(w *world) {
			w.startWorkers(0, 3, 3)
			w.cloud.SetDesired(workers, live)
			w.cloud.Settle()
			w.ok(w.increase(1))
			w.hasSize(want)
		})
	}
}

func TestRequestsThatBreakALimitChangeNothing(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(2, 3, 3)
		w.fails(w.delete(w.machines()[:2]...), aws.ErrMinimum)
		w.fails(w.delete("aws:///us-east-1a/i-0123"), aws.ErrNotInGroup)
		w.fails(w.delete("aws:///us-east-1a/i-placeholder-other-1"), aws.ErrNotInGroup)
		w.fails(w.increase(18), aws.ErrMaximum)
		equal(w, "a maximum taken for a minimum", false, errors.Is(w.increase(18), aws.ErrMinimum))
		w.fails(w.increase(math.MaxInt), aws.ErrLimit)
		w.fails(w.increase(0), aws.ErrInvalid)
		w.fails(w.decrease(-1), aws.ErrInvalid)
		w.fails(w.provider.IncreaseSize(w.Context(), "absent", 1), aws.ErrGroupNotFound)
		w.cloud.SetLimits(workers, 2, 3) // and no refresh
		w.fails(w.increase(1), aws.ErrLimit)
		w.hasWritten(0)
	})
}

func TestNodesFlagBoundsWrites(t *testing.T) {
	scenario(t, func(w *world) {
		w.add(awstest.Group{Max: 20, Desired: 2})
		w.start(aws.Options{Selector: discovery.Selector{Named: []discovery.Named{named(workers, 2, 3)}}})
		w.fails(w.increase(2), aws.ErrLimit)
		w.fails(w.delete(w.machines()[0]), aws.ErrLimit)
		w.ok(w.provider.ForceDeleteNodes(w.Context(), workers, w.machines()[:1]))
		w.hasSize(1)
	})
}

func TestDecreaseGivesUpOnlyWhatNeverCame(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 2, 4)
		w.fails(w.decrease(3), aws.ErrLimit)
		w.ok(w.decrease(2))
		w.hasSize(2)
		w.fails(w.decrease(1), aws.ErrLimit)
		w.hasNoVictims()
	})
}

func TestDeletingAPlaceholderLowersByOneOnce(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 6, 10)
		one := w.placeholders()[0]
		w.ok(w.delete(one, one))
		w.refresh()
		w.ok(w.delete(one))
		w.start(aws.Options{})
		w.ok(w.delete(one))
		w.hasSize(9)
	})
}

func TestAnOldSpotRequestPinsNoPlaceholder(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 2, 4)
		w.cloud.AddSpotRequest(workers, 3*time.Hour)
		w.ok(w.delete(w.placeholders()...))
		w.hasSize(2)
	})
}

func TestPlaceholdersThatLaunchedAreNamedAndTheOthersGo(t *testing.T) {
	for _, polled := range []bool{false, true} {
		scenario(t, func(w *world) {
			w.startWorkers(0, 2, 5)
			placeholders := w.placeholders()
			if w.launchTwo(); polled {
				w.refresh()
			}
			w.failsFor(w.delete(placeholders...), aws.ErrLaunched, placeholders[:2]...)
			w.hasSize(4)
			w.hasNoVictims()
		})
	}
}

func TestAPlaceholderWhoseLaunchHasBegunIsNotSaidToBeDeleted(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 2, 3)
		w.cloud.AddSpotRequest(workers, time.Second)
		w.failsFor(w.delete(w.placeholders()...), aws.ErrLaunched, w.placeholders()...)
		w.hasSize(3)
	})
}

func TestPlaceholdersGoDownToTheMinimumOnly(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(3, 1, 5)
		w.ok(w.delete(w.placeholders()...))
		w.hasSize(3)
		w.fails(w.delete(w.placeholders()...), aws.ErrLimit)
		w.hasWritten(1)
	})
}

func TestDeletingNodesAndPlaceholdersTogether(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 2, 5)
		w.ok(w.delete(w.machines()[0], w.placeholders()[0], w.placeholders()[1]))
		w.hasSize(2)
		w.hasNoVictims()
	})
}

// launchTwo adds two running instances behind the provider's back.
func (w *world) launchTwo() {
	w.change(func(g *astypes.AutoScalingGroup) {
		for _, id := range []string{"i-new1", "i-new2"} {
			instance := g.Instances[0]
			instance.InstanceId, instance.ProtectedFromScaleIn = &id, g.NewInstancesProtectedFromScaleIn
			g.Instances = append(g.Instances, instance)
		}
	})
}

func TestALaunchBetweenReadAndWriteIsRepaired(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 6, 10)
		w.cloud.Before(awstest.SetDesiredCapacity, sync.OnceFunc(w.launchTwo))
		w.fails(w.delete(w.placeholders()...), aws.ErrLaunched)
		w.hasSize(8)
		w.hasNoVictims()
		equal(w, "warnings", 1, w.logged("raised again"))
	})
}

func TestALaunchThatSlippedInIsToldOnceWhateverBecomesOfItsRepair(t *testing.T) {
	for _, kind := range []awstest.FaultKind{awstest.LostReply, awstest.Unavailable, awstest.Throttled} {
		scenario(t, func(w *world) {
			w.startWorkers(0, 6, 10)
			placeholders := w.placeholders()
			w.cloud.Before(awstest.SetDesiredCapacity, sync.OnceFunc(func() {
				w.launchTwo()
				w.cloud.Before(awstest.DescribeAutoScalingGroups, sync.OnceFunc(func() {
					w.cloud.Inject(awstest.Fault{Action: awstest.SetDesiredCapacity, Kind: kind, Times: 1})
				}))
			}))
			w.failsFor(w.delete(placeholders...), aws.ErrLaunched, placeholders[:2]...)
			time.Sleep(time.Minute)
			w.hasSize(8)
			w.hasNoVictims()
		})
	}
}

func TestARepairLeavesAnotherWritersLoweringAlone(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(6)
		w.cloud.Before(terminate, func() {
			w.cloud.Before(awstest.DescribeAutoScalingGroups, sync.OnceFunc(func() { w.cloud.SetDesired(workers, 2) }))
		})
		w.ok(w.delete(w.machines()[0]))
		time.Sleep(time.Minute)
		w.hasSize(2)
	})
}

func TestARepairCountsAKnownInstanceAtItsOwnWeight(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWeighted(0, 20, 1, "1")
		time.Sleep(time.Minute)
		w.ok(w.increase(6))
		time.Sleep(5 * time.Second)
		w.launchTwo()
		w.cloud.Before(awstest.SetDesiredCapacity, sync.OnceFunc(func() {
			w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: 2 * time.Second}) // from before the two
		}))
		w.ok(w.decrease(4))
		time.Sleep(time.Minute)
		w.hasSize(3)
	})
}

func TestARepairNeverLowersASizeThatAnotherWriterPutBack(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(6)
		w.ok(w.increase(4))
		w.ok(w.decrease(2))
		w.cloud.Before(awstest.SetDesiredCapacity, sync.OnceFunc(func() {
			w.cloud.Before(awstest.DescribeAutoScalingGroups, sync.OnceFunc(func() { w.cloud.SetDesired(workers, 10); w.cloud.Settle() }))
		}))
		w.ok(w.decrease(2))
		time.Sleep(time.Minute)
		w.hasSize(10)
		w.hasNoVictims()
	})
}

func TestScaleInProtectionClosesTheWindow(t *testing.T) {
	scenario(t, func(w *world) {
		w.add(awstest.Group{Max: 20, Desired: 6, ProtectNewInstances: true})
		w.cloud.SetDesired(workers, 10)
		w.start(aws.Options{})
		// AWS launches before the write, and looks for victims before the repair.
		w.cloud.Before(awstest.SetDesiredCapacity, w.cloud.Step)
		w.fails(w.delete(w.placeholders()...), aws.ErrLaunched)
		w.hasSize(10)
		w.hasNoVictims()
	})
}

func TestADeleteCountsOnce(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 5, 5)
		victim := w.machines()[0]
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead})
		var callers sync.WaitGroup
		for range 4 {
			callers.Go(func() { equal(w, "error", nil, w.delete(victim)) })
		}
		callers.Wait()
		w.refresh()
		w.hasSize(4)
		w.hasWritten(1)
		equal(w, "instance", aws.Instance{ProviderID: victim, ID: instanceID(victim), Zone: "us-east-1a", Type: "m5.large", State: aws.Deleting}, w.group().Instances[0])
	})
}

func TestForceDeleteAtTheMinimumKeepsTheSize(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(2, 2, 2)
		w.ok(w.provider.ForceDeleteNodes(w.Context(), workers, w.machines()[:1]))
		w.hasSize(2)
		equal(w, "terminations", 1, len(w.cloud.Terminations()))
	})
}

func TestARetiredGroupOfProtectedInstancesDrains(t *testing.T) {
	scenario(t, func(w *world) {
		w.add(awstest.Group{Max: 33, Desired: 33, ProtectNewInstances: true})
		w.cloud.SetLimits(workers, 0, 0)
		w.start(aws.Options{})
		equal(w, "group", "workers (size 33, limits 0..0)", w.group().String())
		w.ok(w.delete(w.machines()[0]))
		w.hasNoVictims()
		w.refresh()
		equal(w, "desired, target and machines", []int{0, 32, 32}, []int{w.desired(), w.group().TargetSize, len(w.machines())})
	})
}

func TestAGroupDeletedBeforeTheWriteGetsNone(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 1, 3)
		w.cloud.DeleteGroup(workers)
		w.fails(w.delete(w.placeholders()...), aws.ErrGroupNotFound)
		w.hasWritten(0)
	})
}

func TestStaleReadsDoNotUndoWrites(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 3, 3)
		time.Sleep(time.Minute)
		fresh := w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: 10 * time.Second})
		w.ok(w.increase(2))
		w.refresh()
		w.ok(w.increase(1))
		w.hasSize(6)
		fresh()

		w.cloud.SetDesired(workers, 4) // no size that we superseded
		w.refresh()
		w.hasSize(4)
		w.cloud.SetDesired(workers, 3)
		w.cloud.SetLimits(workers, 0, 7)
		w.refresh()
		equal(w, "a superseded size, and new limits", "workers (size 4, limits 0..7)", w.group().String())
		time.Sleep(settleTime + time.Second)
		w.refresh()
		w.hasSize(3)
	})
}

func TestALostReplyIsReadBackAndNeverRepeated(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 3, 3)
		w.cloud.Inject(awstest.Fault{Action: awstest.SetDesiredCapacity, Kind: awstest.LostReply})
		w.cloud.Inject(awstest.Fault{Action: awstest.TerminateInstanceInAutoScalingGroup, Kind: awstest.LostReply})
		w.ok(w.increase(2))
		w.ok(w.delete(w.machines()[0]))
		w.hasSize(4)
		w.hasWritten(2)
	})
}

func TestAThrottledWriteIsPlannedAgain(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 3, 3)
		w.cloud.Inject(awstest.Fault{Action: awstest.SetDesiredCapacity, Kind: awstest.Throttled, Times: 1})
		time.AfterFunc(10*time.Millisecond, func() { w.cloud.SetDesired(workers, 8) })
		w.ok(w.increase(1))
		w.hasSize(9)
	})
}

func TestAWriteOutlivesItsCallerButDoesNotStartWithoutOne(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 3, 3)
		w.cloud.Inject(awstest.Fault{Action: awstest.SetDesiredCapacity, Kind: awstest.Slow, Lag: 8 * time.Second})
		ctx, cancel := context.WithTimeout(w.Context(), 5*time.Second)
		defer cancel()
		var queued sync.WaitGroup
		queued.Go(func() {
			time.Sleep(time.Second)
			equal(w, "the queued write timed out", true, errors.Is(w.provider.IncreaseSize(ctx, workers, 5), context.DeadlineExceeded))
		})
		w.fails(w.provider.IncreaseSize(ctx, workers, 1), aws.ErrUnconfirmed)
		queued.Wait()
		time.Sleep(time.Minute)
		w.hasSize(4)
	})
}

func TestADeniedWriteCarriesItsDiagnosis(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 3, 3)
		w.cloud.AllowOnly(awstest.DescribeAutoScalingGroups)
		for action, err := range map[awstest.Action]error{awstest.SetDesiredCapacity: w.increase(1), awstest.TerminateInstanceInAutoScalingGroup: w.delete(w.machines()[0])} {
			denied, ok := errors.AsType[*aws.DeniedError](err)
			if !ok || denied.Action != string(action) {
				w.Fatalf("got %v, want %s denied", err, action)
			}
			w.mentions(err.Error(), `group "workers"`, "autoscaling:ResourceTag/KEY", "ec2:ResourceTag/KEY never matches", "iam-policy")
		}
		w.hasSize(3)
	})
}

func TestPlaceholdersThatTheMinimumKeptAreNotSaidToHaveLaunched(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(2, 1, 5)
		var increase sync.WaitGroup
		increase.Go(func() { time.Sleep(time.Second / 2); w.ok(w.increase(2)) })
		w.cloud.Inject(awstest.Fault{Action: awstest.SetDesiredCapacity, Kind: awstest.Slow, Lag: time.Second})
		w.ok(w.delete(w.placeholders()...))
		increase.Wait()
		w.hasSize(4)
	})
}

func TestARepairDoesNotGoByAPollThatAnotherWriterHasOvertaken(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(3)
		time.Sleep(time.Minute)
		removeLag := w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: 10 * time.Second})
		w.ok(w.delete(w.machines()[0]))
		removeLag()
		w.cloud.Replace(instanceID(w.machines()[1]), awstest.ZoneRebalance)
		w.cloud.Inject(awstest.Fault{Kind: awstest.Slow, Lag: 100 * time.Millisecond})
		time.AfterFunc(150*time.Millisecond, func() { w.cloud.SetDesired(workers, 5) }) // just after the poll's listing
		w.refresh()
		time.Sleep(time.Minute)
		equal(w, "desired capacity", 5, w.desired())
	})
}
