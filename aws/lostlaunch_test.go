package aws_test

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/asgprovider/asgprovider/aws"
	"github.com/asgprovider/asgprovider/aws/awstest"
)

func TestALostLaunchWhoseRepeatIsTurnedAwayLaunchesOnce(t *testing.T) {
	underEachReading(t, func(w *world) {
		w.startSplit(0, 3, 10)
		w.cloud.Inject(awstest.Fault{Action: awstest.LaunchInstances, Kind: awstest.LostReply, Times: 1})
		w.cloud.Inject(awstest.Fault{Action: awstest.LaunchInstances, Kind: awstest.Denied, Times: 1})
		_ = w.grow(zoneA, 2) // it may be unconfirmed
		w.hasNoVictims()
		equal(w, "the desired capacity", 5, w.desired())
	})
}

func TestALaunchThatIsNeverAnsweredIsNoSurplus(t *testing.T) {
	underEachReading(t, func(w *world) {
		w.startSplit(0, 3, 10)
		w.cloud.Inject(awstest.Fault{Action: awstest.LaunchInstances, Kind: awstest.LostReply})
		_ = w.grow(zoneA, 2) // it is unconfirmed
		w.hasNoVictims()
		equal(w, "the desired capacity", 5, w.desired())
	})
}

func TestReadsBackOffThoughOnlyAPollHasShownALaunch(t *testing.T) {
	scenario(t, func(w *world) {
		const describe = awstest.DescribeAutoScalingGroups
		w.startSplit(0, 3, 20)
		w.cloud.Before(awstest.LaunchInstances, func() {
			w.cloud.Inject(awstest.Fault{Action: describe, Kind: awstest.Slow, Lag: time.Second, Times: 1})
			w.cloud.Inject(awstest.Fault{Action: describe, Kind: awstest.Unavailable, Times: 1})
		})
		var caller sync.WaitGroup
		caller.Go(func() { w.ok(w.grow(zoneA, 1)) })
		time.Sleep(time.Second / 2)
		w.refresh() // overtakes the writer's read
		w.cloud.Inject(awstest.Fault{Action: describe, Kind: awstest.Slow, Lag: 20 * time.Millisecond})
		allow, before := w.cloud.Inject(awstest.Fault{Action: describe, Kind: awstest.Denied}), w.cloud.Calls(describe)
		time.Sleep(time.Minute)
		equal(w, "under 30 reads in a minute", true, w.cloud.Calls(describe)-before < 30)
		allow()
		caller.Wait()
		time.Sleep(2 * time.Minute)
	})
}

func TestALostLaunchOfEqualWeightsMakesNoRoomForAReplacement(t *testing.T) {
	scenario(t, func(w *world) {
		w.add(awstest.Group{Max: 24, Desired: 4, Zones: threeZones, InstanceTypes: []string{"m5.large"}, Weights: []int{2}})
		w.change(suspendRebalancing)
		w.start(aws.Options{SplitZones: true})
		time.Sleep(time.Minute)
		w.cloud.Before(awstest.LaunchInstances, sync.OnceFunc(func() { w.cloud.Replace(w.group().Instances[0].ID, awstest.InstanceRefresh) }))
		w.cloud.Inject(awstest.Fault{Action: awstest.LaunchInstances, Kind: awstest.LostReply, Times: 1})
		w.ok(w.grow(zoneC, 1))
		time.Sleep(time.Minute)
		equal(w, "desired capacity", 6, w.desired())
	})
}

func TestALostLaunchInAShiftedZoneMakesNoRoomForALaterReplacement(t *testing.T) {
	scenario(t, func(w *world) {
		w.startSplit(0, 3, 10)
		w.cloud.ShiftAwayFrom(workers, "us-east-1c")
		w.cloud.Inject(awstest.Fault{Action: awstest.LaunchInstances, Kind: awstest.LostReply, Times: 1})
		w.ok(w.grow(zoneC, 1))
		equal(w, "failed placeholders", 1, len(w.failureCodes()))
		time.Sleep(10 * time.Second)
		w.cloud.Replace(w.group().Instances[0].ID, awstest.InstanceRefresh)
		time.Sleep(time.Minute)
		equal(w, "desired capacity", 3, w.desired())
	})
}

func TestALaunchThatLandsAfterAWSHasFilledItsRoomCostsNoNode(t *testing.T) {
	underEachReading(t, func(w *world) {
		w.startSplit(0, 3, 10)
		w.cloud.Inject(awstest.Fault{Action: awstest.LaunchInstances, Kind: awstest.LostReply, TakesEffect: true, Lag: 7 * time.Second})
		time.AfterFunc(6*time.Second, w.cloud.Step)
		w.fails(w.grow(zoneA, 2), aws.ErrUnconfirmed)
		time.Sleep(2 * time.Minute)
		equal(w, "desired capacity", 7, w.desired())
	})
}

// brokenProxy answers the second launch with a bare HTTP 500, as an endpoint without the call would.
type brokenProxy struct {
	*awstest.Cloud
	launches int
}

func (p *brokenProxy) LaunchInstances(ctx context.Context, in *autoscaling.LaunchInstancesInput, options ...func(*autoscaling.Options)) (*autoscaling.LaunchInstancesOutput, error) {
	if p.launches++; p.launches == 2 {
		return nil, &smithyhttp.ResponseError{Response: &smithyhttp.Response{Response: &http.Response{StatusCode: http.StatusInternalServerError}}, Err: errors.New("no body")}
	}
	return p.Cloud.LaunchInstances(ctx, in, options...)
}

func TestALostLaunchWhoseRepeatMeetsABareServerErrorLaunchesOnce(t *testing.T) {
	underEachReading(t, func(w *world) {
		w.startSplit(0, 3, 10)
		w.startWith(aws.ClientsFrom(&brokenProxy{Cloud: w.cloud}), aws.Options{SplitZones: true})
		w.cloud.Inject(awstest.Fault{Action: awstest.LaunchInstances, Kind: awstest.LostReply, Times: 1})
		w.ok(w.grow(zoneA, 2))
		w.hasTargets(5, 3, 1, 1)
	})
}

func TestALaunchGetsItsRoomAfterAnOutageOfWrites(t *testing.T) {
	underEachReading(t, func(w *world) {
		w.startSplit(0, 3, 10)
		time.AfterFunc(3*time.Minute, w.cloud.Inject(awstest.Fault{Action: awstest.SetDesiredCapacity, Kind: awstest.Unavailable}))
		w.ok(w.grow(zoneA, 2))
		time.Sleep(10 * time.Minute)
		w.hasTargets(5, 3, 1, 1)
	})
}
