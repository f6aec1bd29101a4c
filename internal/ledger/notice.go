package ledger

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"time"

	"github.com/expunge-dev/expunge/internal/match"
)

// Noticed is the event of a change to the notices of inactivity. Its digest is of them all.
const Noticed Event = "noticed"

// Notice is a warning that somebody will be erased for inactivity. It knows them only by token.
type Notice struct {
	Policy     string
	Token      match.Token
	LastActive time.Time
	// Delivered is zero until it has been. EraseAt is then the time that they were given, and
	// before that the one first intended, which tells this notice from an earlier one.
	Delivered, EraseAt time.Time
}

// noticeSum is the XOR of a keyed hash of each notice, so that a change costs only its own rows.
type noticeSum struct {
	mac hash.Hash
	sum []byte
}

func (tx *Tx) newNoticeSum() *noticeSum {
	return &noticeSum{hmac.New(sha256.New, derive(tx.ledger.Secrets.Token, "notices")), make([]byte, sha256.Size)}
}

func (s *noticeSum) toggle(n Notice) {
	s.mac.Reset()
	fmt.Fprintf(s.mac, "%q %x %d %d %d", n.Policy, n.Token[:], toMillis(n.LastActive), toMillis(n.Delivered), toMillis(n.EraseAt))
	subtle.XORBytes(s.sum, s.sum, s.mac.Sum(nil))
}

func (tx *Tx) eachNotice(query string, args []any, visit func(Notice)) error {
	var n Notice
	var token []byte
	return tx.each(query, args, []any{&n.Policy, &token, millis{&n.LastActive}, millis{&n.Delivered}, millis{&n.EraseAt}}, func() error {
		copy(n.Token[:], token)
		visit(n)
		return nil
	})
}

// loggedNoticeSum finds the last entry through a setting, and then believes only the log.
func (tx *Tx) loggedNoticeSum() ([]byte, error) {
	content, err := value[[]byte](tx, `SELECT entry FROM log WHERE position = (SELECT CAST(value AS INTEGER) FROM settings WHERE name = 'noticed_at')`)
	if err != nil || content == nil {
		return make([]byte, sha256.Size), err
	}
	var entry Entry
	err = json.Unmarshal(content, &entry)
	sum, _ := hex.DecodeString(entry.Digest)
	if err != nil || entry.Event != Noticed || len(sum) != sha256.Size {
		return nil, errNotices
	}
	return sum, nil
}

var errNotices = damagedf("its notices of inactivity are not those that were logged")

// Notices returns them all, and fails if they are not as they were logged: a false one would erase somebody.
func (tx *Tx) Notices() (notices []Notice, err error) {
	stored := tx.newNoticeSum()
	if err := tx.eachNotice("SELECT * FROM notices ORDER BY policy, token", nil, func(n Notice) { notices = append(notices, n); stored.toggle(n) }); err != nil {
		return nil, err
	}
	logged, err := tx.loggedNoticeSum()
	if err == nil && !hmac.Equal(logged, stored.sum) {
		return nil, errNotices
	}
	return notices, err
}

// checkNotices also makes sure that the entry which vouches for them is the last of its sort.
func (tx *Tx) checkNotices() error {
	_, err := tx.Notices()
	later, failure := value[bool](tx, `SELECT count(*) > 0 FROM log WHERE CAST(entry AS TEXT) ->> 'event' = ?
		AND position > coalesce((SELECT CAST(value AS INTEGER) FROM settings WHERE name = 'noticed_at'), -1)`, string(Noticed))
	if later {
		return errNotices
	}
	return errors.Join(err, failure)
}

// ChangeNotices removes some notices, and then stores others.
func (tx *Tx) ChangeNotices(remove, store []Notice, at time.Time) (err error) {
	if len(remove)+len(store) == 0 {
		return nil
	}
	all := tx.newNoticeSum()
	if all.sum, err = tx.loggedNoticeSum(); err != nil {
		return err
	}
	for _, notices := range [][]Notice{remove, store} {
		for _, n := range notices {
			if err := tx.eachNotice("DELETE FROM notices WHERE policy = ? AND token = ? RETURNING *", []any{n.Policy, n.Token[:]}, all.toggle); err != nil {
				return err
			}
		}
	}
	for _, n := range store {
		all.toggle(n)
		if err := tx.exec("INSERT INTO notices VALUES (?, ?, ?, ?, ?)", n.Policy, n.Token[:], toMillis(n.LastActive), toMillis(n.Delivered), toMillis(n.EraseAt)); err != nil {
			return err
		}
	}
	head, err := tx.Head()
	if err != nil {
		return err
	}
	return errors.Join(tx.set("noticed_at", fmt.Sprint(head.N)), tx.Log(Entry{Time: at, Event: Noticed, Digest: hex.EncodeToString(all.sum), Count: int64(len(remove) + len(store))}))
}

// Listed returns those of the tokens that are on the list.
func (tx *Tx) Listed(tokens []match.KindToken) (map[match.Token]bool, error) {
	listed, token := map[match.Token]bool{}, []byte(nil)
	return listed, tx.each(`SELECT token FROM suppressions WHERE NOT lifted AND token IN (SELECT unhex(value) FROM json_each(?1))
		UNION ALL SELECT token FROM imported WHERE NOT lifted AND token IN (SELECT unhex(value) FROM json_each(?1))`,
		[]any{hexList(match.Bare(tokens))}, []any{&token}, func() error {
			listed[match.Token(token)] = true
			return nil
		})
}

// PolicyState is what is remembered of a policy from one pass to the next.
type PolicyState struct {
	Checked time.Time `json:"checked_at,omitzero"`
	// Problems are those of the last pass, by sort.
	Problems map[string]string `json:"problems,omitempty"`
	Preview  Preview           `json:"preview,omitzero"`
}

// Preview is what somebody was last shown that a policy would do.
type Preview struct {
	At          time.Time `json:"at"`
	Fingerprint string    `json:"fingerprint"`
	Notify      int       `json:"notify"`
	Erase       int       `json:"erase"`
}

// PolicyState returns the zero state for a policy that has had no pass.
func (tx *Tx) PolicyState(name string) (state PolicyState, err error) {
	text, err := tx.setting("policy " + name)
	if err == nil && text != "" {
		err = json.Unmarshal([]byte(text), &state)
	}
	return state, err
}

// SetPolicyState sets what PolicyState returns.
func (tx *Tx) SetPolicyState(name string, state PolicyState) error {
	text, _ := json.Marshal(state)
	return tx.set("policy "+name, string(text))
}
