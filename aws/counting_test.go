package aws_test

import (
	"testing"
	"time"

	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/asgprovider/asgprovider/aws"
	"github.com/asgprovider/asgprovider/aws/awstest"
)

// startInStates starts on a group with one instance in each of the states.
func (w *world) startInStates(desired int32, states ...astypes.LifecycleState) {
	w.add(awstest.Group{Max: 20, Desired: len(states)})
	w.change(func(g *astypes.AutoScalingGroup) {
		g.DesiredCapacity = &desired
		for i, state := range states {
			g.Instances[i].LifecycleState = state
		}
	})
	w.start(aws.Options{})
}

func (w *world) states() (states []aws.InstanceState) {
	for _, instance := range w.group().Instances {
		if !instance.Placeholder {
			states = append(states, instance.State)
		}
	}
	return states
}

func TestLifecycleStates(t *testing.T) {
	for state, want := range map[astypes.LifecycleState]struct {
		states       []aws.InstanceState
		placeholders int
	}{
		"InService":            {[]aws.InstanceState{aws.Running}, 0},
		"Pending:Wait":         {[]aws.InstanceState{aws.Creating}, 0},
		"ReplacingRootVolume":  {[]aws.InstanceState{aws.Running}, 0},
		"SomethingNew":         {[]aws.InstanceState{aws.Running}, 0},
		"Terminating:Wait":     {[]aws.InstanceState{aws.Deleting}, 1},
		"Terminating:Retained": {[]aws.InstanceState{aws.Deleting}, 1},
		"Terminated":           {nil, 1},
		"Standby":              {nil, 1},
		"EnteringStandby":      {nil, 1},
		"Detaching":            {nil, 1},
		"Warmed:Pending":       {nil, 1},
		"Warmed:Terminating":   {nil, 1},
	} {
		scenario(t, func(w *world) {
			w.startInStates(1, state)
			equal(w, string(state)+" states", want.states, w.states())
			equal(w, string(state)+" placeholders", want.placeholders, len(w.placeholders()))
			w.hasSize(1)
		})
	}
}

func TestWarmPoolInstancesAreNeitherCountedNorDeleted(t *testing.T) {
	scenario(t, func(w *world) {
		w.startInStates(2, "InService", "InService", "Warmed:Stopped", "Warmed:Stopped", "Warmed:Stopped")
		equal(w, "machines", 2, len(w.machines()))
		w.fails(w.delete("aws:///us-east-1a/"+w.group().Observed.Instances[4].ID), aws.ErrNotInGroup)
		w.ok(w.increase(1))
		w.hasSize(3)
		equal(w, "placeholders", 1, len(w.placeholders()))
	})
}

func TestStandbyDoesNotHideAFailedLaunch(t *testing.T) {
	scenario(t, func(w *world) {
		w.startInStates(2, "InService", "Standby", "Terminating:Wait")
		w.cloud.FailLaunches(workers, awstest.NoCapacity)
		w.cloud.Step()
		w.refresh()
		equal(w, "failures", []string{"InsufficientCapacity"}, w.failureCodes())
	})
}

func TestWeightsAreConvertedToNodes(t *testing.T) {
	scenario(t, func(w *world) {
		w.add(awstest.Group{Max: 10, Desired: 3})
		w.change(useOverrides(weighted("m5.large", "1"), weighted("m5.xlarge", "2")))
		w.change(func(g *astypes.AutoScalingGroup) {
			g.DesiredCapacity, g.Instances[0].WeightedCapacity, g.Instances[0].InstanceType = new(int32(4)), new("2"), new("m5.xlarge")
		})
		w.start(aws.Options{})
		equal(w, "group", "workers (size 3, limits 0..9)", w.group().String())
		equal(w, "placeholders", 0, len(w.placeholders()))
		w.ok(w.increase(1))
		equal(w, "desired", 5, w.desired())
		w.ok(w.delete(w.machines()[0]))
		equal(w, "desired and target", []int{3, 3}, []int{w.desired(), w.group().TargetSize})
		w.hasNoVictims()
	})
}

