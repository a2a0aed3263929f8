package aws_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/asgprovider/asgprovider/aws"
	"github.com/asgprovider/asgprovider/aws/awstest"
)

func (w *world) denyActivities() {
	w.cloud.Inject(awstest.Fault{Action: awstest.DescribeScalingActivities, Kind: awstest.Denied})
}

func TestManyGroupsAtOnceEachSpareAReplacementThatTheListingHides(t *testing.T) {
	scenario(t, func(w *world) {
		for i := range 20 {
			w.add(awstest.Group{Name: fmt.Sprint(i), Max: 9, Desired: 3})
		}
		w.start(aws.Options{})
		time.Sleep(time.Minute)
		var replaced []string
		for _, group := range w.provider.Groups() {
			replaced = append(replaced, group.Instances[2].ProviderID)
			w.cloud.Replace(group.Instances[2].ID, awstest.InstanceRefresh)
		}
		w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.StaleRead, Lag: longestLag})
		w.cloud.Inject(awstest.Fault{Kind: awstest.Slow, Lag: 100 * time.Millisecond})
		w.cloud.Before("", w.cloud.Step) // so that no repair would be in time
		equal(w, "deletes that succeeded", 20, w.deleteEach(grpcTimeout, replaced...))
		equal(w, "fewer readings of the activities than groups", true, w.cloud.Calls(awstest.DescribeScalingActivities) < 20)
		w.hasNoVictims()
		time.Sleep(time.Minute)
	})
}

func TestAReplacementThatAnEarlierReadShowedIsSpared(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(3)
		w.denyActivities()
		old := w.machines()[2]
		w.cloud.Replace(instanceID(old), awstest.InstanceRefresh)
		w.refresh()
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: longestLag})
		w.cloud.Before("", w.cloud.Step)
		w.ok(w.delete(old))
		equal(w, "desired capacity", 3, w.desired())
		w.hasNoVictims()
	})
}

// loseANewInstance returns one that a poll has shown, and that AWS has since replaced with no activity to tell of it.
func (w *world) loseANewInstance() (lost string) {
	w.startMany(3)
	w.denyActivities()
	w.ok(w.increase(1))
	w.cloud.Step()
	w.refresh()
	lost = w.machines()[3]
	w.cloud.Reclaim(instanceID(lost), awstest.SpotInterruption)
	w.cloud.Settle()
	return lost
}

func TestANewInstanceThatWasReplacedCostsNoDeleteItsDecrement(t *testing.T) {
	scenario(t, func(w *world) {
		w.loseANewInstance()
		w.ok(w.delete(w.machines()[0]))
		w.hasSize(3)
		w.hasNoVictims()
		time.Sleep(time.Minute)
	})
}

func TestAWSIsAskedAboutANewInstanceThatTheListingOmits(t *testing.T) {
	scenario(t, func(w *world) {
		lost, began := w.loseANewInstance(), time.Now()
		w.ok(w.delete(lost))
		equal(w, "time taken for one that has gone", 0, time.Since(began).Round(time.Second))
		w.hasSize(4)
	})
	scenario(t, func(w *world) {
		w.startMany(3)
		w.ok(w.increase(1))
		time.Sleep(time.Minute)
		w.cloud.Settle()
		w.refresh()
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: longestLag})
		w.ok(w.deleteWithin(5*time.Second, w.machines()[3]))
		w.hasSize(3)
		w.hasNoVictims()
		time.Sleep(time.Minute)
	})
}

func TestARetainedInstanceThatOnlyAStaleReadShowsFailsNoDelete(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(4)
		w.cloud.RetainInstances(workers, true)
		w.cloud.SetRepeatedTermination(awstest.RepeatIsRefused)
		nodes := w.machines()[:2]
		w.ok(w.delete(nodes...))
		w.cloud.Step()
		time.Sleep(time.Minute)
		w.cloud.AnswerBatchesInActivity(true)
		w.ok(w.delete(nodes...))
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: longestLag})
		w.ok(w.delete(nodes...))
		w.hasSize(2)
	})
}

