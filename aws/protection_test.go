package aws_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/asgprovider/asgprovider/aws"
	"github.com/asgprovider/asgprovider/aws/awstest"
)

const protect = awstest.SetInstanceProtection

const unusableKey = "Instance became unhealthy. Termination Reason: Client.InvalidKMSKey.InvalidState"

// protected returns the instances that AWS holds as protected from scale-in.
func (w *world) protected() (ids []string) {
	group, _ := w.cloud.Group(workers)
	for _, instance := range group.Instances {
		if awssdk.ToBool(instance.ProtectedFromScaleIn) {
			ids = append(ids, *instance.InstanceId)
		}
	}
	return ids
}

// docs/development/writes.md works through this race.
func TestALaunchThatOvertakesALoweringCostsNoWorkingNode(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 6, 10)
		placeholders := w.placeholders()
		w.cloud.Before(awstest.SetDesiredCapacity, sync.OnceFunc(w.cloud.Step)) // four launch after our read
		w.cloud.Before(awstest.DescribeAutoScalingGroups, func() {
			if w.desired() == 6 {
				w.cloud.Step() // and AWS trims the group before we can read it again
			}
		})
		working := w.machines()
		w.ok(w.delete(placeholders...))
		w.cloud.Settle()
		w.refresh()
		w.hasSize(6)
		equal(w, "machines", working, w.machines())
		equal(w, "new instances that AWS trimmed", 4, len(w.cloud.Terminations()))
		equal(w, "left protected", nil, w.protected())
	})
}

func TestAReadOfAnEarlierEqualSizeReleasesNothing(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(6)
		w.ok(w.increase(4))
		w.cloud.Before(awstest.SetDesiredCapacity, sync.OnceFunc(func() {
			w.launchTwo()
			w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: longestLag})
		}))
		w.ok(w.decrease(4))
		equal(w, "protected while reads show the first 6", 6, len(w.protected()))
		time.Sleep(time.Minute)
		w.hasSize(8)
		w.hasNoVictims()
		equal(w, "left protected", nil, w.protected())
	})
}

func TestCapacityThatWasJustAskedForIsGivenUpAndReleasedAtOnce(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMany(6)
		began := time.Now()
		w.ok(w.increase(4))
		w.ok(w.decrease(4))
		equal(w, "time taken", 0, time.Since(began).Round(time.Second))
		equal(w, "left protected", nil, w.protected())
	})
}

func TestExactlyWhatWasProtectedIsLoggedFirstAndReleased(t *testing.T) {
	scenario(t, func(w *world) {
		w.add(awstest.Group{Max: 200, Desired: 120})
		w.change(func(g *astypes.AutoScalingGroup) {
			g.DesiredCapacity, g.Instances[7].ProtectedFromScaleIn = new(int32(123)), new(true)
		})
		w.start(aws.Options{})
		usersOwn := w.protected()
		w.cloud.Before(protect, sync.OnceFunc(func() {
			equal(w, "lines before the first call", 1, w.logged("protecting instances"))
		}))
		w.cloud.Before(awstest.SetDesiredCapacity, func() {
			equal(w, "protected during the write", 120, len(w.protected()))
			for _, id := range w.protected() {
				equal(w, id+" is in the log", !slices.Contains(usersOwn, id), w.logged(id) > 0)
			}
		})
		w.ok(w.decrease(3))
		w.hasSize(120)
		equal(w, "left protected", usersOwn, w.protected())
		equal(w, "calls, of 50 instances each", 6, w.cloud.Calls(protect))
	})
}

func TestIncreasesAndDeletesByNameProtectNothing(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 3, 3)
		w.ok(w.increase(1))
		w.ok(w.delete(w.machines()[0]))
		equal(w, "calls", 0, w.cloud.Calls(protect))
	})
}

