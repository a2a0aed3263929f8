package ledger

import (
	"fmt"
	"slices"
	"time"
)

const (
	// checkLife is how long writes are planned from one read. Only throttling or
	// a long queue of single calls comes near it.
	checkLife = 6 * time.Second
	// pollLife is how old a read may be that stands in for those which fail.
	pollLife = time.Minute
	// rereadPause is the least time between the reads that resolve a doubt.
	rereadPause = time.Second
	// followUpWait is how long callers wait for a repair, or for a read that lets protection be released.
	followUpWait = 3 * time.Second
)

// Plan is what the writer should do next: accept the answers, and carry out the step.
type Plan struct {
	Answers []Answer
	Step
	// FollowsUp says that a read, a repair or a release is still needed, even with no caller.
	FollowsUp bool
	// HoldsCallers says that the follow-up is near enough for its callers to wait for.
	HoldsCallers bool
}

// Answer ends a request without a write.
type Answer struct {
	Request *Request
	Err     error
}

// Step is one call to AWS, after a pause.
type Step struct {
	Write  Write      // nil for a read
	Serves []*Request // that the write is for
	Pause  time.Duration
	// Deadline is when to plan anew, if the step has not been done. It may be zero.
	Deadline time.Time
	// Grows says that pods are waiting for the step, so that it goes before other groups' deletes.
	Grows bool
	// GivesUp says that the read comes before or after a lowering by number, and should not save on the activities.
	GivesUp bool
}

// planner plans one step. It reads the ledger, and writes only its own fields.
type planner struct {
	*Ledger
	Capacity
	now time.Time
	// isCurrent says that nothing was written since the read began.
	isCurrent bool
	requests  []*Request // that can be planned for, in order of arrival

	answers []Answer
}

// Plan answers those of the requests that it can, and plans one step for the others.
func (l *Ledger) Plan(requests []*Request, now time.Time) Plan {
	p := planner{Ledger: l, Capacity: l.Capacity(), now: now}
	open := keep(requests, func(r *Request) bool { return !r.answered })
	step := p.next(open)
	if step.Write == nil {
		step.Grows = slices.ContainsFunc(open, (*Request).grows)
		step.GivesUp = l.lowering != nil && len(l.lowering.placeholders) > 0 || slices.ContainsFunc(open, (*Request).givesUp)
	} else {
		write, _ := step.Write.(SetSize)
		step.Grows, step.Deadline = write.To > write.From, now.Add(step.Pause+checkLife/2)
	}
	if len(p.answers) == len(open) && l.needsSettlingRead(now) {
		justAfterSettling := l.size.since.Add(l.options.Settle + time.Millisecond)
		return Plan{Answers: p.answers, Step: Step{Pause: max(step.Pause, justAfterSettling.Sub(now))}, FollowsUp: true}
	}
	isNear := l.lowering != nil && now.Sub(l.lowering.began) < followUpWait && (len(l.protection.held) > 0 || l.repairTo() > 0)
	return Plan{Answers: p.answers, Step: step, FollowsUp: l.followsUp(), HoldsCallers: l.followsUp() && (step.Pause == 0 || isNear)}
}

func (l *Ledger) followsUp() bool { return l.lowering != nil || len(l.protection.held) > 0 }

func (p *planner) next(open []*Request) Step {
	check := p.calls.check
	if p.calls.readErr != nil {
		return p.withoutRead(open)
	}
	if check.Ended.IsZero() || p.now.Sub(check.Ended) >= checkLife {
		return Step{Pause: p.backOff(open, p.calls.failedAt)}
	}
	// A request waits for a read that ends after it came. A delete can wait for the writes under way too.
	p.requests = keep(open, func(r *Request) bool { return !r.Since.After(check.Ended) })
	if slices.ContainsFunc(open, func(r *Request) bool { return r.Since.After(check.Ended) && r.deletion().Instances == nil }) {
		return Step{}
	}
	hasNewcomers := len(p.requests) < len(open)
	p.isCurrent = !p.calls.overlap(check)
	p.answerFinished()
	if !p.isCurrent { // an absolute size is planned only from a read that follows our last write
		return p.first(p.terminate)
	}
	if step := p.first(p.repeatSize, p.repair, p.raise, p.lower, p.terminate, p.release); step.Write != nil || hasNewcomers {
		return step
	}
	if slices.ContainsFunc(p.requests, func(r *Request) bool { return r.Since.After(check.Began) }) {
		return Step{} // a read that begins now may tell more
	}
	pause := rereadPause
	if len(p.requests) == 0 {
		pause = max(pause, min(p.readBegan.Sub(p.calls.lastWrite), p.options.Settle)/4)
	}
	return Step{Pause: max(p.calls.checkedAt.Add(pause).Sub(p.now), 0)}
}

