package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/asgprovider/asgprovider/internal/nodetag"
)

// whyCase is a pod, and a group of the same name that only this pod selects.
type whyCase struct {
	name, spec, resources string
	// obstacle is empty for a pod that gets its node.
	obstacle string
}

var whyCases = []whyCase{
	{name: "plain"},
	{name: "tainted-tolerant", spec: "tolerations: [{key: dedicated, operator: Exists}]"},
	{name: "beside-the-daemon", resources: "cpu: 1430m"},
	{name: "disk", resources: "ephemeral-storage: 15Gi"},
	{name: "volume-here", spec: "volumes: [{name: data, persistentVolumeClaim: {claimName: us-east-1a}}]"},
	{name: "second-term", spec: requiring("{matchExpressions: [{key: rack, operator: Exists}]}, {matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]}")},
	{name: "zone-spread", spec: spreading(corev1.LabelTopologyZone)},
	{name: "alone-on-its-host", spec: withPods("podAntiAffinity", "alone-on-its-host")},
	{name: "next-to-the-daemon", spec: withPods("podAffinity", "agent")},
	{name: "light-runtime", spec: "runtimeClassName: sandbox", resources: "cpu: 900m"},

	{name: "over-the-daemon", resources: "cpu: 1431m", obstacle: "Resource"},
	{name: "tainted", obstacle: "Taint"},
	{name: "arm", spec: requiring("{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [arm64]}]}"), obstacle: "Label"},
	{name: "volume-elsewhere", spec: "volumes: [{name: data, persistentVolumeClaim: {claimName: us-east-1c}}]", obstacle: "VolumeZone"},
	{name: "no-claim", spec: "volumes: [{name: data, persistentVolumeClaim: {claimName: absent}}]", obstacle: "Claim"},
	{name: "full", obstacle: "AtMaximum"},
	{name: "port", obstacle: "HostPort"},
	{name: "expendable", spec: "priorityClassName: overnight", obstacle: "Expendable"},
	{name: "rack-spread", spec: spreading("rack"), obstacle: "Spread"},
	{name: "next-to-nothing", spec: withPods("podAffinity", "absent"), obstacle: "PodAffinity"},
	{name: "device", spec: "resourceClaims: [{name: gpu, resourceClaimName: gpu}]", obstacle: "DeviceClaim"},
}

func requiring(terms string) string {
	return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms + "]}}}"
}

func spreading(key string) string {
	return "topologySpreadConstraints: [{maxSkew: 1, topologyKey: " + key + ", whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: zone-spread}}}]"
}

func withPods(rule, app string) string {
	return "affinity: {" + rule + ": {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: " + app + "}}}]}}"
}