func TestWithoutProtectionALoweringWarnsOnceAndIsRepaired(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 6, 12)
		w.cloud.Inject(awstest.Fault{Action: protect, Kind: awstest.Denied})
		w.ok(w.decrease(2))
		w.cloud.Before(awstest.SetDesiredCapacity, sync.OnceFunc(w.launchTwo))
		w.fails(w.delete(w.placeholders()...), aws.ErrLaunched)
		w.hasSize(8)
		w.hasNoVictims()
		equal(w, "calls and warnings", []int{1, 1}, []int{w.cloud.Calls(protect), w.logged("AWS denied an action")})
	})
}

func TestProtectionIsReleasedWhateverFails(t *testing.T) {
	for name, fault := range map[string]awstest.Fault{
		"its reply is lost":       {Action: protect, Kind: awstest.LostReply, Times: 1},
		"it lands late":           {Action: protect, Kind: awstest.LostReply, Times: 1, TakesEffect: true, Lag: longestLag},
		"it is throttled":         {Action: protect, Kind: awstest.Throttled, Times: 5},
		"the lowering is denied":  {Action: awstest.SetDesiredCapacity, Kind: awstest.Denied},
		"the lowering is unclear": {Action: awstest.SetDesiredCapacity, Kind: awstest.Unavailable},
	} {
		scenario(t, func(w *world) {
			w.startWorkers(0, 3, 5)
			w.cloud.Inject(fault)
			equal(w, name+": it succeeded", fault.Action == protect, w.decrease(2) == nil)
			time.Sleep(5 * time.Minute)
			equal(w, name+": left protected", nil, w.protected())
		})
	}
}

func TestAReleaseOutlastsAnOutage(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 3, 5)
		w.cloud.Before(awstest.SetDesiredCapacity, func() {
			time.AfterFunc(3*time.Minute, w.cloud.Inject(awstest.Fault{Action: protect, Kind: awstest.Unavailable}))
		})
		w.ok(w.decrease(2))
		equal(w, "protected during the outage", 3, len(w.protected()))
		time.Sleep(5 * time.Minute)
		equal(w, "left protected", nil, w.protected())
	})
}

func TestAGroupThatIsDeletedNeedsNoRelease(t *testing.T) {
	scenario(t, func(w *world) {
		w.add(awstest.Group{Max: 50, Desired: 40})
		w.cloud.SetDesired(workers, 41)
		w.start(aws.Options{})
		w.cloud.Before(awstest.SetDesiredCapacity, sync.OnceFunc(func() { w.cloud.DeleteGroup(workers) }))
		w.fails(w.decrease(1), aws.ErrGroupNotFound)
		time.Sleep(time.Hour)
		equal(w, "calls", 1, w.cloud.Calls(protect))
	})
}

// startDying has three working instances, and two failed ones that AWS won't terminate.
func (w *world) startDying() (failed []string) {
	w.startWorkers(0, 3, 3)
	w.cloud.RefuseWhileLaunching(true)
	w.cloud.FailPending(workers, unusableKey)
	w.ok(w.increase(2))
	w.cycle()
	w.cycle()
	for _, instance := range w.group().Instances {
		if instance.Failure != nil {
			failed = append(failed, instance.ProviderID)
		}
	}
	equal(w, "failed nodes", 2, len(failed))
	return failed
}

func TestLaunchesThatDieAndCannotBeTerminatedAreGivenUp(t *testing.T) {
	scenario(t, func(w *world) {
		failed, began, calls := w.startDying(), time.Now(), w.cloud.Calls("")
		w.ok(w.delete(failed...))
		equal(w, "within a second and a dozen calls", true, time.Since(began) < time.Second && w.cloud.Calls("")-calls <= 12)
		w.hasSize(3)
		for range 3 {
			w.cycle()
		}
		w.hasNoVictims()
		equal(w, "states", []aws.InstanceState{aws.Running, aws.Running, aws.Running}, w.states())
		equal(w, "left protected", nil, w.protected())
	})
}

func TestDeletingWhatWasGivenUpAgainReturnsAtOnce(t *testing.T) {
	scenario(t, func(w *world) {
		failed, began := w.startDying(), time.Now()
		w.cloud.ReuseInstances(workers, true)
		w.ok(w.delete(failed...))
		w.ok(w.delete(failed...))
		equal(w, "within a second", true, time.Since(began) < time.Second)
		w.hasSize(3)
		w.cycle()
	})
}