func TestALaunchIsNotGivenUpFromASizeThatADecrementMayHaveLowered(t *testing.T) {
	scenario(t, func(w *world) {
		failed := w.startDying()
		time.Sleep(settleTime)
		w.cloud.RefuseBatches(true)
		w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.StaleRead, Lag: longestLag})
		w.cloud.Inject(awstest.Fault{Action: terminate, Kind: awstest.LostReply, Times: 1})
		var working sync.WaitGroup
		working.Go(func() { w.ok(w.delete(w.machines()[0])) })
		time.Sleep(time.Second)
		w.fails(w.delete(failed[0]), aws.ErrUnconfirmed) // as reads still lag
		working.Wait()
		equal(w, "desired capacity", 3, w.desired())
		w.cycleFor(time.Minute)
	})
}

func TestAnUnclearIncreaseOfAZoneIsNotAlsoLaunched(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSplit(0, 3, 20)
		w.cloud.Inject(awstest.Fault{Action: awstest.LaunchInstances, Kind: awstest.Denied, Times: 1})
		w.ok(w.grow(zoneA, 1)) // and from now on, for ten minutes, the ordinary way
		w.cloud.Settle()
		time.Sleep(10*time.Minute - time.Second/10)
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: longestLag})
		w.cloud.Inject(awstest.Fault{Action: awstest.SetDesiredCapacity, Kind: awstest.LostReply, Times: 1})
		w.ok(w.within(grpcTimeout, func(ctx context.Context) error { return w.provider.IncreaseSize(ctx, zoneB, 2) }))
		equal(w, "desired capacity and launches", []int{6, 1}, []int{w.desired(), w.cloud.Calls(awstest.LaunchInstances)})
	})
}

func TestAStaleReadDoesNotUndoAnotherWritersIncrease(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(6)
		w.cloud.SetDesired(workers, 10)
		w.cloud.Settle()
		w.refresh()
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: 5 * time.Second})
		w.ok(w.increase(1))
		w.hasSize(11)
		w.hasNoVictims()
	})
}

func TestReadsOutOfOrderDoNotSayThatARetainedInstanceIsDeleted(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(4)
		w.cloud.RetainInstances(workers, true)
		w.cloud.AnswerBatchesInActivity(true)
		nodes := w.machines()[:2]
		w.ok(w.delete(nodes...))
		time.Sleep(5 * time.Second)
		w.cloud.Step()
		w.refresh()
		w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.StaleRead, Lag: 2 * time.Second, Times: 1})
		w.refresh()
		w.ok(w.delete(nodes...))
		w.cycle()
		equal(w, "machines", 2, len(w.machines()))
	})
}

func (w *world) nextListingLags(lag time.Duration) {
	w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.StaleRead, Lag: lag, Times: 1})
}

func TestAStaleReadAfterARestartLowersNothing(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(6)
		w.ok(w.increase(4))
		w.cloud.Step()
		w.start(aws.Options{})
		w.nextListingLags(5 * time.Second)
		w.ok(w.increase(1))
		w.hasSize(11)
		w.hasNoVictims()
	})
}

func TestAReadFromBeforeAnotherWritersSizeDoesNotHideOurs(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(6)
		w.cloud.SetDesired(workers, 10)
		w.ok(w.increase(1))
		w.nextListingLags(5 * time.Second)
		w.refresh()
		w.hasSize(11)
	})
}

func TestAReadFromBeforeAnInstanceWasRetainedConfirmsNoTermination(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(4)
		w.cloud.RetainInstances(workers, true)
		node := w.machines()[0]
		w.ok(w.delete(node))
		time.Sleep(time.Minute)
		w.cloud.Step()
		w.cloud.Inject(awstest.Fault{Action: terminate, Kind: awstest.Unavailable, Times: 1})
		time.AfterFunc(100*time.Millisecond, func() { w.nextListingLags(5 * time.Second) })
		w.ok(w.delete(node))
		w.cycle()
		equal(w, "machines", 3, len(w.machines()))
	})
}