func TestTheLastHeavyNodeCanBeDeleted(t *testing.T) {
	scenario(t, func(w *world) {
		w.add(awstest.Group{Max: 10})
		w.change(useOverrides(weighted("m5.2xlarge", "4")))
		w.cloud.SetDesired(workers, 1)
		w.cloud.Settle()
		w.start(aws.Options{})
		w.ok(w.delete(w.machines()...))
		w.hasSize(0)
		w.hasNoVictims()
	})
}

func TestCapacityTypesAreConvertedToNodes(t *testing.T) {
	for unit, perNode := range map[string]int{"vcpu": 4, "memory-mib": 16384} {
		scenario(t, func(w *world) {
			w.add(awstest.Group{Max: 10 * perNode})
			override := atLeast(4, 16384)
			override.InstanceRequirements.AllowedInstanceTypes = []string{"m5.xlarge"}
			w.change(useOverrides(override))
			w.change(func(g *astypes.AutoScalingGroup) { g.DesiredCapacityType = &unit })
			w.start(aws.Options{})
			w.ok(w.increase(3))
			w.cloud.Settle()
			w.refresh()
			w.ok(w.delete(w.machines()[0]))
			equal(w, unit, "workers (size 2, limits 0..10)", w.group().String())
			equal(w, unit+" desired", 2*perNode, w.desired())
			w.hasNoVictims()
		})
	}
}

func TestGroupsThatCannotGrowSayWhy(t *testing.T) {
	for reason, change := range map[string]func(*astypes.AutoScalingGroup){
		"Launch process is suspended": func(g *astypes.AutoScalingGroup) {
			g.SuspendedProcesses = []astypes.SuspendedProcess{{ProcessName: new("Launch")}}
		},
		"being deleted":          func(g *astypes.AutoScalingGroup) { g.Status = new("Delete in progress") },
		"only ecs.amazonaws.com": func(g *astypes.AutoScalingGroup) { g.Operator = &astypes.Operator{Principal: new("ecs.amazonaws.com")} },
		"weight of i-": func(g *astypes.AutoScalingGroup) {
			g.DesiredCapacityType, g.Instances[0].InstanceType = new("vcpu"), new("zz9.large")
		},
	} {
		scenario(t, func(w *world) {
			w.add(awstest.Group{Max: 10, Desired: 2})
			w.change(change)
			w.start(aws.Options{})
			w.refresh()
			w.fails(w.increase(1), aws.ErrBlocked)
			w.mentions(w.group().Block.String(), reason)
			equal(w, reason+": maximum", 2, w.group().MaxSize)
			equal(w, reason+": log lines", 1, w.logged(reason))
			w.hasWritten(0)
		})
	}
}

func nodeWith(providerID string) *corev1.Node {
	return &corev1.Node{Spec: corev1.NodeSpec{ProviderID: providerID}}
}

func TestForeignNodesHaveNoGroupQuietly(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 1, 1)
		before := w.log.String()
		for _, id := range []string{"", "aws:///us-east-1a/i-0abc", "eks-hybrid:///us-west-2/cluster/mi-1", "aws:///us-east-1a/abc/fargate-ip-10-0-0-1", "aws:///a/i-placeholder-", "aws:///a/i-placeholder-absent-1"} {
			_, found := w.provider.GroupForNode(id)
			equal(w, id+" has a group", false, found)
			equal(w, id, aws.PresenceUnknown, w.provider.Presence(nodeWith(id)))
		}
		equal(w, "log", before, w.log.String())
	})
}

func TestPlaceholdersResolveWhateverTheGroupIsCalled(t *testing.T) {
	scenario(t, func(w *world) {
		const name = "team/a-1/i-placeholder-b 2"
		w.add(awstest.Group{Name: name, Max: 1})
		w.cloud.SetDesired(name, 1)
		w.start(aws.Options{})
		group, _ := w.provider.GroupForNode(w.provider.Groups()[0].Instances[0].ProviderID)
		equal(w, "group", name, group.Name)
	})
}