func TestWithoutProtectionALaunchingInstanceIsRefusedAtOnce(t *testing.T) {
	scenario(t, func(w *world) {
		w.cloud.Inject(awstest.Fault{Action: protect, Kind: awstest.Denied})
		failed, began := w.startDying(), time.Now()
		err := w.delete(failed...)
		if err == nil || time.Since(began) > time.Second {
			w.Fatalf("got %v after %s", err, time.Since(began))
		}
		w.mentions(err.Error(), string(protect))
		w.hasSize(5)
		w.hasNoVictims()
	})
}

func TestALaunchThatComesIntoServiceAsItIsGivenUpIsTerminatedByName(t *testing.T) {
	scenario(t, func(w *world) {
		failed := w.startDying()
		w.cloud.Before(awstest.SetDesiredCapacity, sync.OnceFunc(w.stopDying))
		w.ok(w.delete(failed...))
		w.hasNoVictims()
		w.hasSize(3)
		time.Sleep(time.Minute)
	})
}

func (w *world) stopDying() {
	w.cloud.FailPending(workers, "")
	w.cloud.Step()
}

func TestLaunchesThatComeIntoServiceUnseenAreNotGivenUpByNumber(t *testing.T) {
	scenario(t, func(w *world) {
		failed := w.startDying()
		time.Sleep(time.Minute)
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: longestLag})
		time.AfterFunc(time.Millisecond, w.stopDying) // just after AWS has refused it
		w.ok(w.delete(failed[1]))
		w.hasSize(4)
		equal(w, "sizes written, with the first increase", 1, w.cloud.Calls(awstest.SetDesiredCapacity))
		w.hasNoVictims()
		time.Sleep(time.Minute)
	})
}

func TestWhileReadsLagALaunchIsGivenUpWithoutWaitingAndUnconfirmed(t *testing.T) {
	scenario(t, func(w *world) {
		failed := w.startDying()
		time.Sleep(time.Minute)
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: longestLag})
		began := time.Now()
		w.fails(w.delete(failed...), aws.ErrUnconfirmed)
		equal(w, "within 5 s", true, time.Since(began) < 5*time.Second)
		w.hasSize(3)
		w.hasNoVictims()
		time.Sleep(time.Minute)
		equal(w, "left protected", nil, w.protected())
	})
}

func TestALaunchIsNotGivenUpFromASizeThatAnotherWriterWasSeenToLower(t *testing.T) {
	scenario(t, func(w *world) {
		failed := w.startDying()
		time.Sleep(time.Minute)
		w.cloud.SetDesired(workers, 3)
		w.refresh()
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: longestLag})
		if w.delete(failed[0]) == nil {
			w.Error("it is said to be deleted, and is still launching")
		}
		equal(w, "desired capacity", 3, w.desired())
		time.Sleep(time.Minute)
	})
}

func TestALaunchFromTheWarmPoolIsGivenUpOnce(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 3, 3)
		w.cloud.ReuseInstances(workers, true)
		w.cloud.RefuseWhileLaunching(true)
		w.cloud.FailPending(workers, unusableKey)
		returning := w.machines()[0]
		w.ok(w.increase(2))
		w.cycle()
		w.cycle()
		w.ok(w.delete(returning))
		w.ok(w.increase(1))
		w.cycle()
		w.ok(w.delete(returning))
		equal(w, "desired capacity", 4, w.desired())
		w.cycle()
		time.Sleep(time.Minute)
	})
}

func TestARepairOutlastsAnOutageOfReads(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 6, 10)
		w.cloud.Before(awstest.SetDesiredCapacity, sync.OnceFunc(func() {
			w.cloud.Step() // four launch after our read
			w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.Unavailable, Times: 10})
			w.cloud.Before(awstest.DescribeAutoScalingGroups, sync.OnceFunc(func() {
				w.cloud.Inject(awstest.Fault{Action: awstest.SetDesiredCapacity, Kind: awstest.Throttled, Times: 1})
			}))
		}))
		w.ok(w.decrease(4))
		time.Sleep(10 * time.Minute)
		w.hasSize(10)
		w.hasNoVictims()
	})
}

