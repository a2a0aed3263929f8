package aws_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/asgprovider/asgprovider/aws"
	"github.com/asgprovider/asgprovider/aws/awstest"
	"github.com/asgprovider/asgprovider/discovery"
)

func TestAnIncreaseGoesThroughWhileAWSReplacesInstances(t *testing.T) {
	for replaced := 1; replaced <= 3; replaced++ {
		scenario(t, func(w *world) {
			w.startWorkers(0, 3, 3)
			for _, id := range w.machines()[:replaced] {
				w.cloud.Replace(instanceID(id), awstest.InstanceRefresh)
			}
			w.fails(w.decrease(1), aws.ErrLimit)
			w.ok(w.increase(1))
			w.hasSize(4)
			w.cloud.Settle()
			w.cloud.FinishReplacements(workers)
			w.hasNoVictims()
			w.refresh()
			equal(w, "machines", 4, len(w.machines()))
		})
	}
}

func TestAnIncreaseAddsNoLaunchThatOnlyTheActivitiesShow(t *testing.T) {
	for name, launch := range map[string]func(w *world){
		"an instance refresh": func(w *world) {
			for _, id := range w.machines()[:21] {
				w.cloud.Replace(instanceID(id), awstest.InstanceRefresh)
			}
		},
		"launches that die": func(w *world) {
			w.cloud.FailPending(workers, unusableKey)
			for _, id := range w.machines()[:5] {
				w.cloud.Reclaim(instanceID(id), awstest.SpotInterruption)
			}
			for range 4 {
				time.Sleep(time.Second)
				w.cloud.Step()
			}
		},
	} {
		scenario(t, func(w *world) {
			w.add(awstest.Group{Max: 99, Desired: 30})
			w.start(aws.Options{Selector: discovery.Selector{Named: []discovery.Named{named(workers, 0, 35)}}})
			time.Sleep(time.Minute)
			w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.StaleRead, Lag: longestLag})
			launch(w)
			began := time.Now()
			w.ok(w.increase(1))
			equal(w, name+": time taken", 0, time.Since(began).Round(time.Second))
			w.hasSize(31)
		})
	}
}

func TestWhileReadsAreThrottledAnIncreaseGoesByARecentPoll(t *testing.T) {
	for age, want := range map[time.Duration]int{45 * time.Second: 4, 2 * time.Minute: 3} {
		for _, timeout := range []time.Duration{grpcTimeout, 5 * time.Second} {
			scenario(t, func(w *world) {
				w.startWorkers(0, 3, 3)
				time.Sleep(age)
				w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.Throttled})
				w.cloud.Inject(awstest.Fault{Action: awstest.DescribeScalingActivities, Kind: awstest.Throttled})
				_ = w.provider.Refresh(w.Context()) // fails, and leaves the calls spaced out
				equal(w, "it succeeded", want == 4, w.increaseWithin(timeout, 1) == nil)
				w.hasSize(want)
			})
		}
	}
}

func TestAPendingReplacementTakesNoRoomInAProtectedGroup(t *testing.T) {
	scenario(t, func(w *world) {
		w.add(awstest.Group{Max: 4, Desired: 3, ProtectNewInstances: true})
		w.start(aws.Options{})
		w.cloud.Replace(w.group().Instances[0].ID, awstest.CapacityRebalance)
		w.ok(w.increase(1))
		w.hasSize(4)
	})
}

func TestAnIncreaseOutlastsServerErrors(t *testing.T) {
	for _, action := range []awstest.Action{awstest.DescribeAutoScalingGroups, awstest.SetDesiredCapacity} {
		scenario(t, func(w *world) {
			w.startWorkers(0, 3, 3)
			time.AfterFunc(20*time.Second, w.cloud.Inject(awstest.Fault{Action: action, Kind: awstest.Unavailable}))
			w.ok(w.increase(1))
			w.hasSize(4)
		})
	}
}

func TestAnIncreaseGoesThroughWhileAnotherWriterStepsDown(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 18, 18)
		for size := 16; size > 0; size -= 2 {
			w.cloud.SetDesired(workers, size)
			w.cloud.Settle()
			w.refresh()
			w.ok(w.within(5*time.Second, func(ctx context.Context) error { return w.provider.IncreaseSize(ctx, workers, 1) }))
			w.hasSize(size + 1)
			time.Sleep(10 * time.Second)
		}
	})
}

func TestAnIncreaseInDoubtWaitsForTheTruthOrTakesTheGreaterSize(t *testing.T) {
	for _, timeout := range []time.Duration{30 * time.Second, 5 * time.Second} {
		scenario(t, func(w *world) {
			w.startWorkers(0, 2, 10)
			w.ok(w.decrease(8))
			w.cloud.SetDesired(workers, 10) // or is it a stale read?
			w.ok(w.within(timeout, func(ctx context.Context) error { return w.provider.IncreaseSize(ctx, workers, 1) }))
			w.hasSize(11)
		})
	}
}

