package ledger

import "time"

const (
	// failurePause is the first pause after a failed call. It doubles with each in a row.
	failurePause = 200 * time.Millisecond
	// urgentFailures is how many of them count where the next call is urgent.
	urgentFailures = 4
	// refusalsBeforeSingles is how many refused batches show that the endpoint takes none.
	refusalsBeforeSingles = 2
	// singlesPeriod is how long terminations then go one to a call.
	singlesPeriod = 5 * time.Minute
)

// calls is how the writer's reads and writes have fared.
type calls struct {
	check     Span      // the writer's last read; zero once a failure has voided it
	checkedAt time.Time // when its activities were in too
	readErr   error     // why its reads have failed since

	inFlight        bool
	lastWrite       time.Time // when the last write that may move the size ended
	lastTermination Span

	failures int // in a row
	failedAt time.Time

	singlesUntil time.Time
}

func (c *calls) overlap(read Span) bool { return c.inFlight || read.Began.Before(c.lastWrite) }

// fail voids the last read, so that the next step is another, after a pause.
func (c *calls) fail(now time.Time) {
	if now.Sub(c.failedAt) > c.pause(false)+checkLife {
		c.failures = 0
	}
	c.failures, c.failedAt, c.check = c.failures+1, now, Span{}
}

// pause is at most 1.6 s while a caller waits, and else 51 s.
func (c *calls) pause(hasCallers bool) time.Duration {
	if c.failures == 0 {
		return 0
	}
	if hasCallers {
		return failurePause << (min(c.failures, urgentFailures) - 1)
	}
	return failurePause << min(c.failures-1, 8)
}

// noteBatch turns to single terminations for a while if the endpoint or the role
// takes no batches. So a denied batch is only a refusal to its requests.
func (c *calls) noteBatch(reply Reply, earlierRefusals int, now time.Time) Reply {
	isRefusedAgain := reply.Outcome == Refused && len(reply.Named) == 0 && earlierRefusals+1 >= refusalsBeforeSingles
	if isRefusedAgain || reply.Outcome == Denied || reply.Unrecognised {
		c.singlesUntil = now.Add(singlesPeriod)
	}
	if reply.Outcome == Denied {
		reply.Outcome = Refused
	}
	return reply
}
