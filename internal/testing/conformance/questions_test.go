package conformance

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/smithy-go"
)

// asked is the group that most questions use.
const asked = "questions"

// askQuestions records what AWS does where it documents nothing. Any answer
// passes, since the provider must be right under each.
func (b *sandbox) askQuestions(t *testing.T) map[string]string {
	answers := map[string]string{}
	var report strings.Builder
	for _, question := range []struct {
		name string
		ask  func(*testing.T) string
	}{
		{"reads that lag a write", b.askLag},
		{"most tag filters", b.askFilters},
		{"activities of an unknown group", b.askUnknownGroup},
		{"a page of 1001 images", b.askImagePage},
		{"a page of matching types", b.askTypePage},
		{"terminating twice", b.askRepeat},
		{"terminating with Terminate suspended", b.askSuspendedTerminate},
		{"terminating an instance that is launching", b.askTerminateLaunching},
		{"protecting an instance that is launching", b.askProtectLaunching},
		{"lowering past a launch, with the others protected", b.askProtectedLowering},
		{"where a launch shows first", b.askListingOrder},
		{"which states count as capacity", b.askCounting},
		{"a batch", b.askBatch},
		{"a batch with an id twice", b.askBatchWithDuplicate},
		{"a batch with a terminating instance", b.askBatchWithTerminating},
		{"a batch with an instance that is gone", b.askBatchWithGone},
		{"a batch that crosses the minimum", b.askBatchAtMinimum},
		{"the words of activities", b.askWords},
		{"activities of the whole account", b.askAccountActivities},
		{"writes at the same time", b.askConcurrentWrites},
		{"a write whose caller hangs up", b.askAbandonedWrite},
		{"LaunchInstances", b.askLaunch},
		{"LaunchInstances with a used token", b.askLaunchAgain},
		{"LaunchInstances past the maximum", b.askLaunchAtMaximum},
		{"LaunchInstances with Launch suspended", b.askSuspendedLaunch},
		{"LaunchInstances that fails", b.askFailedLaunch},
		{"LaunchInstances with a warm pool", b.askLaunchWithWarmPool},
	} {
		t.Run(question.name, func(t *testing.T) {
			answers[question.name] = question.ask(t)
			fmt.Fprintf(&report, "\n%s: %s", question.name, answers[question.name])
		})
	}
	t.Log("what the account did:" + report.String())
	return answers
}

// outcome describes how a call ended.
func (b *sandbox) outcome(t *testing.T, err error) string {
	t.Helper()
	noError(t, b.ctx.Err())
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return fmt.Sprintf("refused with %s (%s)", refusal.ErrorCode(), refusal.ErrorMessage())
	} else if err != nil {
		return fmt.Sprintf("failed (%v)", err)
	}
	return "accepted"
}

// effect adds the desired capacity, once reads have had time to catch up.
func (b *sandbox) effect(t *testing.T, group string, before int, err error) string {
	t.Helper()
	b.pause()
	b.pause()
	return fmt.Sprintf("desired %d -> %d, %s", before, *b.group(t, group).DesiredCapacity, b.outcome(t, err))
}

func (b *sandbox) askLag(t *testing.T) string {
	const writes = 10
	b.suspend(t, asked, "Launch")
	var stale int
	for i := range int32(writes) {
		size := (i + 1) % 2 // ends at 0
		if b.setDesired(t, asked, size); *b.group(t, asked).DesiredCapacity != size {
			stale++
		}
		b.pause()
	}
	return fmt.Sprintf("%d of %d", stale, writes)
}

func (b *sandbox) askFilters(t *testing.T) string {
	for _, count := range []int{6, 11, 21, 51} {
		_, err := b.AutoScaling.DescribeAutoScalingGroups(b.ctx, &autoscaling.DescribeAutoScalingGroupsInput{
			Filters: slices.Repeat([]astypes.Filter{filter("tag:"+runTag, b.run)}, count),
		})
		if err != nil {
			return fmt.Sprintf("%d are %s", count, b.outcome(t, err))
		}
	}
	return "51 are accepted"
}