func TestAnOldChangeOfSizeIsBelievedThoughTheListingIsStale(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(4)
		w.cloud.SetDesired(workers, 2)
		w.cloud.Settle()
		time.Sleep(time.Minute)
		w.cloud.Replace(instanceID(w.machines()[3]), awstest.InstanceRefresh)
		w.nextListingLags(longestLag)
		w.ok(w.increase(1))
		w.hasSize(3)
	})
}

func TestASizeThatWasPutBackIsLearnedWithoutAnotherPoll(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(3)
		w.ok(w.increase(3))
		w.cloud.SetDesired(workers, 3)
		w.refresh() // which could as well be stale
		time.Sleep(30 * time.Second)
		w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.Throttled})
		w.ok(w.provider.EnsureAtLeast(w.Context(), workers, 5))
		equal(w, "desired capacity", 5, w.desired())
	})
}

func TestAStalePollCostsNoCallOnceTheNextHasCaughtUp(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(3)
		time.Sleep(time.Minute)
		w.ok(w.increase(3))
		w.nextListingLags(longestLag)
		w.refresh()
		w.refresh()
		calls := w.cloud.Calls(awstest.DescribeAutoScalingGroups)
		time.Sleep(time.Hour)
		equal(w, "reads", calls, w.cloud.Calls(awstest.DescribeAutoScalingGroups))
	})
}

func TestASizeInDoubtIsNotReadForEver(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(3)
		w.ok(w.increase(3))
		w.cloud.SetDesired(workers, 3)
		w.refresh()
		w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.Denied})
		w.makesNoMoreCalls()
	})
}

func TestAnInstanceBackFromTheWarmPoolCountsAfterAnUnclearTermination(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(3)
		w.cloud.ReuseInstances(workers, true)
		w.cloud.Inject(awstest.Fault{Action: awstest.TerminateInstanceInAutoScalingGroup, Kind: awstest.Unavailable, TakesEffect: true, Times: 1})
		w.ok(w.delete(w.machines()[0]))
		w.ok(w.increase(1))
		time.Sleep(3 * time.Second)
		w.cloud.Settle()
		time.Sleep(time.Second)
		stop := w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.StaleRead, Lag: 2 * time.Second})
		w.fails(w.increase(9), aws.ErrLimit) // whose activities show the return, and whose listing shows it terminating
		time.Sleep(5 * time.Second)
		w.nextListingLags(8 * time.Second)
		stop()
		w.fails(w.increase(9), aws.ErrLimit)
		w.refresh()
		equal(w, "states", []aws.InstanceState{aws.Running, aws.Running, aws.Running}, w.states())
	})
}

func TestAReadFromBeforeOurTerminationDoesNotShowItsDecrementToBeSafe(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 4, 8)
		w.denyActivities()
		time.Sleep(time.Minute)
		machine := w.machines()[0]
		w.cloud.SetDesired(workers, 4)
		w.cloud.Replace(instanceID(machine), awstest.InstanceRefresh)
		time.Sleep(longestLag - time.Second/2)
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: longestLag})
		w.ok(w.delete(machine))
		time.Sleep(time.Minute)
		w.cloud.Settle()
		equal(w, "desired capacity", 4, w.desired())
		w.hasNoVictims()
	})
}

func TestARepairThatOnlyAPollsActivitiesCallForWaitsForARead(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 2, 5)
		time.Sleep(time.Minute)
		catchUp := w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.StaleRead, Lag: longestLag})
		w.cloud.Inject(awstest.Fault{Action: awstest.DescribeScalingActivities, Kind: awstest.Slow, TakesEffect: true, Lag: 500 * time.Millisecond, Times: 1})
		go w.refresh()
		time.Sleep(100 * time.Millisecond)
		w.ok(w.delete(w.machines()[0]))
		w.cloud.SetDesired(workers, 8)
		w.cloud.Step()
		time.Sleep(600 * time.Millisecond)
		catchUp()
		time.Sleep(time.Minute)
		equal(w, "desired capacity", 8, w.desired())
	})
}

