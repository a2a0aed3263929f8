package aws_test

import (
	"slices"
	"testing"
	"time"

	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/asgprovider/asgprovider/aws"
	"github.com/asgprovider/asgprovider/aws/awstest"
)

// failureCodes has one entry for each placeholder, empty if it has not failed.
func (w *world) failureCodes() (codes []string) {
	for _, instance := range w.group().Instances {
		if instance.Failure != nil {
			codes = append(codes, string(instance.Failure.Code))
		} else if instance.Placeholder {
			codes = append(codes, "")
		}
	}
	return codes
}

func TestAFailedLaunchShowsOnTheNextCycle(t *testing.T) {
	for _, want := range []aws.LaunchFailure{
		{Code: "InsufficientCapacity", OutOfResources: true, Message: awstest.NoCapacity},
		{Code: "InsufficientCapacity", OutOfResources: true, Message: "Could not launch Spot Instances. InsufficientInstanceCapacity - There is no Spot capacity available that matches your request."},
		{Code: "SpotPriceTooLow", OutOfResources: true, Message: "Your Spot request price of 0.015 is lower than the minimum required Spot request fulfillment price of 0.0735."},
		{Code: "QuotaExceeded", OutOfResources: true, Message: "You have requested more vCPU capacity than your current vCPU limit of 32 allows."},
		{Code: "InsufficientAddresses", OutOfResources: true, Message: "There are not enough free addresses in subnet 'subnet-1' to satisfy the requested number of instances."},
		{Code: "InvalidConfiguration", Message: "The image id '[ami-0123]' does not exist. Launching EC2 instance failed."},
		{Code: "UnsupportedPlacement", Message: "Your requested instance type (p3.2xlarge) is not supported in your requested Availability Zone (us-east-1e)."},
		{Code: "PermissionDenied", Message: "Client.InternalError: Client error on launch"},
		{Code: "LaunchFailed", Message: "Something new."},
	} {
		scenario(t, func(w *world) {
			w.startWorkers(0, 0, 0)
			w.cloud.FailLaunches(workers, want.Message)
			w.ok(w.increase(1))
			w.cloud.Step()
			w.refresh()
			w.refresh()
			equal(w, "failure", &want, w.group().Instances[0].Failure)
			equal(w, "log lines", 1, w.logged("a launch failed"))
		})
	}
}

func TestWhichActivitiesCondemnAWait(t *testing.T) {
	activity := func(description string, status astypes.ScalingActivityStatusCode, age time.Duration) func() astypes.Activity {
		return func() astypes.Activity {
			return astypes.Activity{AutoScalingGroupName: new(workers), Description: &description, StatusCode: status, StartTime: new(time.Now().Add(-age)), StatusMessage: new(awstest.NoCapacity)}
		}
	}
	const launch, condemned = "Launching a new EC2 instance", "InsufficientCapacity"
	for name, test := range map[string]struct {
		history []func() astypes.Activity
		want    string
	}{
		"a recent failure":          {[]func() astypes.Activity{activity(launch, "Failed", time.Minute)}, condemned},
		"a cancelled launch":        {[]func() astypes.Activity{activity(launch, "Cancelled", time.Minute)}, condemned},
		"an old failure":            {[]func() astypes.Activity{activity(launch, "Failed", time.Hour)}, ""},
		"then a launch in progress": {[]func() astypes.Activity{activity(launch, "Failed", time.Minute), activity(launch, "InProgress", time.Second)}, ""},
		"then a success":            {[]func() astypes.Activity{activity(launch, "Failed", time.Minute), activity(launch, "Successful", time.Second)}, ""},
		"after an unfinished one":   {[]func() astypes.Activity{activity(launch, "MidLifecycleAction", time.Hour), activity(launch, "Failed", time.Minute)}, condemned},
		"then a termination":        {[]func() astypes.Activity{activity(launch, "Failed", time.Minute), activity("Terminating EC2 instance: i-9", "Successful", time.Second)}, condemned},
		"a failed termination":      {[]func() astypes.Activity{activity("Terminating EC2 instance: i-9", "Failed", time.Second)}, ""},
		"a warm pool failure":       {[]func() astypes.Activity{activity(launch+" into warm pool", "Failed", time.Second)}, ""},
	} {
		scenario(t, func(w *world) {
			w.startWorkers(0, 2, 3)
			for _, entry := range test.history {
				w.cloud.AddActivity(entry())
			}
			w.start(aws.Options{})
			equal(w, name, []string{test.want}, w.failureCodes())
		})
	}
}