func (b *sandbox) askUnknownGroup(t *testing.T) string {
	_, err := b.AutoScaling.DescribeScalingActivities(b.ctx, &autoscaling.DescribeScalingActivitiesInput{AutoScalingGroupName: b.name("absent")}, once)
	return b.outcome(t, err)
}

func (b *sandbox) askImagePage(t *testing.T) string {
	_, err := b.EC2.DescribeImages(b.ctx, &ec2.DescribeImagesInput{
		MaxResults: new(int32(1001)), Filters: []ec2types.Filter{{Name: new("image-id"), Values: []string{*b.image.ImageId}}},
	})
	return b.outcome(t, err)
}

func (b *sandbox) askTypePage(t *testing.T) string {
	out, err := b.EC2.GetInstanceTypesFromInstanceRequirements(b.ctx, &ec2.GetInstanceTypesFromInstanceRequirementsInput{
		ArchitectureTypes: []ec2types.ArchitectureType{ec2types.ArchitectureTypeX8664}, VirtualizationTypes: []ec2types.VirtualizationType{ec2types.VirtualizationTypeHvm},
		InstanceRequirements: &ec2types.InstanceRequirementsRequest{
			VCpuCount: &ec2types.VCpuCountRangeRequest{Min: new(int32(1))}, MemoryMiB: &ec2types.MemoryMiBRequest{Min: new(int32(1))},
		},
	}, func(options *ec2.Options) { options.RetryMaxAttempts = 1 })
	if err != nil {
		return b.outcome(t, err)
	}
	return fmt.Sprintf("%d types, more pages: %t", len(out.InstanceTypes), out.NextToken != nil)
}

// threeInstances starts a question from the same state, whatever the last one did.
func (b *sandbox) threeInstances(t *testing.T) []string {
	t.Helper()
	return idsOf(b.resize(t, asked, 3))
}

func (b *sandbox) askRepeat(t *testing.T) string {
	ids := b.threeInstances(t)
	noError(t, b.terminate(ids[0], true))
	return b.effect(t, asked, 3, b.terminate(ids[0], true))
}

func (b *sandbox) stateOf(t *testing.T, id string) astypes.LifecycleState {
	t.Helper()
	for _, instance := range b.group(t, asked).Instances {
		if *instance.InstanceId == id {
			return instance.LifecycleState
		}
	}
	return "gone"
}

func (b *sandbox) askSuspendedTerminate(t *testing.T) string {
	ids := b.threeInstances(t)
	b.suspend(t, asked, "Terminate")
	return fmt.Sprintf("%s; the instance is %s", b.effect(t, asked, 3, b.terminate(ids[0], true)), b.stateOf(t, ids[0]))
}

// askCounting watches a replacement. If Terminating counted, it would come only
// after the old instance has gone; if Pending did not, more than one would come.
func (b *sandbox) askCounting(t *testing.T) string {
	ids := b.threeInstances(t)
	noError(t, b.terminate(ids[0], false))
	var oldState astypes.LifecycleState
	launched := map[string]bool{}
	b.await(t, "the replacement", func() (inService bool) {
		for _, instance := range b.group(t, asked).Instances {
			if !slices.Contains(ids, *instance.InstanceId) {
				launched[*instance.InstanceId], inService = true, inService || instance.LifecycleState == astypes.LifecycleStateInService
			}
		}
		if len(launched) > 0 && oldState == "" {
			oldState = b.stateOf(t, ids[0])
		}
		return inService
	})
	return fmt.Sprintf("%d launched in place of one, when that was %s", len(launched), oldState)
}

