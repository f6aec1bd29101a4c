package console

import (
	"crypto/hmac"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"
)

// proposal is what a plan or a preview showed. The form carries its seal, so that the server need
// keep no identifier or filter between the showing and the agreement.
type proposal struct {
	// terms are all that must not change: what was typed, the map, and any warning.
	terms []any
	rows  int64
}

func (v *visit) sign(terms []any, rows string) string {
	content, _ := json.Marshal([]any{v.User.Name, v.call.Map.Digest, terms, rows}) // they are plain values
	return rows + "." + hex.EncodeToString(v.site.Ledger.Secrets.Keyed("console proposals", content))
}

func (v *visit) seal(p proposal) string { return v.sign(p.terms, strconv.FormatInt(p.rows, 10)) }

// agreedTo reports whether the form has the seal of the same proposal. Live tables never stand
// still, so the rows may have grown, by a tenth at most.
func (v *visit) agreedTo(p proposal) bool {
	rows, _, _ := strings.Cut(v.Value("seal"), ".")
	shown, err := strconv.ParseInt(rows, 10, 64)
	return err == nil && hmac.Equal([]byte(v.Value("seal")), []byte(v.sign(p.terms, rows))) && p.rows <= shown+shown/10
}