func TestPresenceFollowsAnInstance(t *testing.T) {
	scenario(t, func(w *world) {
		w.startInStates(2, "InService", "InService", "Standby")
		deleted, disabled := nodeWith(w.machines()[0]), nodeWith(w.machines()[1])
		disabled.Annotations = map[string]string{"k8s.io/cluster-autoscaler-enabled": "false"}
		standby := nodeWith("aws:///us-east-1a/" + w.group().Observed.Instances[2].ID)
		w.ok(w.delete(deleted.Spec.ProviderID))
		terminating := w.provider.Presence(deleted)
		w.cloud.Settle()
		w.refresh()
		equal(w, "terminating, terminated, in Standby, annotated", []aws.Presence{aws.Present, aws.Gone, aws.Present, aws.Gone},
			[]aws.Presence{terminating, w.provider.Presence(deleted), w.provider.Presence(standby), w.provider.Presence(disabled)})
		w.ok(w.delete(deleted.Spec.ProviderID))
		w.hasSize(1)
	})
}

func TestAGroupWithNoFieldsHarmsNoOther(t *testing.T) {
	scenario(t, func(w *world) {
		w.cloud.PutGroup(astypes.AutoScalingGroup{AutoScalingGroupName: new("bare"), Instances: []astypes.Instance{{}}, MixedInstancesPolicy: &astypes.MixedInstancesPolicy{}})
		w.startWorkers(0, 1, 1)
		_, err := w.provider.Template("bare")
		w.mentions(err.Error(), `group "bare"`, "no launch template")
		w.ok(w.increase(1))
	})
}

// startWeighted starts on a group with one instance of each of the weights.
func (w *world) startWeighted(least, most, desired int32, weights ...string) {
	w.add(awstest.Group{Max: 99, Desired: len(weights)})
	w.change(useOverrides(weighted("m5.large", "1"), weighted("m5.2xlarge", "4")))
	w.change(func(g *astypes.AutoScalingGroup) {
		g.MinSize, g.MaxSize, g.DesiredCapacity = &least, &most, &desired
		for i := range weights {
			g.Instances[i].WeightedCapacity = &weights[i]
		}
	})
	w.start(aws.Options{})
}

func TestTheMinimumOfHeavyNodesCountsTheirWeight(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWeighted(8, 20, 20, "4", "4", "4", "4", "4")
		equal(w, "group", "workers (size 5, limits 2..5)", w.group().String())
	})
}

func TestAnInstanceThatAWarmPoolReusesCountsAgain(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 2, 2)
		before, _ := w.cloud.Group(workers)
		w.ok(w.delete(w.machines()[0]))
		w.cloud.Settle()
		time.Sleep(5 * time.Minute)
		w.cloud.PutGroup(before)
		w.cloud.AddActivity(astypes.Activity{
			AutoScalingGroupName: new(workers), StatusCode: "Successful", Description: new("Launching a new EC2 instance from warm pool: " + *before.Instances[0].InstanceId),
		})
		w.refresh()
		w.fails(w.decrease(1), aws.ErrLimit)
		equal(w, "states", []aws.InstanceState{aws.Running, aws.Running}, w.states())
	})
}

func TestAGroupThatIsBeingDeletedIsNotShrunk(t *testing.T) {
	scenario(t, func(w *world) {
		w.startWorkers(0, 2, 4)
		machine := w.machines()[0]
		w.change(func(g *astypes.AutoScalingGroup) { g.Status = new("Delete in progress") })
		w.fails(w.decrease(1), aws.ErrBlocked)
		w.fails(w.delete(machine), aws.ErrBlocked)
		group := w.group()
		equal(w, "minimum, target, maximum and nodes", []int{2, 2, 2, 2}, []int{group.MinSize, group.TargetSize, group.MaxSize, len(group.Instances)})
	})
}
