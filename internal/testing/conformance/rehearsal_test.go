package conformance

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/asgprovider/asgprovider/aws"
	"github.com/asgprovider/asgprovider/aws/awstest"
	"github.com/asgprovider/asgprovider/internal/testing/mototest"
	"github.com/asgprovider/asgprovider/internal/testing/testenv"
)

var managedGroup = ekstypes.Nodegroup{
	ClusterName: new("cluster"), NodegroupName: new("managed"), CapacityType: "SPOT", AmiType: "AL2_x86_64", DiskSize: new(int32(40)),
	Labels: map[string]string{"team": "ml"}, Tags: map[string]string{"cost": "7"},
	Taints: []ekstypes.Taint{{Key: new("gpu"), Value: new("yes"), Effect: "NO_SCHEDULE"}},
}

// seededAccount has Amazon's image, what a run does not create on real AWS, and
// somebody else's group, which is as like the run's own as it could be.
func seededAccount() *awstest.Cloud {
	cloud := awstest.New()
	cloud.PutImage(ec2types.Image{
		ImageId: new("ami-0a2023"), Name: new("al2023-ami-2023.9.20260105.0-kernel-6.1-x86_64"), ImageOwnerAlias: new("amazon"),
		Architecture: "x86_64", VirtualizationType: "hvm", RootDeviceName: new("/dev/xvda"), State: "available",
	})
	for _, name := range []string{"old", "older"} {
		cloud.PutLaunchConfiguration(astypes.LaunchConfiguration{LaunchConfigurationName: &name, InstanceType: new("t3.small"), ImageId: new("ami-1")})
	}
	cloud.PutNodegroup(managedGroup)
	cloud.AddGroup(awstest.Group{Name: runTag + "-anotherrunid-blue", Max: 5, Desired: 2, Tags: map[string]string{runTag: runTag + "-anotherrunid", "colour": "blue"}})
	return cloud
}

func serve(t *testing.T, cloud *awstest.Cloud) (endpoint string) {
	server := httptest.NewServer(cloud)
	t.Cleanup(server.Close)
	return server.URL
}

// inventory lists an account's groups, instances and the templates that a run could leave.
func inventory(t *testing.T, clients aws.Clients) map[string][]string {
	t.Helper()
	ctx := context.WithoutCancel(t.Context())
	groups, err := clients.AutoScaling.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{})
	noError(t, err)
	all := map[string][]string{}
	for _, group := range groups.AutoScalingGroups {
		all["group "+*group.AutoScalingGroupName] = idsOf(group)
	}
	var names []*string
	if moto, ok := clients.EC2.(*ec2.Client); ok { // moto can't list every template's versions
		out, err := moto.DescribeLaunchTemplates(ctx, nil)
		noError(t, err)
		for _, template := range out.LaunchTemplates {
			names = append(names, template.LaunchTemplateName)
		}
	} else {
		out, err := clients.EC2.DescribeLaunchTemplateVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{Versions: []string{"$Latest"}})
		noError(t, err)
		for _, version := range out.LaunchTemplateVersions {
			names = append(names, version.LaunchTemplateName)
		}
	}
	if len(names) == 0 {
		t.Fatal("the other group's template is not listed")
	}
	for _, name := range names {
		all["template "+*name] = nil
	}
	return all
}

// wantUnchanged checks the account after the clean-ups that are registered later.
func wantUnchanged(t *testing.T, clients aws.Clients) {
	before := inventory(t, clients)
	t.Cleanup(func() { expect(t, "the account", before, inventory(t, clients)) })
}

func fakeSandbox(t *testing.T, cloud *awstest.Cloud) *sandbox {
	wantUnchanged(t, aws.ClientsFrom(cloud))
	return &sandbox{ctx: t.Context(), Clients: aws.ClientsFrom(cloud), build: fakeBuilder{cloud}, pause: cloud.Step, seeded: true}
}

