package aws_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/asgprovider/asgprovider/aws"
	"github.com/asgprovider/asgprovider/aws/awstest"
)

func (w *world) deleteWithin(timeout time.Duration, ids ...string) error {
	return w.within(timeout, func(ctx context.Context) error { return w.provider.DeleteNodes(ctx, workers, ids) })
}

func (w *world) increaseWithin(timeout time.Duration, delta int) error {
	return w.within(timeout, func(ctx context.Context) error { return w.provider.IncreaseSize(ctx, workers, delta) })
}

func TestServerErrorsNeverPartATerminationFromItsDecrement(t *testing.T) {
	for timeout, want := range map[time.Duration]int{
		2 * time.Minute: 4,
		grpcTimeout:     5, // no time to learn that the second did not apply, so the replacement stays
		5 * time.Second: 5,
	} {
		scenario(t, func(w *world) {
			w.startMany(5)
			w.cloud.Inject(awstest.Fault{Action: terminate, Kind: awstest.Unavailable, Times: 2})
			w.cloud.Before(awstest.SetDesiredCapacity, w.cloud.Step) // a replacement would slip into a separate lowering
			w.ok(w.deleteWithin(timeout, w.machines()[4]))
			time.Sleep(time.Minute)
			w.hasSize(want)
			w.hasNoVictims()
			equal(w, "sizes written", 0, w.cloud.Calls(awstest.SetDesiredCapacity))
		})
	}
}

func TestAnInstanceThatIsBackFromTheWarmPoolHasNoSecondDecrement(t *testing.T) {
	for name, play := range map[string]func(w *world){
		"a lost reply":         func(w *world) { w.cloud.Inject(awstest.Fault{Action: terminate, Kind: awstest.LostReply, Times: 1}) },
		"answered in Activity": func(w *world) { w.cloud.AnswerBatchesInActivity(true) },
	} {
		for _, steps := range []int{1, 2} { // until it is pending, and until it is in service
			scenario(t, func(w *world) {
				w.startMany(4)
				w.cloud.ReuseInstances(workers, true)
				w.ok(w.increase(2))
				play(w)
				w.cloud.Before(terminate, sync.OnceFunc(func() {
					w.cloud.Before(awstest.DescribeScalingActivities, sync.OnceFunc(func() { w.stepTimes(steps) }))
					w.cloud.Before(awstest.DescribeAutoScalingGroups, func() { time.Sleep(time.Millisecond) })
				}))
				w.ok(w.delete(w.machines()[:2]...))
				time.Sleep(time.Minute)
				equal(w, name+": desired", 4, w.desired())
				w.hasNoVictims()
			})
		}
	}
}

func (w *world) stepTimes(steps int) {
	for range steps {
		w.cloud.Step()
	}
}

func TestARepairWaitsForALoweringThatMayStillLand(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 6, 10)
		w.cloud.Inject(awstest.Fault{Action: awstest.SetDesiredCapacity, Kind: awstest.LostReply, Times: 1, TakesEffect: true, Lag: 4 * time.Second})
		time.AfterFunc(100*time.Millisecond, w.launchTwo)
		w.fails(w.delete(w.placeholders()...), aws.ErrLaunched)
		time.Sleep(10 * time.Second)
		w.hasSize(8)
		w.hasNoVictims()
		time.Sleep(time.Minute)
	})
}

func TestASlowTerminationIsSentOnce(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(5)
		w.cloud.Inject(awstest.Fault{Action: terminate, Kind: awstest.Slow, Lag: 45 * time.Second, TakesEffect: true})
		node := w.machines()[4]
		w.fails(w.deleteWithin(grpcTimeout, node), aws.ErrUnconfirmed)
		w.ok(w.deleteWithin(grpcTimeout, node))
		time.Sleep(time.Minute)
		w.hasSize(4)
		w.hasWritten(1)
		w.hasNoVictims()
	})
}

func TestAnIncreaseThatLandsLateUndoesNoLaterOne(t *testing.T) {
	for _, fault := range []awstest.Fault{{Kind: awstest.Slow, Lag: 25 * time.Second}, {Kind: awstest.LostReply, Lag: longestLag}} {
		scenario(t, func(w *world) {
			w.startMany(5)
			fault.Action, fault.Times, fault.TakesEffect = awstest.SetDesiredCapacity, 1, true
			w.cloud.Inject(fault)
			w.cloud.Before("", w.cloud.Step)
			if err := w.increaseWithin(5*time.Second, 1); fault.Kind == awstest.Slow {
				w.fails(err, aws.ErrUnconfirmed)
			}
			w.ok(w.increaseWithin(grpcTimeout, 3))
			time.Sleep(time.Minute)
			w.hasSize(9)
			w.hasNoVictims()
		})
	}
}

