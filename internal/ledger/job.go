package ledger

import (
	"crypto/rand"
	"strings"
)

// Job is some of a plan's tasks, for a worker. It stands only while the batch lease under which it
// was made has not been taken again.
type Job struct {
	ID, Dataset string
	// Build and Map are the program and the digest of the map that a worker must have.
	Build, Map string
	// Work is sealed.
	Work []byte
}

// Finality ranks the outcomes of a task that ran more than once. The highest stands.
type Finality int

// The finalities.
const (
	MayPass Finality = iota
	WillNotPass
	Succeeded
)

// Outcome is what became of a job's task. Its Detail is sealed.
type Outcome struct {
	Finality Finality
	Detail   []byte
}

// AddJob gives a job its ID, which says nothing about it.
func (tx *Tx) AddJob(j *Job) error {
	j.ID = "job_" + strings.ToLower(rand.Text())
	key := tx.newRowKey(j.ID)
	sealed, err := tx.sealUnder(j.ID, key, j.Work)
	if err != nil {
		return err
	}
	return tx.exec("INSERT INTO jobs VALUES (?, ?, ?, ?, 1, ?, ?)", j.ID, j.Dataset, j.Build, j.Map, key, sealed)
}

// WantedJob returns nil for a job that has been withdrawn or dropped, or that never was.
func (tx *Tx) WantedJob(id string) (found *Job, err error) {
	j := &Job{ID: id}
	var key []byte
	err = tx.each("SELECT dataset, build, map_digest, sealing_key, sealed FROM jobs WHERE id = ? AND wanted = 1", []any{id}, []any{&j.Dataset, &j.Build, &j.Map, &key, &j.Work}, func() (err error) {
		found = j
		j.Work, err = tx.openUnder(id, key, j.Work)
		return err
	})
	return found, err
}

// IsWanted reports whether WantedJob would find it.
func (tx *Tx) IsWanted(job string) (bool, error) {
	wanted, err := value[int64](tx, "SELECT wanted FROM jobs WHERE id = ?", job)
	return wanted == 1, err
}

// HasJobs reports whether there are any, wanted or not.
func (tx *Tx) HasJobs() (bool, error) {
	n, err := value[int64](tx, "SELECT count(*) FROM jobs")
	return n > 0, err
}

// SaveOutcome does nothing if the job has been dropped, or the task has a more final outcome.
func (tx *Tx) SaveOutcome(job string, task int, o Outcome) error {
	key, err := value[[]byte](tx, "SELECT sealing_key FROM jobs WHERE id = ?", job)
	if key == nil {
		return err
	}
	sealed, err := tx.sealUnder(job, key, o.Detail)
	if err != nil {
		return err
	}
	return tx.exec(`INSERT INTO job_outcomes VALUES (?, ?, ?, ?) ON CONFLICT (job, task)
		DO UPDATE SET finality = excluded.finality, sealed = excluded.sealed WHERE excluded.finality >= job_outcomes.finality`,
		job, task, int(o.Finality), sealed)
}

// Outcomes returns those that a job has so far, by task.
func (tx *Tx) Outcomes(job string) (map[int]Outcome, error) {
	outcomes := map[int]Outcome{}
	var task int
	var o Outcome
	var key []byte
	const query = "SELECT task, finality, sealing_key, job_outcomes.sealed FROM job_outcomes JOIN jobs ON id = job WHERE job = ?"
	return outcomes, tx.each(query, []any{job}, []any{&task, &o.Finality, &key, &o.Detail}, func() (err error) {
		o.Detail, err = tx.openUnder(job, key, o.Detail)
		outcomes[task] = o
		return err
	})
}

// WithdrawJobs stops the workers of a dataset. They can still save what they have done.
func (tx *Tx) WithdrawJobs(dataset string) error {
	return tx.exec("UPDATE jobs SET wanted = 0 WHERE dataset = ?", dataset)
}

// DropJob removes a job with its outcomes. Their last traces go with DropJobs.
func (tx *Tx) DropJob(id string) error { return tx.exec("DELETE FROM jobs WHERE id = ?", id) }

// DropJobs destroys every job.
func (tx *Tx) DropJobs() error {
	tx.destroyed = true
	return tx.exec("DELETE FROM jobs")
}
