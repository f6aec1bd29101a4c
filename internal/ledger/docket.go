package ledger

import "time"

// Docket decides when a request's certificate is issued again, and when its evidence goes.
type Docket struct {
	// Synthetic marks a drill's person.
	Synthetic   bool
	FirstClosed time.Time
	// Review is when the certificate goes out of date, and Registers a digest of what it lists from the registers.
	Review    time.Time
	Registers string
	// Expired is when its evidence was last removed.
	Expired time.Time
}

// EvidenceGone reports whether the request's evidence has expired, and none has been made since.
func (r *Request) EvidenceGone() bool { return !r.Ended.IsZero() && r.Docket.Expired.After(r.Ended) }

// ToReview selects the requests whose certificates are out of date.
func ToReview(now time.Time) Selection {
	return Selection{"number IN (SELECT request FROM dockets WHERE review_at != 0 AND review_at <= ?)", []any{toMillis(now)}}
}

// SaveDocket stores a request's docket.
func (tx *Tx) SaveDocket(r *Request) error {
	d := r.Docket
	return tx.change(r, `INSERT INTO dockets VALUES (?1, ?2, ?3, ?4, ?5, ?6)
		ON CONFLICT (request) DO UPDATE SET synthetic = ?2, first_closed_at = ?3, review_at = ?4, expired_at = ?5, registers = ?6`,
		r.number, d.Synthetic, toMillis(d.FirstClosed), toMillis(d.Review), toMillis(d.Expired), d.Registers)
}

func (tx *Tx) loadDockets(numbers string, requests map[int64]*Request) error {
	var number int64
	var d Docket
	return tx.each("SELECT * FROM dockets WHERE request IN (SELECT value FROM json_each(?))", []any{numbers},
		[]any{&number, &d.Synthetic, millis{&d.FirstClosed}, millis{&d.Review}, millis{&d.Expired}, &d.Registers}, func() error {
			requests[number].Docket = d
			return nil
		})
}

// NoteRegisters records a digest of the map's registers, and reports whether it is new.
func (tx *Tx) NoteRegisters(digest string) (changed bool, err error) {
	last, err := tx.setting("registers")
	if err != nil || last == digest {
		return false, err
	}
	return true, tx.set("registers", digest)
}