func TestAnUnclearLoweringEndsOnceAnotherWriterHasGoneLower(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 2, 6)
		w.cloud.Inject(awstest.Fault{Action: awstest.SetDesiredCapacity, Kind: awstest.Unavailable, Times: 1})
		w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.Slow, Lag: 50 * time.Millisecond})
		time.AfterFunc(100*time.Millisecond, func() { w.cloud.SetDesired(workers, 2) })
		calls := w.cloud.Calls("")
		w.ok(w.delete(w.placeholders()[:2]...))
		time.Sleep(time.Minute)
		w.hasSize(2)
		equal(w, "under 50 calls", true, w.cloud.Calls("")-calls < 50)
	})
}

func TestABatchIsDoneOnlyAsFarAsItsReplySays(t *testing.T) {
	for _, kind := range []awstest.FaultKind{awstest.NoActivities, awstest.FailedActivities, awstest.FirstActivityFails} {
		scenario(t, func(w *world) {
			w.startMany(12)
			w.cloud.Inject(awstest.Fault{Action: terminate, Kind: kind, Times: 1})
			w.ok(w.deleteWithin(grpcTimeout, w.machines()[2:]...))
			equal(w, "terminations", 10, len(w.cloud.Terminations()))
			w.ok(w.increase(1))
			w.hasSize(3)
			w.hasNoVictims()
		})
	}
}

func TestAnUnclearDecrementThatShowsLateUndoesNoIncrease(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(5)
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: 10 * time.Second})
		w.cloud.Inject(awstest.Fault{Action: terminate, Kind: awstest.LostReply, Times: 1})
		w.ok(w.deleteWithin(5*time.Second, w.machines()[:2]...))
		w.ok(w.increaseWithin(5*time.Second, 4))
		written := w.desired()
		time.Sleep(8 * time.Second) // reads now show the decrement, and not the increase
		w.ok(w.increaseWithin(time.Second, 1))
		w.hasSize(written + 1)
		time.Sleep(time.Minute)
	})
}

func TestATerminationThatAlwaysFailsIsNoDelete(t *testing.T) {
	for _, kind := range []awstest.FaultKind{awstest.NoActivities, awstest.FailedActivities} {
		scenario(t, func(w *world) {
			w.startMany(12)
			w.cloud.Inject(awstest.Fault{Action: terminate, Kind: kind})
			w.fails(w.deleteWithin(grpcTimeout, w.machines()[2:]...), aws.ErrUnconfirmed)
			w.ok(w.increase(1))
			w.hasSize(13)
			w.hasNoVictims()
		})
	}
}

func TestEveryNodeGoesHoweverAWSTakesABatch(t *testing.T) {
	for name, test := range map[string]struct {
		play  func(*awstest.Cloud, bool)
		calls int
	}{
		"answered in Activity": {(*awstest.Cloud).AnswerBatchesInActivity, 1},
		"denied":               {(*awstest.Cloud).DenyBatches, 1 + 10},
		"refused":              {(*awstest.Cloud).RefuseBatches, 2 + 10},
	} {
		scenario(t, func(w *world) {
			w.startMany(12)
			test.play(w.cloud, true)
			w.ok(w.deleteWithin(5*time.Second, w.machines()[2:]...))
			w.hasSize(2)
			w.hasNoVictims()
			equal(w, name+": calls", test.calls, w.cloud.Calls(terminate))
		})
	}
}

var errMock = errors.New("the mock says no")

// brokenMock fails one action with an error that is neither AWS's nor the network's.
type brokenMock struct {
	*awstest.Cloud
	mu     sync.Mutex
	action awstest.Action
	calls  int
}

func (m *brokenMock) breaks(action awstest.Action) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if action == m.action {
		m.calls++
	}
	return action == m.action
}

