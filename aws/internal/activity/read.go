package activity

import (
	"context"
	"slices"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/asgprovider/asgprovider/internal/awsreply"
)

const (
	pageSize = 100
	// recentPages is the most that are read to make up for short ones.
	recentPages = 3
	// burstPages holds a termination and a launch for each of 2,500 nodes.
	burstPages = 50
	// dateResolution is the least skew that a Date header, in whole seconds, can prove.
	dateResolution = 2 * time.Second
)

// API is the one call that this package makes.
type API = autoscaling.DescribeScalingActivitiesAPIClient

// Reading is some of a group's activities in AWS's order: all the unfinished
// ones, and then the others, newest first.
type Reading struct {
	Activities []Activity
	// Skew is how far AWS's clock is ahead of ours, where its reply tells.
	Skew time.Duration
}

// OfCapacity leaves out the activities of kind [Other], and takes the skew out of the others' times.
func (r Reading) OfCapacity() []Activity {
	activities := slices.DeleteFunc(slices.Clone(r.Activities), func(a Activity) bool { return a.Kind == Other })
	for i, a := range activities {
		if activities[i].Started = a.Started.Add(-r.Skew); !a.Ended.IsZero() {
			activities[i].Ended = a.Ended.Add(-r.Skew)
		}
	}
	return activities
}

// Recent returns a group's unfinished and newest changes of capacity, in AWS's
// order. It usually takes one call.
func Recent(ctx context.Context, api API, group string) ([]Activity, error) {
	reading, err := read(ctx, api, autoscaling.DescribeScalingActivitiesInput{AutoScalingGroupName: &group}, progress.hasRecent)
	return reading.OfCapacity(), err
}

// RecentOfAccount is [Recent] for all groups at once. In a busy account it takes a few pages to get back to the time.
func RecentOfAccount(ctx context.Context, api API, since time.Time) ([]Activity, error) {
	reading, err := read(ctx, api, autoscaling.DescribeScalingActivitiesInput{}, func(p progress) bool { return p.isPast(since) || p.pages >= recentPages })
	return reading.OfCapacity(), err
}

// RecentSince reads what [Recent] does and, after a burst, goes on to a time by our clock.
func RecentSince(ctx context.Context, api API, group string, since time.Time) (Reading, error) {
	return read(ctx, api, autoscaling.DescribeScalingActivitiesInput{AutoScalingGroupName: &group}, func(p progress) bool {
		return p.hasRecent() && p.isPast(since) || p.pages == burstPages
	})
}

// Since reads back to a time by our clock, and somewhat beyond; for the zero
// time, all six weeks that AWS keeps. The group may have been deleted.
func Since(ctx context.Context, api API, group string, since time.Time) (Reading, error) {
	input := autoscaling.DescribeScalingActivitiesInput{AutoScalingGroupName: &group, IncludeDeletedGroups: new(true)}
	return read(ctx, api, input, func(p progress) bool { return p.isPast(since) })
}

type progress struct {
	pages, activities int
	// reached is when the last finished activity began, by our clock. An unfinished
	// one says nothing of what follows it, however old it is.
	reached time.Time
}

func (p progress) hasRecent() bool { return p.activities >= pageSize || p.pages >= recentPages }

func (p progress) isPast(since time.Time) bool { return !p.reached.IsZero() && p.reached.Before(since) }

func read(ctx context.Context, api API, input autoscaling.DescribeScalingActivitiesInput, enough func(progress) bool) (Reading, error) {
	input.MaxRecords = awssdk.Int32(pageSize)
	paginator := autoscaling.NewDescribeScalingActivitiesPaginator(api, &input)
	var reading Reading
	var done progress
	positions := map[string]int{}
	for page, err := range awsreply.Pages(ctx, paginator, func(page *autoscaling.DescribeScalingActivitiesOutput) *string { return page.NextToken }) {
		if err != nil {
			return Reading{}, err
		}
		if date, dated := awsmiddleware.GetServerTime(page.ResultMetadata); dated && time.Until(date).Abs() >= dateResolution {
			reading.Skew = time.Until(date)
		}
		for _, raw := range page.Activities {
			activity := convert(raw)
			// An activity that begins or ends between two pages shifts the others.
			if i, repeated := positions[activity.ID]; repeated && activity.ID != "" {
				reading.Activities[i] = activity
			} else {
				positions[activity.ID] = len(reading.Activities)
				reading.Activities = append(reading.Activities, activity)
			}
			if isFinished(raw.StatusCode) {
				done.reached = activity.Started.Add(-reading.Skew)
			}
		}
		if done.pages, done.activities = done.pages+1, done.activities+len(page.Activities); enough(done) {
			break
		}
	}
	return reading, nil
}