// With kube-proxy, DaemonSets take 500m of the 1930m that a node offers.
const whySetting = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: default}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      tolerations: [{operator: Exists}]
      containers: [{name: agent, image: agent, ports: [{containerPort: 9100, hostPort: 9100}], resources: {requests: {cpu: 400m}}}]
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: overnight}, value: -100}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandbox}, handler: sandbox, overhead: {podFixed: {cpu: 500m}}}
---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: gpu, namespace: default}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}
`

const zonalVolume = `
apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  csi: {driver: ebs.csi.aws.com, volumeHandle: %[1]s}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [%[1]s]}]}]}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: %[1]s, namespace: default, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: %[1]s, storageClassName: ""}
`

func (s *stack) addWhyCase(c whyCase) {
	group, boots, ports := eksGroup(c.name, "m5.large"), m5Large.dedicatedTo(c.name), ""
	group.Tags[nodetag.LabelPrefix+"team"] = c.name
	switch {
	case strings.HasPrefix(c.name, "tainted"):
		group.Tags[nodetag.TaintPrefix+"dedicated"] = c.name + ":NoSchedule"
	case c.obstacle == "AtMaximum":
		group.Max = 0
	case c.obstacle == "HostPort":
		ports = "{containerPort: 80, hostPort: 9100}"
	default:
		boots.taints = nil
	}
	s.addGroup(group, boots)
	s.cluster.Apply(s.t, fmt.Appendf(nil, `{apiVersion: v1, kind: Pod, metadata: {name: %[1]s, namespace: default, labels: {app: %[1]s}},
  spec: {nodeSelector: {team: %[1]s}, containers: [{name: app, image: app, ports: [%s], resources: {requests: {%s}}}], %s}}`, c.name, ports, c.resources, c.spec))
}

// whyReport is the part of the command's JSON that the scenarios read.
type whyReport struct{ Pods []whyPod }

type whyPod struct {
	Workloads  []struct{ Name string }
	Answer     string
	Wakes      []string
	Obstacles  []whyObstacle
	Groups     []whyGroup
	Autoscaler struct{ Reason string }
}

type whyGroup struct {
	Name      string
	Obstacles []whyObstacle
}

type whyObstacle struct{ Code string }

// why runs the command, and returns for each pod the groups that it wakes, or what stands in the way.
func (s *stack) why() (answers map[string]string, report whyReport, exitCode int) {
	s.t.Helper()
	binary, err := serverBinary()
	must(s.t, err)
	command := exec.CommandContext(s.t.Context(), binary, "why", "-o", "json", "--groups=0")
	var stderr strings.Builder
	command.Env, command.Stderr = append(slices.Clone(s.env), "KUBECONFIG="+s.cluster.Kubeconfig), &stderr
	stdout, _ := command.Output()
	if err := json.Unmarshal(stdout, &report); err != nil {
		s.t.Fatalf("%v: %s", err, &stderr)
	}
	answers = map[string]string{}
	for _, finding := range report.Pods {
		name := finding.Workloads[0].Name
		own := finding.Groups[slices.IndexFunc(finding.Groups, func(g whyGroup) bool { return g.Name == name })]
		words := append([]string{finding.Answer}, finding.Wakes...)
		for _, obstacle := range slices.Concat(finding.Obstacles, own.Obstacles) {
			words = append(words, obstacle.Code)
		}
		answers[name] = strings.Join(words, " ")
	}
	return answers, report, command.ProcessState.ExitCode()
}

func TestWhyForetellsWhatTheAutoscalerDoes(t *testing.T) {
	s := newScenario(t)
	// The autoscaler runs outside the cluster here, and why would report its idle Deployment.
	must(t, s.cluster.Client.AppsV1().Deployments(namespace).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	s.cluster.Apply(t, []byte(kubeProxy+"---"+whySetting+"---"+fmt.Sprintf(zonalVolume, "us-east-1a")+"---"+fmt.Sprintf(zonalVolume, "us-east-1c")))
	// This one wakes its group, and only then does AWS show that it has no machine.
	const soldOut = "sold-out"
	s.addWhyCase(whyCase{name: soldOut})
	s.cloud.FailLaunches(soldOut, "We currently do not have sufficient m5.large capacity in the Availability Zone you requested (us-east-1a). Launching EC2 instance failed.")
	before, after := map[string]string{soldOut: "yes " + soldOut}, map[string]string{soldOut: "no BackedOff"}
	sizes := map[string]int{soldOut: 0}
	for _, c := range whyCases {
		s.addWhyCase(c)
		if before[c.name], sizes[c.name] = "yes "+c.name, 1; c.obstacle != "" {
			before[c.name], after[c.name], sizes[c.name] = "no "+c.obstacle, "no "+c.obstacle, 0
		}
	}
	s.cluster.WaitFor(t, "the scheduler to try every pod", func() bool {
		pods, err := s.cluster.Client.CoreV1().Pods(metav1.NamespaceDefault).List(t.Context(), metav1.ListOptions{})
		return err == nil && !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return len(pod.Status.Conditions) == 0 })
	})
	if got, _, code := s.why(); code != 1 || !cmp.Equal(before, got) {
		t.Fatalf("before the autoscaler: exit %d (-want +got):\n%s", code, cmp.Diff(before, got))
	}

	s.start()
	for _, c := range whyCases {
		if c.obstacle == "" {
			s.wantRunning(c.name, c.name)
		} else if c.obstacle != "Expendable" { // which it passes over in silence
			s.waitForRefusal(c.name)
		}
	}
	s.waitForRefusal(soldOut)
	s.waitFor("the failed scale-up to be taken back", func() bool { return s.sizes()[soldOut] == 0 })
	s.waitLoops(3)
	s.wantSizes(sizes)

	// The core sends its events in the background, and may have refused the pod once before it woke the group.
	s.waitFor("the refusal that follows the failed scale-up", func() bool {
		_, report, _ := s.why()
		return slices.ContainsFunc(report.Pods, func(pod whyPod) bool {
			return pod.Workloads[0].Name == soldOut && pod.Autoscaler.Reason == "NotTriggerScaleUp"
		})
	})
	got, report, _ := s.why()
	if diff := cmp.Diff(after, got); diff != "" {
		t.Errorf("afterwards (-want +got):\n%s", diff)
	}
	for _, finding := range report.Pods {
		if name := finding.Workloads[0].Name; name != "expendable" && finding.Autoscaler.Reason != "NotTriggerScaleUp" {
			t.Errorf("pod %s lacks the autoscaler's refusal: %+v", name, finding.Autoscaler)
		}
	}
}