func (m *brokenMock) DescribeAutoScalingGroups(ctx context.Context, in *autoscaling.DescribeAutoScalingGroupsInput, options ...func(*autoscaling.Options)) (*autoscaling.DescribeAutoScalingGroupsOutput, error) {
	if m.breaks(awstest.DescribeAutoScalingGroups) {
		return nil, errMock
	}
	return m.Cloud.DescribeAutoScalingGroups(ctx, in, options...)
}

func (m *brokenMock) SetDesiredCapacity(ctx context.Context, in *autoscaling.SetDesiredCapacityInput, options ...func(*autoscaling.Options)) (*autoscaling.SetDesiredCapacityOutput, error) {
	if m.breaks(awstest.SetDesiredCapacity) {
		return nil, errMock
	}
	return m.Cloud.SetDesiredCapacity(ctx, in, options...)
}

func (m *brokenMock) TerminateInstanceInAutoScalingGroup(ctx context.Context, in *autoscaling.TerminateInstanceInAutoScalingGroupInput, options ...func(*autoscaling.Options)) (*autoscaling.TerminateInstanceInAutoScalingGroupOutput, error) {
	if m.breaks(terminate) {
		return nil, errMock
	}
	return m.Cloud.TerminateInstanceInAutoScalingGroup(ctx, in, options...)
}

func TestAMocksPlainErrorEndsARequestAtOnce(t *testing.T) {
	increase := func(w *world) error { return w.increase(1) }
	decrease := func(w *world) error { return w.decrease(1) }
	remove := func(w *world) error { return w.delete(w.machines()...) }
	for action, requests := range map[awstest.Action][]func(*world) error{
		awstest.DescribeAutoScalingGroups: {increase, decrease, remove},
		awstest.SetDesiredCapacity:        {increase, decrease},
		terminate:                         {remove},
	} {
		for _, request := range requests {
			scenario(t, func(w *world) {
				w.add(awstest.Group{Max: 9, Desired: 3})
				w.cloud.SetDesired(workers, 4)
				mock := &brokenMock{Cloud: w.cloud}
				w.startWith(aws.ClientsFrom(mock), aws.Options{})
				mock.action = action
				began := time.Now()
				w.fails(request(w), errMock)
				equal(w, "time taken", 0, time.Since(began).Round(time.Second))
				time.Sleep(time.Hour)
				equal(w, string(action)+" calls", 1, mock.calls)
				equal(w, "left protected", nil, w.protected())
			})
		}
	}
}

func TestAnUnclearIncreaseIsNotLoweredForAnEarlierUnclearDecrement(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(5)
		time.Sleep(time.Minute)
		w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.StaleRead, Lag: 2500 * time.Millisecond})
		for _, action := range []awstest.Action{terminate, awstest.SetDesiredCapacity} {
			w.cloud.Inject(awstest.Fault{Action: action, Kind: awstest.Contended, TakesEffect: true, Times: 1})
		}
		w.ok(w.delete(w.machines()[0]))
		w.ok(w.increaseWithin(5*time.Second, 1))
		w.hasSize(6)
		time.Sleep(time.Minute)
	})
}

func TestAHeavyInstanceKeepsItsDecrementThoughRoomForItIsUnclear(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWeighted(0, 20, 7, "4", "4")
		time.Sleep(time.Minute)
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: 5 * time.Second})
		w.cloud.Inject(awstest.Fault{Action: awstest.SetDesiredCapacity, Kind: awstest.Contended, TakesEffect: true, Times: 1})
		w.ok(w.delete(w.machines()[0]))
		equal(w, "desired capacity", 4, w.desired())
		time.Sleep(time.Minute)
	})
}

func TestAnUnclearDecrementThatMeetsAReplacementIsRepairedAtOnce(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(5)
		time.Sleep(time.Minute)
		old := w.machines()[:2]
		w.cloud.AnswerBatchesInActivity(true)
		w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.StaleRead, Lag: 10 * time.Second})
		w.cloud.Before(terminate, sync.OnceFunc(func() { w.cloud.Replace(instanceID(old[0]), awstest.ZoneRebalance) }))
		w.ok(w.delete(old...))
		w.hasNoVictims()
		time.Sleep(time.Minute)
	})
}