func TestAFailureDoesNotCondemnTheNextScaleUp(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 0, 0)
		w.cloud.FailLaunches(workers, awstest.NoCapacity)
		w.ok(w.increase(1))
		w.cloud.Step()
		w.refresh()
		failed := w.placeholders()[0]
		w.ok(w.delete(failed))
		w.ok(w.increase(1))
		w.refresh()
		equal(w, "failures", []string{""}, w.failureCodes())
		// The autoscaler backs a group off only for an id that it has not seen failing.
		equal(w, "the id is used again", false, w.placeholders()[0] == failed)
	})
}

func TestCapacityThatASuspendedGroupWaitsForHasFailed(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 1, 2)
		w.change(func(g *astypes.AutoScalingGroup) {
			g.SuspendedProcesses = []astypes.SuspendedProcess{{ProcessName: new("Launch")}}
		})
		w.refresh()
		equal(w, "failures", []string{"LaunchSuspended"}, w.failureCodes())
		w.ok(w.delete(w.placeholders()...))
		w.hasSize(1)
	})
}

func TestPlaceholdersThatCannotBeDeletedDoNotFail(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(3, 1, 5)
		w.cloud.FailLaunches(workers, awstest.NoCapacity)
		w.cloud.Step()
		w.refresh()
		equal(w, "failures", []string{"", "", "InsufficientCapacity", "InsufficientCapacity"}, w.failureCodes())
		waiting := w.placeholders()[:2]
		w.ok(w.delete(w.placeholders()[2:]...))
		w.refresh()
		equal(w, "failures at the minimum", []string{"", ""}, w.failureCodes())
		equal(w, "placeholders", waiting, w.placeholders())
		equal(w, "the group's failure", aws.FailureInsufficientCapacity, w.group().Failure.Code)
	})
}

func TestALaunchThatFailsAfterItsInstanceAppeared(t *testing.T) {
	scenario(t, func(w *world) {
		w.startInStates(1, "Pending")
		began := time.Now()
		time.Sleep(30 * time.Second)
		w.refresh()
		w.change(func(g *astypes.AutoScalingGroup) { g.Instances = nil })
		w.cloud.AddActivity(astypes.Activity{
			AutoScalingGroupName: new(workers), Description: new("Launching a new EC2 instance: i-1.  Status Reason: Instance became unhealthy"),
			StatusCode: "Cancelled", StatusMessage: new("Client.InternalError: Client error on launch"), StartTime: &began, EndTime: new(time.Now()),
		})
		w.refresh()
		equal(w, "failures", []string{"PermissionDenied"}, w.failureCodes())
	})
}

var threeZones = []string{"us-east-1a", "us-east-1b", "us-east-1c"}

// cycle lets AWS work for one of the autoscaler's loops.
func (w *world) cycle() {
	time.Sleep(10 * time.Second)
	w.cloud.Step()
	w.refresh()
}

func (w *world) startInZones(message string, failing ...string) {
	w.add(awstest.Group{Max: 20, Zones: threeZones})
	w.start(aws.Options{})
	for _, zone := range failing {
		w.cloud.FailZone(workers, zone, message)
	}
}

func TestAScaleUpSurvivesWhileAnyZoneHasCapacity(t *testing.T) {
	for _, nodes := range []int{1, 3} {
		scenario(t, func(w *world) {
			w.startInZones(awstest.NoCapacity, threeZones[:2]...)
			w.ok(w.increase(nodes))
			for range 4 {
				w.cycle()
				equal(w, "some node has failed", false, slices.Contains(w.failureCodes(), "InsufficientCapacity"))
			}
			equal(w, "machines", nodes, len(w.machines()))
		})
	}
}

func TestWhenAScaleUpAcrossZonesFails(t *testing.T) {
	const quota = "You have requested more vCPU capacity than your current vCPU limit of 32 allows."
	for name, test := range map[string]struct {
		message string
		failing []string
		stalls  bool
		cycles  int
	}{
		"every zone has failed":       {awstest.NoCapacity, threeZones, false, 3},
		"the cause is not the zone's": {quota, threeZones, false, 1},
		"a minute without progress":   {awstest.NoCapacity, threeZones[:1], true, 8},
	} {
		scenario(t, func(w *world) {
			w.startInZones(test.message, test.failing...)
			w.ok(w.increase(1))
			cycles := 1
			for w.cycle(); w.failureCodes()[0] == "" && cycles < 20; cycles++ {
				if test.stalls {
					time.Sleep(9 * time.Second)
					w.refresh()
				} else {
					w.cycle()
				}
			}
			equal(w, name+": cycles", test.cycles, cycles)
		})
	}
}