func TestASizeIsNotLoweredWhileReadsShowAnother(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 2, 3)
		w.ok(w.increase(3))
		w.cloud.SetDesired(workers, 3) // so that a size of 5 would be a raise
		w.fails(w.within(5*time.Second, func(ctx context.Context) error { return w.provider.DecreaseTargetSize(ctx, workers, -1) }), aws.ErrUnsettled)
		equal(w, "desired capacity", 3, w.desired())
	})
}

func TestAGreaterSizeThatOnlyAnotherWriterHadReplacedWinsAtOnce(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 2, 8)
		w.cloud.SetDesired(workers, 3)
		time.Sleep(time.Minute)
		w.ok(w.increase(1))
		w.cloud.SetDesired(workers, 8)
		w.refresh()
		w.hasSize(8)
	})
}

func TestPollsThatAlternateLeaveNoDoubtAfterTheSettlingTime(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 2, 6)
		time.Sleep(time.Minute)
		w.cloud.SetDesired(workers, 3)
		for range 2 {
			time.Sleep(time.Second)
			w.refresh()
			time.Sleep(time.Second)
			w.nextListingLags(longestLag)
			w.refresh()
		}
		time.Sleep(25 * time.Second)
		w.ok(w.increaseWithin(5*time.Second, 1))
		equal(w, "desired capacity", 4, w.desired())
	})
}

func TestARepairDoesNotUndoAnIncreaseThatOnlyItsLaunchesShow(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(5)
		w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.StaleRead, Lag: longestLag})
		w.ok(w.delete(w.machines()[0]))
		w.cloud.SetDesired(workers, 8)
		w.cloud.Step()
		time.Sleep(time.Minute)
		w.hasSize(8)
		w.hasNoVictims()
	})
}

func TestAnotherWritersSizeWinsThoughItHasOnlyJustBeenSeenToGo(t *testing.T) {
	for name, test := range map[string]struct {
		between int
		write   func(w *world) error
	}{
		"it was lowered":  {3, func(w *world) error { return w.increase(4) }},
		"it was raised":   {8, func(w *world) error { return w.decrease(4) }},
		"we went further": {8, func(w *world) error { return errors.Join(w.increase(1), w.decrease(5)) }},
	} {
		scenario(t, func(w *world) {
			w.startWorkers(0, 2, 5)
			w.cloud.SetDesired(workers, test.between)
			time.Sleep(time.Minute)
			w.ok(test.write(w))
			w.cloud.SetDesired(workers, 5)
			w.refresh()
			equal(w, name, 5, w.group().TargetSize)
		})
	}
}

func TestARetainedInstanceThatAStaleReadShowsInServiceHasNoSecondDecrement(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(4)
		w.cloud.RetainInstances(workers, true)
		node := w.machines()[0]
		w.ok(w.delete(node))
		w.cloud.Step()
		w.refresh()
		w.nextListingLags(longestLag)
		w.ok(w.delete(node))
		w.hasSize(3)
		time.Sleep(time.Minute)
	})
}

func TestAStaleReadBringsNothingBackFromTheWarmPool(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(3)
		w.cloud.ReuseInstances(workers, true)
		w.cloud.Replace(instanceID(w.machines()[0]), awstest.InstanceRefresh)
		time.Sleep(time.Minute)
		w.cloud.FinishReplacements(workers)
		w.refresh()
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: longestLag})
		w.ok(w.delete(w.machines()[1]))
		equal(w, "desired capacity", 2, w.desired())
		time.Sleep(time.Minute)
	})
}