// withoutRead plans while the writer's reads fail. After a while, increases and
// terminations go by the last read that succeeded, if that is recent.
func (p *planner) withoutRead(open []*Request) Step {
	read := Step{Pause: p.backOff(open, p.calls.failedAt)}
	for _, r := range open {
		switch stop := r.stopsWaitingForRead(); {
		case p.now.Before(stop):
			if r.grows() && read.Deadline.IsZero() {
				read.Deadline, read.Pause = stop, min(read.Pause, stop.Sub(p.now))
			}
		case r.Since.Sub(p.readBegan) < pollLife && (r.grows() || len(p.toRemove(r)) > 0 || p.isDeleted(r)):
			p.requests = append(p.requests, r)
		case !r.grows():
			p.answer(r, p.calls.readErr)
		}
	}
	p.answerFinished()
	step := p.first(p.repeatSize, p.raise, p.terminate, p.release)
	switch {
	case step.Write == nil:
		return read
	case len(step.Serves) > 0: // callers don't wait out the reads' failures
		step.Pause = p.backOff(open, p.calls.lastWrite)
	default:
		step.Pause = read.Pause
	}
	return step
}

// stopsWaitingForRead is sooner for an increase, which pods and the autoscaler's loop wait for.
func (r *Request) stopsWaitingForRead() time.Time {
	if r.grows() {
		return r.Since.Add(min(r.Deadline.Sub(r.Since)/2, 3*time.Second))
	}
	return r.Since.Add(min(r.Deadline.Sub(r.Since)/2, 15*time.Second))
}

func (p *planner) backOff(open []*Request, since time.Time) time.Duration {
	return max(since.Add(p.calls.pause(len(open) > 0)).Sub(p.now), 0)
}

// first returns the first step that writes.
func (p *planner) first(plans ...func() Step) Step {
	for _, plan := range plans {
		if step := plan(); step.Write != nil {
			return step
		}
	}
	return Step{}
}

func (p *planner) answerFinished() {
	for _, r := range p.requests {
		switch {
		case slices.ContainsFunc(p.remaining(r), p.members.isAside):
			p.answer(r, fmt.Errorf("%w while it is in Standby, detaching or in the warm pool; return it to service, or terminate it yourself", ErrNotInGroup))
		case p.isDeleted(r):
			p.answer(r, nil)
		// If this read lags, the size may have been lowered from a stale one too. To wait would hold up the autoscaler's loop.
		case p.isCurrent && p.group.Desired != p.Size && p.awaitsGivenUp(r):
			p.answer(r, fmt.Errorf("%w: the launches were given up, and reads don't show that yet", ErrUnsettled))
		case r.hasFailedTooOften():
			p.answer(r, r.lastFailure)
		}
	}
}

// isDeleted reports a delete that has nothing left to do.
func (p *planner) isDeleted(r *Request) bool {
	deletion, deletes := r.Intent.(Delete)
	return deletes && len(p.placeholders.among(deletion.Placeholders)) == 0 && !slices.ContainsFunc(p.remaining(r), func(id string) bool {
		if p.members.isForeign(id) { // the caller may know of a launch that the next read will show
			return p.calls.check.Began.Before(r.Since)
		}
		// Only a read of the lowered size shows that a launch which was given up has not come into service.
		return !p.hasGivenUp(r, id) || p.group.Desired != p.Size || p.members.mayBeHidden(id)
	})
}

