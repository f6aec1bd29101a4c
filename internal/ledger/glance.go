package ledger

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// Glance is what the engine makes of a request, under one map and at one time. Whatever changes
// the request makes it stale, and a stale glance is never a reason to pass a request over.
type Glance struct {
	State string
	// Due is set if a run has work for it, Queued if it waits for a batch, and Worrying if it has an alert.
	Due, Queued, Worrying bool
	// Stale is when time alone may change it.
	Stale time.Time
	// Removed counts its rows, of which the last went at RemovedAt.
	Removed   int64
	RemovedAt time.Time
	Figures   []Figure
}

// InHand reports whether the selection InHand has the request.
func (r *Request) InHand() bool { return r.sealer != nil }

// addGlance puts a new request in the queue, in the state that most have.
func (tx *Tx) addGlance(r *Request) error {
	return tx.exec("INSERT INTO glances VALUES (?, 'queued', ?, ?, 1, 0, 0, 0, 0, '[]')", r.number, placeOf(r), toMillis(r.Received))
}

// change runs a statement that changes a request.
func (tx *Tx) change(r *Request, statement string, args ...any) error {
	return cmp.Or(tx.exec(statement, args...), tx.outdate(r))
}

func (tx *Tx) outdate(r *Request) error {
	return tx.exec("UPDATE glances SET stale_at = 1 WHERE request = ? AND stale_at != 1", r.number)
}

func (tx *Tx) outdateAll() error { return tx.set("glances", "") }

// Glances are those that go by one basis, which names all that they depend on outside the ledger.
type Glances struct {
	tx    *Tx
	basis string
	now   time.Time
	// Those numbered up to behind were made on another basis. They are renewed from the newest down.
	behind int64
	// Rebased is set if the last that were renewed had another basis.
	Rebased bool
}

// Glances returns them as they are at a time.
func (tx *Tx) Glances(basis string, now time.Time) (*Glances, error) {
	g := &Glances{tx: tx, basis: basis, now: now}
	setting, err := tx.setting("glances")
	if err != nil {
		return nil, err
	}
	var stored string
	if _, _ = fmt.Sscan(setting, &stored, &g.behind); stored != basis {
		g.Rebased = true
		g.behind, err = value[int64](tx, "SELECT coalesce(max(request), 0) FROM glances")
	}
	return g, err
}

// staleOr selects the requests whose glances are stale, or meet any of some conditions.
func (g *Glances) staleOr(conditions ...string) Selection {
	query := "SELECT request FROM glances WHERE stale_at != 0 AND stale_at <= ? UNION ALL SELECT request FROM glances WHERE request <= ?"
	for _, condition := range conditions {
		query += " UNION ALL SELECT request FROM glances WHERE " + condition
	}
	return Selection{"number IN (" + query + ")", []any{toMillis(g.now), g.behind}}
}

// Due selects the requests for which a run may have work. If one starts a batch, that is all who wait for it.
func (g *Glances) Due() (Selection, error) {
	starts, err := value[bool](g.tx, "SELECT EXISTS (SELECT 1 FROM glances WHERE due = 1 AND queued = 1)")
	if starts {
		return g.staleOr("due = 1", "queued = 1"), err
	}
	return g.staleOr("due = 1"), err
}

// Worrying selects the requests that may have an alert.
func (g *Glances) Worrying() Selection { return g.staleOr("worrying = 1") }

// AnyStale reports whether Renew has work.
func (g *Glances) AnyStale() (bool, error) {
	stale, err := value[bool](g.tx, "SELECT EXISTS (SELECT 1 FROM glances WHERE stale_at != 0 AND stale_at <= ?)", toMillis(g.now))
	return stale || g.behind > 0, err
}

// Renew replaces at most so many stale glances.
func (g *Glances) Renew(most int, glance func(*Request) Glance) error {
	var number int64
	var numbers []int64
	if err := g.tx.each("SELECT request FROM glances WHERE stale_at != 0 AND stale_at <= ? ORDER BY stale_at LIMIT ?", []any{toMillis(g.now), most}, []any{&number}, func() error {
		numbers = append(numbers, number)
		return nil
	}); err != nil {
		return err
	}
	for ; g.behind > 0 && len(numbers) < most; g.behind-- {
		numbers = append(numbers, g.behind)
	}
	requests, err := g.tx.Requests(byNumber(numbers))
	if err != nil {
		return err
	}
	changes := sums{}
	for _, r := range requests {
		if err := g.save(r, glance(r), changes); err != nil {
			return err
		}
	}
	return cmp.Or(changes.store(g.tx), g.tx.set("glances", fmt.Sprint(g.basis, " ", g.behind)))
}

func (g *Glances) save(r *Request, next Glance, changes sums) error {
	var since time.Time
	var removed int64
	var earlier []Figure
	var content []byte
	if err := g.tx.each("SELECT since, removed, figures FROM glances WHERE request = ?", []any{r.number}, []any{millis{&since}, &removed, &content}, func() error {
		return json.Unmarshal(content, &earlier)
	}); err != nil {
		return err
	}
	for _, f := range earlier {
		changes.add(f, -1)
	}
	for _, f := range next.Figures {
		changes.add(f, 1)
	}
	// Rows stay counted when the evidence of them expires.
	if next.Removed > removed {
		changes.add(Figure{Series: RowsRemoved, Moment: Day(cmp.Or(next.RemovedAt, g.now)), Amount: next.Removed - removed}, 1)
	}
	switch {
	case r.Status != Open && r.Status != Submitted:
		since = time.Time{}
	case r.Reopened:
		since = cmp.Or(since, g.now)
	default:
		since = r.Received
	}
	content, _ = json.Marshal(next.Figures)
	return cmp.Or(g.tx.wakeCallbacks(r), g.tx.exec("UPDATE glances SET state = ?, place = ?, since = ?, stale_at = ?, due = ?, queued = ?, worrying = ?, removed = ?, figures = ? WHERE request = ?",
		next.State, placeOf(r), toMillis(since), toMillis(next.Stale), bit(next.Due), bit(next.Queued), bit(next.Worrying), max(removed, next.Removed), string(content), r.number))
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

func byNumber(numbers []int64) Selection {
	list, _ := json.Marshal(append([]int64{}, numbers...))
	return Selection{"number IN (SELECT value FROM json_each(?))", []any{string(list)}}
}

// And selects the requests of both selections.
func (s Selection) And(other Selection) Selection {
	return Selection{"(" + s.where + " AND " + other.where + ")", slices.Concat(s.args, other.args)}
}
