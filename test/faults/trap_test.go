package faults

import (
	"fmt"
	"sync"
)

// step is the nth change of one sort to one place, counted from 1.
type step struct {
	place, verb string
	nth         int
}

// effect is what is done to a step.
type effect string

const (
	pass   effect = ""
	before effect = "fails"
	after  effect = "succeeds-and-fails"
	// outage is after, and then nothing in that place can be read or changed: the outcome stays unknown.
	outage effect = "succeeds-and-goes-down"
	kill   effect = "is-killed"
)

func (s step) effects() []effect {
	switch s.verb {
	case "sync": // which changes nothing that a process can see
		return []effect{before, outage}
	case "create", "write":
		return []effect{before, after, kill}
	default:
		return []effect{before, after, outage, kill}
	}
}

type fault struct {
	step
	effect effect
}

func (f fault) String() string { return fmt.Sprintf("%s-%s-%d-%s", f.place, f.verb, f.nth, f.effect) }

// trap counts the steps of one run, and is sprung by one of them. The zero trap only counts.
type trap struct {
	fault

	mutex  sync.Mutex
	steps  []step
	sprung bool
}

// change returns what is to be done to a change that is about to happen.
func (t *trap) change(place, verb string) effect {
	if t.isDown(place) {
		return before
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	next := step{place, verb, 1}
	for _, earlier := range t.steps {
		if earlier.place == place && earlier.verb == verb {
			next.nth++
		}
	}
	if t.steps = append(t.steps, next); next != t.step {
		return pass
	}
	t.sprung = true
	return t.effect
}

// read is change for what changes nothing.
func (t *trap) read(place string) effect {
	if t.isDown(place) {
		return before
	}
	return pass
}

func (t *trap) isDown(place string) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.sprung && t.effect == outage && t.place == place
}