func (p *planner) awaitsGivenUp(r *Request) bool {
	return len(p.toRemove(r)) == 0 && slices.ContainsFunc(p.remaining(r), func(id string) bool { return p.hasGivenUp(r, id) })
}

func (p *planner) repair() Step {
	// More launches than the old size called for, and that the listing lacks, may be for another writer's increase.
	isUnexplained := p.lowering != nil && p.Floor > p.lowering.from && p.members.omitsLaunches() && p.readBegan.Sub(p.lowering.at) >= rereadPause
	if to := p.repairTo(); to > 0 && !isUnexplained && !p.now.Before(p.unclear.mayLandUntil) {
		return Step{Write: SetSize{From: p.Size, To: to, Purpose: Repair}}
	}
	return Step{}
}

// repeatSize sends an unclear size again, which is right whether or not it applied.
func (p *planner) repeatSize() Step {
	unclear := p.unclear.size
	if unclear == nil || unclear.From != p.Size {
		return Step{}
	}
	serves := keep(unclear.serves, func(r *Request) bool { return slices.Contains(p.requests, r) })
	isWanted := len(serves) > 0 || unclear.Purpose == Repair && p.lowering != nil
	// With a second copy of a lowering under way, no read could show that a repair is safe from the first.
	if !isWanted || unclear.Purpose == GiveUp && (!p.isCurrent || unclear.To < p.Floor || p.now.Before(p.unclear.mayLandUntil)) {
		return Step{}
	}
	return Step{Write: unclear.SetSize, Serves: serves}
}

// release waits until AWS has nothing left to pick, and no protection can land after it.
func (p *planner) release() Step {
	mayPick := p.lowering != nil || len(p.members.givenUp) > 0 || !p.protection.survivorsUntil.IsZero()
	if len(p.protection.held) == 0 || mayPick || p.now.Before(p.protection.mayLandUntil) {
		return Step{}
	}
	return Step{Write: p.protection.nextRelease()}
}

func (p *planner) answer(r *Request, err error) {
	p.answers = append(p.answers, Answer{r, err})
	p.requests = keep(p.requests, func(other *Request) bool { return other != r })
}

// refuse answers a request, unless the read began before it came: the caller may
// know of a change, such as a raised maximum, that the next read will show.
func (p *planner) refuse(r *Request, err error) {
	if r.Since.Before(p.calls.check.Began) || p.calls.readErr != nil {
		p.answer(r, err)
	}
}

// heldBack reports whether a size may still land that would undo any write. One
// that lowers the size also needs to know it. The requests then wait, or fail if they can't.
func (p *planner) heldBack(lowers bool, requests ...*Request) bool {
	isHeld := p.now.Before(p.unclear.mayLandUntil) || lowers && p.unclear.size != nil && (p.calls.readErr == nil || p.now.Before(p.unclear.size.until))
	if isHeld {
		p.waitOrFail(requests, unconfirmedWrite)
	}
	return isHeld
}

func (p *planner) waitOrFail(requests []*Request, doubt string) {
	for _, r := range requests {
		if !p.canWait(r, p.now) {
			p.answer(r, fmt.Errorf("%w: %s; try again in %s", ErrUnsettled, doubt, p.options.Settle))
		}
	}
}

// canWait reports whether the request has time for a read after a moment, and a write.
func (p *planner) canWait(r *Request, until time.Time) bool {
	return p.hasTime(r, until.Add(2*rereadPause+p.calls.check.duration()))
}

// hasTime reports whether a write that starts then should end before its caller gives up.
func (p *planner) hasTime(r *Request, start time.Time) bool {
	callTime := p.calls.check.duration()
	if last := p.calls.lastTermination; p.now.Sub(last.Ended) < checkLife {
		callTime = max(callTime, last.duration())
	}
	reserve := max(min(r.Deadline.Sub(r.Since)/5, time.Second), callTime*3/2)
	return start.Add(reserve).Before(r.Deadline)
}
