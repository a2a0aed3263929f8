package ledger

import (
	"maps"
	"time"
)

// expiring is a set of facts, each of which matters to the reads that begin before its time.
type expiring[K comparable] map[K]time.Time

func (e *expiring[K]) add(key K, until time.Time) {
	if until.After((*e)[key]) {
		put((*map[K]time.Time)(e), key, until)
	}
}

func (e expiring[K]) has(key K) bool { return !e[key].IsZero() }

func (e expiring[K]) expire(readBegan time.Time) {
	maps.DeleteFunc(e, func(_ K, until time.Time) bool { return !readBegan.Before(until) })
}

// put is an assignment to a map that may be nil, as most of a quiet group's are.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