func TestAFailureShowsWhateverAWSsClockSays(t *testing.T) {
	for _, offset := range []time.Duration{-4 * time.Minute, -30 * time.Second, 30 * time.Second, 4 * time.Minute} {
		scenario(t, func(w *world) {
			w.cloud.SetClockOffset(offset)
			w.startWorkers(0, 0, 0)
			w.cloud.FailLaunches(workers, awstest.NoCapacity)
			w.ok(w.increase(1))
			w.cycle()
			equal(w, "failures", []string{"InsufficientCapacity"}, w.failureCodes())
			w.ok(w.delete(w.placeholders()...))
			w.ok(w.increase(1))
			w.refresh()
			equal(w, "failures of the next scale-up", []string{""}, w.failureCodes())
		})
	}
}

func TestLaunchesThatDieAfterPendingFail(t *testing.T) {
	for message, want := range map[string]struct {
		code   string
		cycles int
	}{
		"Instance became unhealthy. Termination Reason: Client.InvalidKMSKey.InvalidState": {"PermissionDenied", 2},
		"Lifecycle Action Completed with ABANDON Result":                                   {"LaunchFailed", 3}, // it may be a fluke
	} {
		scenario(t, func(w *world) {
			w.startWorkers(0, 1, 1)
			w.cloud.FailPending(workers, message)
			w.ok(w.increase(2))
			for range want.cycles {
				equal(w, "failed too early", false, slices.Contains(w.failureCodes(), want.code))
				w.cycle()
			}
			equal(w, "failures", []string{want.code, want.code}, w.failureCodes())
			for _, instance := range w.group().Instances {
				if instance.Failure != nil {
					w.ok(w.delete(instance.ProviderID))
				}
			}
			w.hasSize(1)
			w.hasNoVictims()
		})
	}
}

func TestAnOldFailureIsShownAndThenGivenUpOn(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 0, 1)
		w.cloud.FailLaunches(workers, awstest.NoCapacity)
		w.cloud.Step()
		time.Sleep(time.Hour)
		w.start(aws.Options{})
		equal(w, "the group's failure", aws.FailureInsufficientCapacity, w.group().Failure.Code)
		equal(w, "failures", []string{""}, w.failureCodes())
		time.Sleep(61 * time.Second)
		w.refresh()
		equal(w, "failures", []string{"InsufficientCapacity"}, w.failureCodes())
	})
}

func TestAWrongConfigurationMayBeOneZonesOwnFault(t *testing.T) {
	for _, message := range []string{"The subnet ID 'subnet-1' does not exist.", "The requested configuration is currently not supported."} {
		scenario(t, func(w *world) {
			w.startInZones(message, threeZones[0])
			w.ok(w.increase(1))
			w.cycle()
			equal(w, "failures after "+message, []string{""}, w.failureCodes())
		})
	}
}

func TestAnEarlierFailureDoesNotCountThoughTheIncreaseSawNoActivities(t *testing.T) {
	for _, offset := range []time.Duration{-2 * time.Minute, 0, 2 * time.Minute} {
		scenario(t, func(w *world) {
			w.cloud.SetClockOffset(offset)
			w.startWorkers(0, 3, 3)
			w.cloud.FailLaunches(workers, awstest.NoCapacity)
			w.cloud.SetDesired(workers, 4)
			w.cloud.Step()
			w.cloud.SetDesired(workers, 3)
			time.Sleep(30 * time.Second)

			w.cloud.Inject(awstest.Fault{Action: awstest.DescribeScalingActivities, Kind: awstest.Slow, Lag: 2 * time.Second, Times: 1})
			w.ok(w.increase(1))
			w.refresh()
			equal(w, "failures before AWS has tried", []string{""}, w.failureCodes())
			w.cycle()
			equal(w, "failures after", []string{"InsufficientCapacity"}, w.failureCodes())
		})
	}
}

func TestAnInstanceInALaunchHookNeverFails(t *testing.T) {
	scenario(t, func(w *world) {
		w.startDying()
		w.change(func(g *astypes.AutoScalingGroup) {
			for i := range g.Instances {
				if g.Instances[i].LifecycleState == astypes.LifecycleStatePending {
					g.Instances[i].LifecycleState = astypes.LifecycleStatePendingWait
				}
			}
		})
		w.refresh()
		equal(w, "failures", nil, w.failureCodes())
	})
}
