package statemachine

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/asgprovider/asgprovider/aws/awstest"
)

// spy stands between the provider and the fake. It writes the transcript, and
// lets a round's weather strike at a chosen write.
type spy struct {
	*awstest.Cloud
	a *account
}

type option = func(*autoscaling.Options)

func (s spy) SetDesiredCapacity(ctx context.Context, in *autoscaling.SetDesiredCapacityInput, options ...option) (out *autoscaling.SetDesiredCapacityOutput, err error) {
	s.a.locked(func() { s.a.judgeProtection(s.a.group(*in.AutoScalingGroupName), int(*in.DesiredCapacity)) })()
	defer s.a.sending(s.a.group(*in.AutoScalingGroupName), awstest.SetDesiredCapacity, *in.DesiredCapacity)(&err)
	return s.Cloud.SetDesiredCapacity(ctx, in, options...)
}

func (s spy) SetInstanceProtection(ctx context.Context, in *autoscaling.SetInstanceProtectionInput, options ...option) (out *autoscaling.SetInstanceProtectionOutput, err error) {
	defer s.a.sending(s.a.group(*in.AutoScalingGroupName), awstest.SetInstanceProtection, *in.ProtectedFromScaleIn, slices.Clone(in.InstanceIds))(&err)
	return s.Cloud.SetInstanceProtection(ctx, in, options...)
}

func (s spy) LaunchInstances(ctx context.Context, in *autoscaling.LaunchInstancesInput, options ...option) (out *autoscaling.LaunchInstancesOutput, err error) {
	defer s.a.sending(s.a.group(*in.AutoScalingGroupName), awstest.LaunchInstances, *in.RequestedCapacity, in.AvailabilityZones)(&err)
	return s.Cloud.LaunchInstances(ctx, in, options...)
}

func (s spy) TerminateInstanceInAutoScalingGroup(ctx context.Context, in *autoscaling.TerminateInstanceInAutoScalingGroupInput, options ...option) (out *autoscaling.TerminateInstanceInAutoScalingGroupOutput, err error) {
	ids := slices.Clone(in.InstanceIds)
	if in.InstanceId != nil {
		ids = []string{*in.InstanceId}
	}
	g := s.a.judgeTermination(ids)
	defer s.a.sending(g, awstest.TerminateInstanceInAutoScalingGroup, ids, "decrement", *in.ShouldDecrementDesiredCapacity)(&err)
	out, err = s.Cloud.TerminateInstanceInAutoScalingGroup(ctx, in, options...)
	if isUntold(len(ids), out, err) {
		s.a.locked(func() { s.a.noteUntoldTermination(g, ids) })()
	}
	return out, err
}

type slowReplyKey struct{}

// DescribeAutoScalingGroups holds back the answer for as long as the context says.
func (s spy) DescribeAutoScalingGroups(ctx context.Context, in *autoscaling.DescribeAutoScalingGroupsInput, options ...option) (*autoscaling.DescribeAutoScalingGroupsOutput, error) {
	out, err := s.Cloud.DescribeAutoScalingGroups(ctx, in, options...)
	s.a.locked(func() {
		if s.a.round != nil {
			s.a.notef(nil, "  read %v: %v", in.AutoScalingGroupNames, err)
		}
	})()
	delay, _ := ctx.Value(slowReplyKey{}).(time.Duration)
	time.Sleep(delay)
	return out, err
}

func (a *account) group(name string) *group {
	return a.groups[slices.IndexFunc(a.groups, func(g *group) bool { return g.name == name })]
}

// sending is called as a write leaves the provider, and its result as the answer comes.
func (a *account) sending(g *group, action awstest.Action, what ...any) (answered func(*error)) {
	var r *round
	a.locked(func() {
		a.look(g) // or this write would hide one that has landed late
		a.notef(g, "  %s %v", action, what)
		if r = a.round; r != nil {
			r.inFlight++
		}
	})()
	time.Sleep(time.Millisecond) // lets concurrent calls overtake
	a.locked(func() { r.beforeWrite(a, g, action) })()
	return func(err *error) {
		a.mu.Lock()
		defer a.mu.Unlock()
		before := g.truth
		a.look(g)
		a.notef(g, "    answer %v; %v", *err, g.truth)
		if action != awstest.SetInstanceProtection {
			g.wroteAt = time.Now()
		} else {
			g.protectionSetAt = time.Now()
		}
		if r == nil || r.parts[g] == nil {
			a.judgeFollowUp(g, before)
		}
		r.afterWrite(a, action)
	}
}