func wantAnswers(t *testing.T, answers, starts map[string]string) {
	t.Helper()
	for question, start := range starts {
		if !strings.HasPrefix(answers[question], start) {
			t.Errorf("%s: %q, want %q", question, answers[question], start)
		}
	}
}

func TestFakeInProcess(t *testing.T) {
	t.Parallel()
	cloud := seededAccount()
	wantAnswers(t, fakeSandbox(t, cloud).runAll(t), map[string]string{
		"reads that lag a write": "0 of 10",
		"terminating twice":      "desired 3 -> 1, accepted",
		"a batch":                "desired 3 -> 1, accepted, Activities [0:InProgress 1:InProgress]",
		"terminating an instance that is launching":         "it was Pending; desired 3 -> 2, accepted",
		"protecting an instance that is launching":          "it was Pending; 0 of 2 protected, refused with ValidationError (The instance ITS ID",
		"lowering past a launch, with the others protected": "2 of the 2",
		"where a launch shows first":                        "in the activities: true, in the listing: true",
		"activities of the whole account":                   "the first page has ours: true",
		"writes at the same time":                           "of the sizes 1 to 4: accepted, accepted, accepted, accepted",
		"a write whose caller hangs up":                     "desired 0 -> 1",
		"a batch that crosses the minimum":                  "desired 3 -> 3, refused with ValidationError",
		"LaunchInstances":                                   "desired 0 -> 2, accepted, 2 of 2 launched",
		"LaunchInstances with a used token":                 "the same ids: true",
		"LaunchInstances past the maximum":                  "desired 0 -> 0, refused with ValidationError",
		"LaunchInstances that fails":                        "desired 0 -> 0, accepted, 0 of 1 launched, errors [SpotMaxPriceTooLow]; 1 activities",
		"LaunchInstances with a warm pool":                  "desired 0 -> 0, refused with UnsupportedOperation",
	})
	// The few that are left go with their groups.
	if launched := len(cloud.Terminations()); launched > statedLaunches {
		t.Errorf("the run launched over %d instances, and says that it launches about %d", launched, statedLaunches)
	}
}

// This one plays other readings, to show that the questions tell them apart.
func TestFakeOverHTTP(t *testing.T) {
	t.Parallel()
	cloud := seededAccount()
	cloud.SetRepeatedTermination(awstest.RepeatIsIgnored)
	cloud.SetLaunchReading(awstest.LaunchReading{Desired: awstest.AddsNothing, Maximum: awstest.MaximumClips})
	cloud.RefuseWhileLaunching(true)
	cloud.AnswerBatchesInActivity(true)
	b := fakeSandbox(t, cloud)
	b.Clients = aws.ClientsFromConfig(mototest.Config(serve(t, cloud)))
	wantAnswers(t, b.runAll(t), map[string]string{
		"terminating twice":                         "desired 3 -> 2, accepted",
		"terminating an instance that is launching": "it was Pending; desired 3 -> 3, refused with ScalingActivityInProgress",
		"a batch":                          "desired 3 -> 1, accepted, Activities [], Activity 0:InProgress",
		"a batch with an id twice":         "desired 3 -> 2, accepted",
		"LaunchInstances":                  "desired 0 -> 0, accepted, 2 of 2 launched",
		"LaunchInstances past the maximum": "desired 0 -> 0, accepted, 1 of 2 launched",
	})
}

func TestDeletingOutlastsFaultsAndNamesWhatIsLeft(t *testing.T) {
	t.Parallel()
	cloud := seededAccount()
	b := fakeSandbox(t, cloud)
	b.create(t)
	remove := cloud.Inject(awstest.Fault{Action: awstest.DescribeLaunchTemplateVersions, Kind: awstest.Unavailable})
	if err := b.delete(); err == nil || !strings.Contains(err.Error(), "-delete-run="+b.run) {
		t.Errorf("with EC2 down: %v", err)
	}
	remove()
	cloud.Inject(awstest.Fault{Kind: awstest.Throttled, Times: 20}) // for the clean-up
}