func TestARepairDoesNotMakeAnUnclearIncreaseCountTwice(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(2)
		time.Sleep(time.Minute)
		w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.StaleRead, Lag: 10 * time.Second})
		w.ok(w.delete(w.machines()[0]))
		w.cloud.Inject(awstest.Fault{Action: awstest.SetDesiredCapacity, Kind: awstest.LostReply, Times: 1})
		w.cloud.Before(awstest.SetDesiredCapacity, sync.OnceFunc(func() { w.cloud.Replace(instanceID(w.machines()[1]), awstest.ZoneRebalance) }))
		w.ok(w.increase(3))
		equal(w, "desired capacity", 4, w.desired())
		time.Sleep(time.Minute)
	})
}

func TestTwoDeletesTerminateAnInstanceOnceThoughItIsBackFromTheWarmPool(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 2, 5)
		w.cloud.ReuseInstances(workers, true)
		nodes := w.machines()
		var second sync.WaitGroup
		w.cloud.Inject(awstest.Fault{Action: terminate, Kind: awstest.Slow, Lag: time.Second, Times: 1})
		w.cloud.Before(terminate, sync.OnceFunc(func() { w.cloud.Before(awstest.DescribeAutoScalingGroups, sync.OnceFunc(w.cloud.Step)) }))
		time.Sleep(time.Minute)
		second.Go(func() { time.Sleep(time.Second / 2); w.ok(w.delete(nodes...)) })
		w.ok(w.delete(nodes[0]))
		second.Wait()
		equal(w, "desired capacity", 3, w.desired())
		time.Sleep(time.Minute)
	})
}

func TestADecrementThatLandsAfterItsRepeatIsRepaired(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(3)
		time.Sleep(time.Minute)
		w.cloud.SetRepeatedTermination(awstest.RepeatDecrements)
		w.cloud.Inject(awstest.Fault{Action: terminate, Kind: awstest.LostReply, TakesEffect: true, Lag: 8 * time.Second, Times: 1})
		old := w.machines()[0]
		w.ok(w.deleteWithin(5*time.Second, old))
		w.cloud.Replace(instanceID(w.machines()[1]), awstest.ZoneRebalance)
		time.Sleep(time.Minute)
		equal(w, "desired capacity", 3, w.desired())
	})
}

func TestAStaleReadDoesNotSettleADecrementThatAnotherHasFollowed(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(10)
		nodes := w.machines()
		w.cloud.AnswerBatchesInActivity(true)
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: 10 * time.Second})
		w.ok(w.deleteWithin(5*time.Second, nodes[:4]...))
		time.Sleep(2 * time.Second)
		w.ok(w.delete(nodes[4]))
		w.ok(w.increase(3))
		time.Sleep(3 * time.Second)
		w.ok(w.increase(1))
		equal(w, "desired capacity", 9, w.desired())
		time.Sleep(time.Minute)
	})
}

func TestAPartOfADecrementIsBelievedThoughItGivesAnEarlierSize(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(4)
		w.ok(w.increase(1))
		w.cloud.Settle()
		nodes := w.machines()[:2]
		w.cloud.AnswerBatchesInActivity(true)
		w.cloud.SetRepeatedTermination(awstest.RepeatIsIgnored)
		w.cloud.Before(terminate, sync.OnceFunc(func() { w.cloud.Reclaim(instanceID(nodes[0]), awstest.SpotInterruption) }))
		w.ok(w.delete(nodes...))
		w.hasSize(4)
		time.Sleep(time.Minute)
	})
}

func TestADecrementThatLandsAfterARepairIsRepairedToo(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(3)
		old := w.machines()[0]
		w.cloud.SetRepeatedTermination(awstest.RepeatDecrements)
		w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.StaleRead, Lag: longestLag})
		w.cloud.Inject(awstest.Fault{Action: terminate, Kind: awstest.LostReply, TakesEffect: true, Lag: 4 * time.Second, Times: 1})
		time.AfterFunc(100*time.Millisecond, func() { w.cloud.Replace(instanceID(old), awstest.ZoneRebalance) })
		w.ok(w.deleteWithin(5*time.Second, old))
		time.Sleep(time.Minute)
		w.hasSize(3)
		w.hasNoVictims()
	})
}

