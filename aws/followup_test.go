package aws_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/asgprovider/asgprovider/aws"
	"github.com/asgprovider/asgprovider/aws/awstest"
)

// makesNoMoreCalls holds that what the provider does in the background comes to an end.
func (w *world) makesNoMoreCalls() {
	w.Helper()
	time.Sleep(30 * time.Minute)
	calls := w.cloud.Calls("")
	time.Sleep(time.Hour)
	equal(w, "calls", calls, w.cloud.Calls(""))
}

func TestAnInstanceThatLeavesSpoilsNeitherProtectionNorRelease(t *testing.T) {
	for _, call := range []int{0, 1} {
		t.Run(fmt.Sprint("before call ", call), func(t *testing.T) {
			scenario(t, func(w *world) {
				w.startWorkers(0, 3, 6)
				time.Sleep(time.Minute)
				w.cloud.Inject(awstest.Fault{Action: awstest.DescribeScalingActivities, Kind: awstest.StaleRead, Lag: longestLag})
				leaves, calls := w.group().Instances[0].ID, 0
				w.cloud.Before(protect, func() {
					if calls++; calls == call+1 {
						w.cloud.Reclaim(leaves, awstest.SpotInterruption)
						w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.StaleRead, Lag: longestLag})
					}
				})
				w.cloud.Before(awstest.SetDesiredCapacity, func() { equal(w, "both others are protected", true, len(w.protected()) >= 2) })
				w.ok(w.decrease(3))
				w.makesNoMoreCalls()
				w.cloud.Settle()
				equal(w, "left protected", nil, w.protected())
			})
		})
	}
}

func TestAReleaseThatIsDeniedIsReportedOnce(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 3, 6)
		w.cloud.Before(awstest.SetDesiredCapacity, func() { w.cloud.Inject(awstest.Fault{Action: protect, Kind: awstest.Denied}) })
		w.ok(w.decrease(3))
		w.makesNoMoreCalls()
		equal(w, "reports", 1, w.logged("check the group's desired capacity, and its instances' scale-in protection"))
	})
}

func TestARepairThatIsDeniedIsReportedOnce(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 3, 6)
		w.cloud.Before(awstest.SetDesiredCapacity, sync.OnceFunc(func() {
			w.cloud.Step()
			w.cloud.Inject(awstest.Fault{Action: awstest.SetDesiredCapacity, Kind: awstest.Denied})
		}))
		w.ok(w.decrease(3))
		w.makesNoMoreCalls()
		equal(w, "reports", 1, w.logged("could not finish after a write"))
		equal(w, "left protected", nil, w.protected())
	})
}

func TestALoweringThatCannotBeReadBackIsReportedAndReleased(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 3, 6)
		w.cloud.Before(awstest.SetDesiredCapacity, func() {
			w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.Unavailable})
		})
		w.ok(w.decrease(3))
		w.makesNoMoreCalls()
		equal(w, "reports", 1, w.logged("could not check a lowered size"))
		equal(w, "left protected", nil, w.protected())
	})
}

func TestACallersFailedWritesDoNotPutOffARepair(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(5)
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: longestLag})
		old := w.machines()[0]
		w.cloud.Before(terminate, sync.OnceFunc(func() { w.cloud.Replace(instanceID(old), awstest.ZoneRebalance) }))
		w.ok(w.delete(old))
		recovers := w.cloud.Inject(awstest.Fault{Action: awstest.SetDesiredCapacity, Kind: awstest.Unavailable})
		w.fails(w.increaseWithin(12*time.Second, 1), aws.ErrUnconfirmed)
		recovers()
		time.Sleep(10 * time.Second)
		equal(w, "desired capacity", 5, w.desired())
		time.Sleep(time.Minute)
	})
}

func TestSlowActivitiesKeepNoCallerForAFollowUp(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(3)
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: longestLag})
		w.cloud.Inject(awstest.Fault{Action: awstest.DescribeScalingActivities, Kind: awstest.Slow, Lag: 1200 * time.Millisecond})
		began := time.Now()
		w.ok(w.delete(w.machines()[0]))
		equal(w, "one read before and one after", 2400*time.Millisecond, time.Since(began).Round(100*time.Millisecond))
		time.Sleep(time.Minute)
	})
}

func TestAnOpenSpotRequestDoesNotPutOffALateRepair(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(5)
		old := w.machines()[4]
		w.cloud.Before(terminate, sync.OnceFunc(func() {
			w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.Unavailable, Times: 3})
			w.cloud.Replace(instanceID(old), awstest.ZoneRebalance)
			w.cloud.AddSpotRequest(workers, 0)
		}))
		w.ok(w.delete(old))
		time.Sleep(5 * time.Second)
		equal(w, "desired capacity", 5, w.desired())
		time.Sleep(2 * time.Minute)
	})
}

func TestAPollThatShowsASlippedLaunchHasItRepairedAtOnce(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 6, 10)
		time.Sleep(time.Minute)
		catchUp := w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: longestLag})
		w.cloud.Before(awstest.SetDesiredCapacity, sync.OnceFunc(w.launchTwo))
		w.ok(w.decrease(4))
		time.Sleep(time.Second / 10)
		catchUp()
		w.refresh()
		time.Sleep(time.Second / 10)
		equal(w, "desired capacity", 8, w.desired())
		time.Sleep(time.Minute)
	})
}

func TestGivingUpAnotherWritersIncreaseMakesNoRoomForALaterReplacement(t *testing.T) {
	scenario(t, func(w *world) {
		w.add(awstest.Group{Max: 9, Desired: 2, ProtectNewInstances: true})
		w.start(aws.Options{})
		w.cloud.SetDesired(workers, 5)
		time.Sleep(time.Minute)
		w.ok(w.decrease(3))
		w.cloud.Replace(w.group().Instances[0].ID, awstest.InstanceRefresh)
		time.Sleep(time.Minute)
		equal(w, "desired capacity", 2, w.desired())
	})
}
