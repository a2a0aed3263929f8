// Package activity reads a group's scaling activities, whose meaning AWS gives
// only in prose. No other package interprets that prose.
package activity

import (
	"encoding/json"
	"regexp"
	"strings"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

const (
	// maxClockSkew bounds how far AWS's clock is from ours: beyond it, AWS refuses our signatures.
	maxClockSkew = 5 * time.Minute
	// ClockError is what is left of the clocks' difference once a reply's date has corrected it.
	ClockError = 3 * time.Second
)

// Kind is what an activity did to the group's capacity.
type Kind int

// The kinds of activity.
const (
	Launching Kind = iota
	Launched
	LaunchFailed
	Termination
	Detachment
	// Other is all the rest, such as a move to Standby, the warm pool's own
	// launches and terminations, or a termination that failed.
	Other
)

// IsLaunch reports whether the kind is a launch, whatever its outcome.
func (k Kind) IsLaunch() bool { return k <= LaunchFailed }

// Activity is one step that AWS took in a group. Its times are by AWS's clock,
// which may be minutes from ours.
type Activity struct {
	ID, Group  string
	Kind       Kind
	InstanceID string // empty before AWS has an instance
	Zone       string // empty where AWS names none
	Started    time.Time
	Ended      time.Time // zero while it runs; AWS cuts a failure's to whole seconds
	Message    string

	// AWS's own words. Reason is its Cause, which [Explain] reads.
	Status, Description, Reason string
}

// At returns the time to report: when a launch ended, or when anything else began.
func (a Activity) At() time.Time {
	if a.Kind.IsLaunch() && a.Ended.After(a.Started) {
		return a.Ended
	}
	return a.Started
}

// IsWithin reports whether the activity may be younger than an age, or has lately begun and still runs.
func (a Activity) IsWithin(age time.Duration, now time.Time) bool {
	return now.Sub(a.At()) < age+ClockError || !a.Finished() && now.Sub(a.At()) < maxClockSkew
}

// Finished reports whether the activity has ended, in whatever way.
func (a Activity) Finished() bool { return isFinished(astypes.ScalingActivityStatusCode(a.Status)) }

// CalledOff reports a launch that failed only in that its instance was
// terminated first, for which AWS gives no message.
func (a Activity) CalledOff() bool {
	return a.Kind == LaunchFailed && a.InstanceID != "" && a.Message == ""
}

var instanceID = regexp.MustCompile(`: (i-[0-9A-Za-z]+)`)

func convert(raw astypes.Activity) Activity {
	action, _, _ := strings.Cut(awssdk.ToString(raw.Description), "Status Reason")
	activity := Activity{
		ID: awssdk.ToString(raw.ActivityId), Group: awssdk.ToString(raw.AutoScalingGroupName), Kind: kindOf(action, raw.StatusCode), Zone: zoneOf(raw),
		Started: awssdk.ToTime(raw.StartTime), Ended: awssdk.ToTime(raw.EndTime), Message: awssdk.ToString(raw.StatusMessage),
		Status: string(raw.StatusCode), Description: strings.TrimRight(action, ". "), Reason: awssdk.ToString(raw.Cause),
	}
	if match := instanceID.FindStringSubmatch(action); match != nil {
		activity.InstanceID = match[1]
	}
	return activity
}

func isFailure(status astypes.ScalingActivityStatusCode) bool {
	return status == astypes.ScalingActivityStatusCodeFailed || status == astypes.ScalingActivityStatusCodeCancelled
}

func isFinished(status astypes.ScalingActivityStatusCode) bool {
	return isFailure(status) || status == astypes.ScalingActivityStatusCodeSuccessful
}

func kindOf(action string, status astypes.ScalingActivityStatusCode) Kind {
	switch verb, _, _ := strings.Cut(action, " "); {
	case verb == "Terminating" && !isFailure(status) && !strings.Contains(action, "from warm pool"):
		return Termination
	case verb == "Detaching" && !isFailure(status):
		return Detachment
	case verb != "Launching" && verb != "Placing", strings.Contains(action, "into warm pool"):
		return Other
	case isFailure(status):
		return LaunchFailed
	case isFinished(status):
		return Launched
	}
	return Launching
}

var zoneInMessage = regexp.MustCompile(`Availability Zone(?: you requested)? \(([a-z0-9-]+)\)`)

func zoneOf(raw astypes.Activity) string {
	var details struct {
		Zone string `json:"Availability Zone"`
	}
	if raw.Details != nil && json.Unmarshal([]byte(*raw.Details), &details) == nil && details.Zone != "" {
		return details.Zone
	}
	if match := zoneInMessage.FindStringSubmatch(awssdk.ToString(raw.StatusMessage)); match != nil {
		return match[1]
	}
	return ""
}

// Newest returns, for each key but the empty one, the activity that began last.
// Of those that began together, AWS lists the newest first.
func Newest(activities []Activity, key func(Activity) string) map[string]Activity {
	newest := map[string]Activity{}
	for _, activity := range activities {
		k := key(activity)
		if known, found := newest[k]; k != "" && (!found || activity.Started.After(known.Started)) {
			newest[k] = activity
		}
	}
	return newest
}
