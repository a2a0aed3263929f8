package activity

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// A reply's date is in whole seconds, so two readings can put one activity a second apart.
func TestAFailureCountsThoughItsReadingDatesItBeforeAnEarlierOne(t *testing.T) {
	now, isOurs := time.Now(), func(string) bool { return false }
	failure := func(id string, at time.Time) Activity {
		return Activity{ID: id, Kind: LaunchFailed, Started: at, Message: "We currently do not have sufficient capacity"}
	}
	var wait Wait
	wait.Observe([]Activity{failure("earlier", now)}, nil, isOurs, now)
	wait.Begin(now, now)
	wait.Expect(1, 0, now)
	var hopeless []bool
	for _, reading := range [][]Activity{
		{failure("earlier", now.Add(-time.Second))},
		{failure("new", now.Add(-time.Second/2)), failure("earlier", now.Add(-time.Second))},
	} {
		wait.Observe(reading, nil, isOurs, now)
		hopeless = append(hopeless, wait.IsHopeless(now))
	}
	if diff := cmp.Diff([]bool{false, true}, hopeless); diff != "" {
		t.Error(diff)
	}
}
