package site

import (
	"slices"
	"sync"
	"time"
)

// Step is work that is going on in this server, such as "Rewriting" a dataset.
type Step struct {
	Verb    string `json:"verb"`
	Dataset string `json:"dataset"`
	// Found is the bytes of work known so far, and Done those that are finished.
	Found   int64     `json:"bytes_found"`
	Done    int64     `json:"bytes_done"`
	Started time.Time `json:"started_at"`
}

// board is the engine.Watcher of every call, and has the jobs too.
type board struct {
	mutex sync.Mutex
	steps []*Step
	jobs  map[string]*Job
}

func (b *board) Waiting() {}

func (b *board) Step(verb, dataset string) (progress func(found, done int64), end func()) {
	step := &Step{Verb: verb, Dataset: dataset, Started: time.Now()}
	b.locked(func() { b.steps = append(b.steps, step) })
	return func(found, done int64) {
			b.locked(func() { step.Found, step.Done = step.Found+found, step.Done+done })
		}, func() {
			b.locked(func() { b.steps = slices.DeleteFunc(b.steps, func(s *Step) bool { return s == step }) })
		}
}

func (b *board) locked(do func()) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	do()
}

// Steps returns what is going on, oldest first.
func (s *Site) Steps() []Step {
	steps := []Step{}
	s.board.locked(func() {
		for _, step := range s.board.steps {
			steps = append(steps, *step)
		}
	})
	return steps
}