func TestPlaceholdersGoWithTheLaunchesThatAreGivenUp(t *testing.T) {
	scenario(t, func(w *world) {
		failed := w.startDying()
		w.cloud.SetDesired(workers, 7)
		w.refresh()
		w.ok(w.delete(slices.Concat(failed, w.placeholders())...))
		w.hasSize(3)
		w.cycle()
	})
}

func TestRequestsDuringAFollowUpDoNotMultiplyItsReads(t *testing.T) {
	scenario(t, func(w *world) {
		w.ok(w.delete(w.startDying()...))
		for range 30 {
			time.Sleep(1130 * time.Millisecond)
			w.ok(w.provider.EnsureAtLeast(w.Context(), workers, 0))
		}
		before := w.cloud.Calls(awstest.DescribeAutoScalingGroups)
		time.Sleep(time.Minute)
		equal(w, "at most a read every 5 s", true, w.cloud.Calls(awstest.DescribeAutoScalingGroups)-before <= 12)
		w.cycle()
	})
}

func TestALaunchThatWasGivenUpAndLivesCostsNoWorkingNode(t *testing.T) {
	for suspended, want := range map[time.Duration]int{time.Minute: 3, 20 * time.Minute: 5} {
		scenario(t, func(w *world) {
			failed := w.startDying()
			working := w.machines()[:3]
			w.change(func(g *astypes.AutoScalingGroup) {
				g.SuspendedProcesses = []astypes.SuspendedProcess{{ProcessName: new("Terminate")}}
			})
			w.ok(w.delete(failed...))
			w.cloud.FailPending(workers, "")
			w.cloud.Settle()
			w.cycleFor(suspended)
			w.change(func(g *astypes.AutoScalingGroup) { g.SuspendedProcesses = nil })
			w.cloud.Settle()
			w.cycleFor(time.Minute)
			w.hasSize(want)
			equal(w, "the oldest machines", working, w.machines()[:3])
			equal(w, "left protected", nil, w.protected())
		})
	}
}

func TestALaunchThatWasGivenUpAndLivesIsDeletedThoughReadsShowItLaunching(t *testing.T) {
	scenario(t, func(w *world) {
		failed := w.startDying()
		w.ok(w.delete(failed...))
		w.ok(w.increase(2)) // so that AWS keeps them
		time.Sleep(time.Minute)
		w.cloud.FailPending(workers, "")
		w.cloud.Step()
		w.cloud.Inject(awstest.Fault{Kind: awstest.StaleRead, Lag: longestLag})
		w.ok(w.delete(failed[0]))
		terminations := w.cloud.Terminations()
		equal(w, "the last to be terminated", instanceID(failed[0]), terminations[len(terminations)-1].InstanceID)
		equal(w, "desired capacity", 5, w.desired())
		time.Sleep(time.Hour)
	})
}

func TestLaunchesThatWereGivenUpAndLiveOneAfterAnotherCostNoWorkingNode(t *testing.T) {
	scenario(t, func(w *world) {
		failed := w.startDying()
		w.ok(w.delete(failed...))
		time.Sleep(time.Minute)
		for _, survivor := range failed {
			w.change(func(g *astypes.AutoScalingGroup) {
				i := slices.IndexFunc(g.Instances, func(i astypes.Instance) bool { return *i.InstanceId == instanceID(survivor) })
				g.Instances[i].LifecycleState = astypes.LifecycleStateInService
			})
			w.refresh()
		}
		time.Sleep(20 * time.Minute) // in which AWS does not trim them
		w.hasSize(5)
		w.hasNoVictims()
	})
}

func TestADecreaseLeavesRoomForALaunchThatWasGivenUpAndMayLive(t *testing.T) {
	scenario(t, func(w *world) {
		failed := w.startDying()
		w.ok(w.delete(failed[0]))
		w.ok(w.increase(2))
		w.fails(w.decrease(2), aws.ErrLimit)
		w.stopDying()
		w.hasNoVictims()
		time.Sleep(time.Minute)
	})
}