func TestATargetAboveEveryPossibleSizeIsWrittenAsItIs(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 2, 10)
		w.ok(w.decrease(8))
		w.cloud.SetDesired(workers, 10) // or is it a stale read?
		w.ok(w.within(time.Second, func(ctx context.Context) error { return w.provider.EnsureAtLeast(ctx, workers, 12) }))
		w.hasSize(12)
	})
}

func TestAnUnclearIncreaseCountsOnce(t *testing.T) {
	for _, kind := range []awstest.FaultKind{awstest.Unavailable, awstest.LostReply} {
		scenario(t, func(w *world) {
			w.startWorkers(0, 3, 3)
			time.Sleep(time.Minute)
			w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: longestLag})
			w.cloud.Inject(awstest.Fault{Action: awstest.SetDesiredCapacity, Kind: kind, Times: 2})
			w.ok(w.increase(2))
			w.hasSize(5)
		})
	}
}

func TestAnIncreaseThatAWSNeverAnswersIsUnconfirmed(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 3, 3)
		w.cloud.Inject(awstest.Fault{Action: awstest.SetDesiredCapacity, Kind: awstest.Unavailable})
		w.fails(w.increase(2), aws.ErrUnconfirmed)
		w.hasSize(3)
	})
}

func TestTwoReplicasThatWantFourGetFour(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 1, 1)
		first := w.provider
		w.start(aws.Options{})
		w.cloud.Inject(awstest.Fault{Kind: awstest.Slow, Lag: time.Second})
		var replicas sync.WaitGroup
		for _, provider := range []*aws.Provider{first, first, w.provider} {
			replicas.Go(func() { equal(w, "error", nil, provider.EnsureAtLeast(w.Context(), workers, 4)) })
		}
		replicas.Wait()
		w.hasSize(4)
		w.ok(w.provider.EnsureAtLeast(w.Context(), workers, 2))
		w.fails(w.provider.EnsureAtLeast(w.Context(), workers, 21), aws.ErrMaximum)
		w.fails(w.provider.EnsureAtLeast(w.Context(), workers, -1), aws.ErrInvalid)
		w.hasSize(4)
		w.hasWritten(2)
	})
}

func TestAPollThatLandsLateDoesNotUndoAWrite(t *testing.T) {
	scenario(t, func(w *world) {
		w.add(awstest.Group{Max: 20, Desired: 3})
		cloud := &slowPoller{Cloud: w.cloud}
		w.startWith(aws.ClientsFrom(cloud), aws.Options{})
		time.Sleep(time.Minute)
		w.ok(w.increase(2))
		fresh := w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: 5 * time.Second})
		cloud.release = make(chan struct{})
		var poll sync.WaitGroup
		poll.Go(w.refresh)
		synctest.Wait()
		fresh()
		time.Sleep(2 * settleTime)
		close(cloud.release)
		poll.Wait()
		w.hasSize(5)
	})
}

// A writer that outlived its callers would make their tests under synctest panic.
func TestNothingIsLeftRunningWhenTheCallerGivesUp(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 3, 3)
		w.cloud.Inject(awstest.Fault{Kind: awstest.Slow})
		w.fails(w.within(time.Second, func(ctx context.Context) error { return w.provider.IncreaseSize(ctx, workers, 1) }), context.DeadlineExceeded)
		w.hasWritten(0)
	})
}

// slowPoller holds back the answers to polls, once it is given a channel, until that is closed.
type slowPoller struct {
	*awstest.Cloud
	release chan struct{}
}

func (s *slowPoller) DescribeAutoScalingGroups(ctx context.Context, in *autoscaling.DescribeAutoScalingGroupsInput, options ...func(*autoscaling.Options)) (*autoscaling.DescribeAutoScalingGroupsOutput, error) {
	out, err := s.Cloud.DescribeAutoScalingGroups(ctx, in, options...)
	if len(in.AutoScalingGroupNames) == 0 && s.release != nil {
		<-s.release
	}
	return out, err
}

func TestOtherGroupsThrottledReadsDoNotStarveAnIncrease(t *testing.T) {
	scenario(t, func(w *world) {
		names := []string{"a", "b", "c", "d"}
		for _, name := range names {
			w.add(awstest.Group{Name: name, Max: 5})
		}
		w.start(aws.Options{})
		w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.Throttled})
		w.cloud.Inject(awstest.Fault{Action: awstest.DescribeScalingActivities, Kind: awstest.Throttled})
		var callers sync.WaitGroup
		for i, name := range names {
			callers.Go(func() {
				time.Sleep(time.Duration(i) * time.Second)
				w.ok(w.within(5*time.Second, func(ctx context.Context) error { return w.provider.IncreaseSize(ctx, name, 1) }))
			})
		}
		callers.Wait()
		w.hasWritten(len(names))
	})
}

func TestAnIncreaseFromZeroGoesAtOnceJustAfterTheStart(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 2, 2)
		w.cloud.SetDesired(workers, 0)
		w.cloud.Settle()
		w.ok(w.increaseWithin(time.Second, 1))
		w.hasSize(1)
	})
}
