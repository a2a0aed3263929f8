package ledger

import (
	"maps"
	"slices"
	"time"

	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/asgprovider/asgprovider/discovery"
)

const (
	// maxProtected is the most instances that one call takes.
	maxProtected = 50
	// protectionRetry is how long sizes are lowered without protection once it can't be had.
	protectionRetry = 10 * time.Minute
	// The failed calls in a row after which we do without protection, and leave it on.
	maxProtectFailures, maxReleaseFailures = 3, 20
)

// protection is the scale-in protection that we put on working instances around
// a lowering by number, so that AWS can't pick them. The user's own is left alone.
type protection struct {
	// held has the instances that we must release, and is true where they surely are protected.
	held map[string]bool
	// released are those that a stale read may still show as protected.
	released expiring[string]

	failures     int       // in a row
	retryAt      time.Time // while it can't be had
	mayLandUntil time.Time // after a call that got no answer
	// survivorsUntil is set while launches that were given up are in service, and above the size.
	survivorsUntil time.Time
}

// isUsers reports whether an instance is protected, and not by us.
func (p *protection) isUsers(instance discovery.Instance) bool {
	_, held := p.held[instance.ID]
	return instance.Protected && !held && !p.released.has(instance.ID)
}

// isNewlyOurs reports whether an instance shows the protection that we hold now, and no earlier one.
func (p *protection) isNewlyOurs(instance discovery.Instance) bool {
	return instance.Protected && p.held[instance.ID] && !p.released.has(instance.ID)
}

// exposed returns the working instances that AWS could pick. It protects none in another state.
func (l *Ledger) exposed() (ids []string) {
	for instance := range l.Live {
		if instance.State == astypes.LifecycleStateInService && !l.protection.held[instance.ID] && !l.protection.isUsers(instance) {
			ids = append(ids, instance.ID)
		}
	}
	return ids
}

// NextProtection returns the next call that protects the working instances. It is
// false once they are, or if they can't be.
func (l *Ledger) NextProtection(now time.Time) (Protect, bool) {
	ids := l.exposed()
	return Protect{ids[:min(len(ids), maxProtected)], true}, len(ids) > 0 && l.options.CanProtect && !now.Before(l.protection.retryAt)
}

// nextRelease goes singly after failures, since one instance can spoil a call.
func (p *protection) nextRelease() Protect {
	ids, most := slices.Sorted(maps.Keys(p.held)), maxProtected
	if p.failures >= maxProtectFailures {
		most = 1
	}
	return Protect{ids[:min(len(ids), most)], false}
}

func (p *protection) record(write Protect, reply Reply, now time.Time, settle time.Duration) {
	done := write.Instances
	switch {
	case reply.Outcome == Throttled:
		return
	case reply.Outcome == Applied:
		p.failures = 0
	// AWS refuses a whole call for one instance that is no longer in service, and so needs nothing.
	case reply.Outcome == Refused && len(reply.Named) > 0:
		done = reply.Named
	case reply.Outcome == Refused && !write.On && len(done) == 1:
	default:
		p.recordFailure(write, reply.Outcome, now, settle)
		return
	}
	for _, id := range done {
		if write.On {
			put(&p.held, id, true)
		} else {
			delete(p.held, id)
			p.released.add(id, now.Add(settle))
		}
	}
}

func (p *protection) recordFailure(write Protect, outcome Outcome, now time.Time, settle time.Duration) {
	if outcome.MayHaveApplied() {
		for _, id := range write.Instances {
			put(&p.held, id, false)
		}
	}
	if outcome == Unanswered {
		p.mayLandUntil = now.Add(settle)
	}
	p.failures++
	switch isFinal := outcome == Denied || outcome == Failed; {
	case write.On && (isFinal || p.failures >= maxProtectFailures):
		p.failures, p.retryAt = 0, now.Add(protectionRetry)
	case !write.On && (isFinal || p.failures >= maxReleaseFailures):
		p.failures, p.held = 0, nil
	}
}
