package aws_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/smithy-go"

	"github.com/asgprovider/asgprovider/aws"
	"github.com/asgprovider/asgprovider/aws/awstest"
)

// oddAWS answers in ways that the fake does not play.
type oddAWS struct {
	*awstest.Cloud
	// refuses has the error code with which an action is refused.
	refuses map[awstest.Action]string
}

// DescribeScalingActivities never answers for the whole account.
func (o *oddAWS) DescribeScalingActivities(ctx context.Context, in *autoscaling.DescribeScalingActivitiesInput, options ...func(*autoscaling.Options)) (*autoscaling.DescribeScalingActivitiesOutput, error) {
	if in.AutoScalingGroupName == nil {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return o.Cloud.DescribeScalingActivities(ctx, in, options...)
}

func (o *oddAWS) SetDesiredCapacity(ctx context.Context, in *autoscaling.SetDesiredCapacityInput, options ...func(*autoscaling.Options)) (*autoscaling.SetDesiredCapacityOutput, error) {
	if code := o.refuses[awstest.SetDesiredCapacity]; code != "" {
		return nil, &smithy.GenericAPIError{Code: code}
	}
	return o.Cloud.SetDesiredCapacity(ctx, in, options...)
}

func (o *oddAWS) TerminateInstanceInAutoScalingGroup(ctx context.Context, in *autoscaling.TerminateInstanceInAutoScalingGroupInput, options ...func(*autoscaling.Options)) (*autoscaling.TerminateInstanceInAutoScalingGroupOutput, error) {
	if code := o.refuses[terminate]; code != "" {
		return nil, &smithy.GenericAPIError{Code: code, Message: *in.InstanceId + " is not in the right state"}
	}
	return o.Cloud.TerminateInstanceInAutoScalingGroup(ctx, in, options...)
}

func (w *world) startOdd() *oddAWS {
	odd := &oddAWS{Cloud: w.cloud, refuses: map[awstest.Action]string{}}
	w.startWith(aws.ClientsFrom(odd), aws.Options{})
	time.Sleep(time.Minute)
	return odd
}

func TestManyGroupsGiveUpCapacitySafelyThoughTheAccountsActivitiesTimeOut(t *testing.T) {
	scenario(t, func(w *world) {
		for i := range 20 {
			w.add(awstest.Group{Name: fmt.Sprint(i), Max: 9, Desired: 3})
			w.cloud.SetDesired(fmt.Sprint(i), 4)
		}
		w.startOdd()
		var placeholders []string
		for _, group := range w.provider.Groups() {
			placeholders = append(placeholders, providerIDs(group, true)...)
		}
		w.cloud.Inject(awstest.Fault{Action: protect, Kind: awstest.Denied})
		w.cloud.Inject(awstest.Fault{Action: awstest.DescribeAutoScalingGroups, Kind: awstest.StaleRead, Lag: 5 * time.Second})
		w.cloud.Inject(awstest.Fault{Kind: awstest.Slow, Lag: 100 * time.Millisecond})
		w.cloud.Before("", w.cloud.Step)
		equal(w, "deletes of placeholders that had launched", 0, w.deleteEach(grpcTimeout, placeholders...))
		w.hasNoVictims()
	})
}

func TestARetainedInstanceThatAWSWillNotTerminateIsNotSaidToBeDeleted(t *testing.T) {
	scenario(t, func(w *world) {
		w.add(awstest.Group{Max: 9, Desired: 3})
		odd, node := w.startOdd(), w.machines()[0]
		w.cloud.RetainInstances(workers, true)
		w.ok(w.delete(node))
		w.cycle()
		odd.refuses[terminate] = "ValidationError"
		equal(w, "it failed", true, w.delete(node) != nil)
	})
}

func TestAHeavyInstanceGoesThoughAWSWillNotCoverIt(t *testing.T) {
	scenario(t, func(w *world) {
		w.add(awstest.Group{Max: 99, Desired: 7, InstanceTypes: []string{"m5.large"}, Weights: []int{4}})
		w.startOdd().refuses[awstest.SetDesiredCapacity] = "ScalingActivityInProgress"
		w.ok(w.delete(w.machines()[0]))
		equal(w, "desired capacity and terminations", []int{7, 1}, []int{w.desired(), len(w.cloud.Terminations())})
	})
}

func TestATerminationThatAWSKeepsRefusingFailsWithinSeconds(t *testing.T) {
	scenario(t, func(w *world) {
		w.add(awstest.Group{Max: 5, Desired: 3})
		w.startOdd().refuses[terminate] = "ValidationError"
		began := time.Now()
		w.mentions(fmt.Sprint(w.delete(w.machines()[0])), "AWS refused the write")
		equal(w, "within ten seconds", true, time.Since(began) < 10*time.Second)
	})
}