func TestPollsDoNotPutOffTheReadThatARequestWaitsFor(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(3)
		w.ok(w.increase(2))
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: time.Second})
		time.AfterFunc(900*time.Millisecond, w.refresh)
		began := time.Now()
		w.ok(w.decrease(2))
		equal(w, "the size is lowered at the first read that shows it", time.Second, w.cloud.SizeHistory(workers)[2].At.Sub(began).Round(time.Second))
		time.Sleep(time.Minute)
	})
}

func TestAGreaterSizeThatWasSeenToComeBackIsNotUndoneByAStaleRead(t *testing.T) {
	for want, hide := range map[int]func(w *world){
		9: func(w *world) { w.nextListingLags(3 * time.Second) },
		8: func(w *world) {
			w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: time.Second})
			w.ok(w.delete(w.machines()[7]))
		},
	} {
		scenario(t, func(w *world) {
			w.startMany(8)
			for _, size := range []int{5, 8} {
				w.cloud.SetDesired(workers, size)
				time.Sleep(2 * time.Second)
				w.refresh()
			}
			hide(w)
			w.ok(w.increase(1))
			time.Sleep(time.Minute)
			w.hasSize(want)
			w.hasNoVictims()
		})
	}
}

func TestASizeThatAnotherWriterReplacedLongAgoDoesNotMakeOursLookNew(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 2, 5)
		w.cloud.SetDesired(workers, 3)
		w.refresh()
		time.Sleep(time.Minute)
		w.refresh()
		w.ok(w.increase(2))
		time.Sleep(time.Minute)
		w.ok(w.decrease(1))
		w.nextListingLags(longestLag)
		w.refresh()
		w.hasSize(4)
		time.Sleep(time.Minute)
	})
}

func TestADeleteSparesAReplacementThoughAStaleReadShowedAGreaterSize(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 3, 6)
		time.Sleep(time.Minute)
		w.cloud.SetDesired(workers, 3)
		old := w.machines()[2]
		w.cloud.Replace(instanceID(old), awstest.InstanceRefresh)
		w.refresh()
		w.nextListingLags(longestLag)
		w.refresh()
		w.ok(w.delete(old))
		w.hasSize(3)
		w.hasNoVictims()
		time.Sleep(time.Minute)
	})
}

func TestADoubtAboutAnotherWritersSizeEndsWithItsSettlingTime(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 2, 6)
		time.Sleep(time.Minute)
		w.cloud.SetDesired(workers, 3)
		w.refresh()
		w.nextListingLags(longestLag)
		w.refresh()
		time.Sleep(settleTime - time.Second)
		w.refresh()
		time.Sleep(2 * time.Second)
		w.ok(w.increaseWithin(5*time.Second, 1))
		equal(w, "desired capacity", 4, w.desired())
		time.Sleep(time.Minute)
	})
}

func TestAReadThatShowsOurDecrementEndsADoubtAboutAnotherWritersSize(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(5)
		for _, size := range []int{8, 5} {
			w.cloud.SetDesired(workers, size)
			w.refresh()
		}
		w.ok(w.delete(w.machines()[0]))
		w.ok(w.increaseWithin(5*time.Second, 1))
		w.hasSize(5)
		time.Sleep(time.Minute)
	})
}

func TestAReadThatIsSurelyStaleDoesNotHideADecrementThatAWSIgnored(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(5)
		w.cloud.SetRepeatedTermination(awstest.RepeatIsIgnored)
		nodes := w.machines()[:2]
		w.cloud.Before(terminate, func() {
			for _, node := range nodes {
				w.cloud.Reclaim(instanceID(node), awstest.SpotInterruption)
			}
		})
		w.ok(w.delete(nodes...))
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: longestLag})
		w.ok(w.increaseWithin(5*time.Second, 1))
		equal(w, "desired capacity", 6, w.desired())
		time.Sleep(time.Minute)
	})
}