// realAWSCommand runs TestRealAWS as its user would. Its environment holds only
// dummy keys and a loopback endpoint.
func realAWSCommand(t *testing.T, endpoint string, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), os.Args[0], append([]string{"-test.run=^TestRealAWS$", "-test.v", "-test.timeout=2h", "-moto"}, args...)...)
	command.Env = testenv.AWSEnv(endpoint)
	return command
}

const optIn = "-real-aws=us-east-1"

func TestTheRealTestMakesNoCallUnlessProperlyAsked(t *testing.T) {
	t.Parallel()
	cloud := seededAccount()
	endpoint := serve(t, cloud)
	for want, args := range map[string][]string{
		"--- SKIP":          nil,
		"-timeout 2h":       {optIn, "-test.timeout=10m"},
		"-delete-run takes": {optIn, "-delete-run=production"},
	} {
		if output, _ := realAWSCommand(t, endpoint, args...).CombinedOutput(); !strings.Contains(string(output), want) {
			t.Errorf("%q: want %q in:\n%s", args, want, output)
		}
	}
	expect(t, "calls", 0, cloud.Calls(""))
}

// stoppedRun signals a run in the middle of its first termination, and returns its id.
func stoppedRun(t *testing.T, endpoint string, signal os.Signal) (run string) {
	target, err := url.Parse(endpoint)
	noError(t, err)
	process, forward := make(chan *os.Process, 1), httputil.NewSingleHostReverseProxy(target)
	var signalled atomic.Bool
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if bytes.Contains(body, []byte("Action=TerminateInstance")) && !signalled.Swap(true) {
			_ = (<-process).Signal(signal)
			<-r.Context().Done()
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()

	var output strings.Builder
	command := realAWSCommand(t, proxy.URL, optIn)
	command.Stdout = &output
	noError(t, command.Start())
	process <- command.Process
	if err := command.Wait(); err == nil || !signalled.Load() {
		t.Fatalf("the run was not stopped: %v\n%s", err, &output)
	}
	_, rest, _ := strings.Cut(output.String(), "creating ")
	run, _, _ = strings.Cut(rest, "-*")
	return run
}

func TestMoto(t *testing.T) {
	t.Parallel()
	server := mototest.Start(t, seededAccount())
	server.AddNodegroup(t, managedGroup)
	clients := aws.Clients{AutoScaling: server.AutoScaling, EC2: server.EC2}

	t.Run("what a real run leaves out", func(t *testing.T) {
		b := sandboxOn(t.Context(), mototest.Config(server.URL))
		b.seeded = true
		b.configurationsAreFound(t)
		b.nodegroupsAreFound(t)
		b.typesAgreeWithTheCatalogue(t)
	})
	t.Run("the real test", func(t *testing.T) {
		wantUnchanged(t, clients)
		output, err := realAWSCommand(t, server.URL, optIn).CombinedOutput()
		if err != nil || !strings.Contains(string(output), "terminating twice: desired 3 -> 2") {
			t.Errorf("%v:\n%s", err, output)
		}
	})
	t.Run("interrupted", func(t *testing.T) {
		wantUnchanged(t, clients)
		stoppedRun(t, server.URL, os.Interrupt)
	})
	t.Run("killed", func(t *testing.T) {
		wantUnchanged(t, clients)
		run := stoppedRun(t, server.URL, os.Kill)
		scheduled, err := server.AutoScaling.DescribeScheduledActions(t.Context(), &autoscaling.DescribeScheduledActionsInput{AutoScalingGroupName: new(run + "-blue")})
		noError(t, err)
		if actions := scheduled.ScheduledUpdateGroupActions; len(actions) != 1 {
			t.Errorf("%d scheduled actions would empty the group", len(actions))
		}
		if output, err := realAWSCommand(t, server.URL, optIn, "-delete-run="+run).CombinedOutput(); err != nil {
			t.Errorf("%v:\n%s", err, output)
		}
	})
}