func TestAnUnclearTerminationIsReadBackThoughItsCallerHasLeft(t *testing.T) {
	scenario(t, func(w *world) {
		w.add(awstest.Group{Max: 9, Desired: 7, ProtectNewInstances: true})
		w.cloud.SetDesired(workers, 5)
		w.start(aws.Options{})
		w.cloud.AnswerBatchesInActivity(true)
		w.cloud.Inject(awstest.Fault{Action: terminate, Kind: awstest.Slow, Lag: 10 * time.Second, TakesEffect: true})
		w.fails(w.deleteWithin(5*time.Second, w.machines()[:2]...), aws.ErrUnconfirmed)
		time.Sleep(time.Minute)
		w.hasSize(5)
	})
}

func TestAnUnansweredLoweringIsReadBackBeforeItIsSentAgain(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(5)
		w.ok(w.increase(1))
		time.Sleep(time.Second / 10)
		w.cloud.Inject(awstest.Fault{Action: awstest.SetDesiredCapacity, Kind: awstest.LostReply, TakesEffect: true, Lag: 4 * time.Second, Times: 2})
		var increase sync.WaitGroup
		increase.Go(func() { time.Sleep(time.Millisecond); w.ok(w.increaseWithin(time.Minute, 3)) })
		w.ok(w.delete(w.placeholders()...))
		increase.Wait()
		time.Sleep(time.Minute)
		w.hasSize(8)
	})
}

func TestADecrementThatLandsAfterItsRepeatUndoesNoIncrease(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(6)
		w.cloud.SetRepeatedTermination(awstest.RepeatDecrements)
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: 10 * time.Second})
		w.cloud.Inject(awstest.Fault{Action: terminate, Kind: awstest.LostReply, TakesEffect: true, Lag: 4 * time.Second, Times: 1})
		w.ok(w.deleteWithin(5*time.Second, w.machines()[0]))
		time.Sleep(11 * time.Second) // reads now show the repeat, and not the decrement
		w.ok(w.increaseWithin(time.Second, 3))
		time.Sleep(4 * time.Second)
		w.ok(w.increaseWithin(time.Second, 1))
		w.hasSize(10)
		time.Sleep(time.Minute)
	})
}

func TestADoubtAboutADecrementOutlastsReadsFromBeforeALaterOne(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(8)
		nodes := w.machines()
		w.cloud.SetRepeatedTermination(awstest.RepeatDecrements)
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: longestLag})
		w.cloud.Inject(awstest.Fault{Action: terminate, Kind: awstest.LostReply, TakesEffect: true, Lag: 4 * time.Second, Times: 1})
		w.ok(w.deleteWithin(5*time.Second, nodes[0]))
		time.Sleep(14 * time.Second)
		w.ok(w.delete(nodes[1]))
		time.Sleep(7 * time.Second)
		w.ok(w.increaseWithin(time.Second, 3))
		written := w.desired()
		time.Sleep(9 * time.Second) // reads now show both decrements, and not the increase
		w.ok(w.increaseWithin(time.Second, 1))
		w.hasSize(written + 1)
		time.Sleep(time.Minute)
	})
}

func TestAListingFromBeforeALaunchDoesNotSettleItsUnclearTermination(t *testing.T) {
	scenario(t, func(w *world) {
		w.add(awstest.Group{Max: 20, Desired: 2})
		w.start(aws.Options{})
		w.cloud.FailLaunches(workers, awstest.NoCapacity)
		w.ok(w.increase(1))
		time.Sleep(time.Minute)
		w.cloud.FailLaunches(workers, "")
		w.ok(w.increase(1))
		w.cloud.Settle()
		w.refresh()
		time.Sleep(time.Second)
		catchUp := w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.StaleRead, Lag: longestLag})
		w.cloud.AnswerBatchesInActivity(true)
		w.ok(w.delete(w.machines()[2:]...))
		time.Sleep(time.Second)
		w.ok(w.increaseWithin(2*time.Second, 3))
		written := w.desired()
		time.Sleep(14 * time.Second)
		w.refresh() // which shows the size between the two writes
		catchUp()
		equal(w, "target", written, w.group().TargetSize)
		time.Sleep(time.Minute)
	})
}

func TestInstancesThatAreRetainedAtOnceShowTheirUnclearDecrement(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(3)
		w.cloud.RetainInstances(workers, true)
		w.cloud.AnswerBatchesInActivity(true)
		w.ok(w.increase(2))
		w.cloud.Settle()
		time.AfterFunc(100*time.Millisecond, w.cloud.Step) // before the size is read back
		w.ok(w.delete(w.machines()[:2]...))
		w.hasSize(3)
		time.Sleep(time.Minute)
	})
}