// batch also says which of the ids, by position, the answer's activities name, and in what state.
func (b *sandbox) batch(t *testing.T, before int, ids ...string) string {
	t.Helper()
	out, err := b.AutoScaling.TerminateInstanceInAutoScalingGroup(b.ctx, &autoscaling.TerminateInstanceInAutoScalingGroupInput{
		AutoScalingGroupName: b.name(asked), InstanceIds: ids, ShouldDecrementDesiredCapacity: new(true),
	}, once)
	answer := b.effect(t, asked, before, err)
	if err != nil {
		return answer
	}
	describe := func(activity astypes.Activity) string {
		position := slices.IndexFunc(ids, func(id string) bool { return strings.Contains(awssdk.ToString(activity.Description), id) })
		return fmt.Sprint(position, ":", activity.StatusCode)
	}
	var activities []string
	for _, activity := range out.Activities {
		activities = append(activities, describe(activity))
	}
	if answer += fmt.Sprintf(", Activities %v", activities); out.Activity != nil {
		answer += ", Activity " + describe(*out.Activity)
	}
	return answer
}

func (b *sandbox) askBatch(t *testing.T) string {
	ids := b.threeInstances(t)
	return b.batch(t, 3, ids[1], ids[0])
}

func (b *sandbox) askBatchWithDuplicate(t *testing.T) string {
	ids := b.threeInstances(t)
	return b.batch(t, 3, ids[0], ids[0])
}

func (b *sandbox) askBatchWithTerminating(t *testing.T) string {
	ids := b.threeInstances(t)
	noError(t, b.terminate(ids[0], true))
	return b.batch(t, 2, ids[0], ids[1])
}

func (b *sandbox) askBatchWithGone(t *testing.T) string {
	ids := b.threeInstances(t)
	noError(t, b.terminate(ids[0], true))
	b.awaitSize(t, asked, 2)
	return b.batch(t, 2, ids[0], ids[1])
}

func (b *sandbox) askBatchAtMinimum(t *testing.T) string {
	ids := b.threeInstances(t)
	b.setLimits(t, asked, 2, maxSize)
	defer b.setLimits(t, asked, 0, maxSize)
	return b.batch(t, 3, ids[0], ids[1])
}

func (b *sandbox) activities(t *testing.T, group string) ([]astypes.Activity, error) {
	t.Helper()
	out, err := b.AutoScaling.DescribeScalingActivities(b.ctx, &autoscaling.DescribeScalingActivitiesInput{AutoScalingGroupName: b.name(group)}, once)
	if err != nil {
		return nil, err
	}
	return out.Activities, nil
}

// askAccountActivities follows a question that leaves this run with the account's newest activities.
func (b *sandbox) askAccountActivities(t *testing.T) string {
	began := time.Now()
	out, err := b.AutoScaling.DescribeScalingActivities(b.ctx, &autoscaling.DescribeScalingActivitiesInput{MaxRecords: new(int32(100))}, once)
	if err != nil {
		return b.outcome(t, err)
	}
	hasOurs := slices.ContainsFunc(out.Activities, func(a astypes.Activity) bool { return awssdk.ToString(a.AutoScalingGroupName) == *b.name(asked) })
	return fmt.Sprintf("the first page has ours: %t, after %s", hasOurs, time.Since(began).Round(time.Second/2))
}

func words(a astypes.Activity) string {
	return fmt.Sprintf("\n  %s | %s | %s | %s", a.StatusCode, awssdk.ToString(a.Description), awssdk.ToString(a.Cause), awssdk.ToString(a.Details))
}

func (b *sandbox) askWords(t *testing.T) string {
	activities, err := b.activities(t, asked)
	answer := b.outcome(t, err)
	for _, kind := range []string{"Launching", "Terminating"} {
		if i := slices.IndexFunc(activities, func(a astypes.Activity) bool { return strings.HasPrefix(awssdk.ToString(a.Description), kind) }); i >= 0 {
			answer += words(activities[i])
		}
	}
	return answer
}
