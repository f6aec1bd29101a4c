package ops

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/match"
	"github.com/expunge-dev/expunge/internal/people"
)

const (
	// MaxPeopleFile allows for UTF-16, which takes two bytes for each that counts towards the limit.
	MaxPeopleFile = 2*people.MaxBytes + 2
	maxPeopleBody = MaxPeopleFile * 3 / 2 // in base64
)

// Person is somebody's identifiers.
type Person struct {
	Identifiers []string `json:"identifiers,omitzero" doc:"one person's identifiers, each as KIND=VALUE" example:"user_id=42"`
}

func (p Person) parse(kinds map[string]match.Kind) ([]match.Identifier, error) {
	identifiers, err := people.FromArguments(p.Identifiers, kinds)
	if err != nil {
		return nil, mistakef("%v", err)
	}
	return identifiers, nil
}

// People is one person, or a file of them.
type People struct {
	Person
	File []byte `json:"file,omitzero" doc:"in place of identifiers, a CSV file whose header names identifier kinds, with one person a row"`
}

// Particulars are those of a request.
type Particulars struct {
	Case        string `json:"case,omitzero" doc:"your reference, which the certificate shows"`
	Received    string `json:"received,omitzero" doc:"the date or time at which it arrived; by default, now"`
	Regime      string `json:"regime,omitzero" doc:"the law that sets the deadline; by default, the map's"`
	Ground      string `json:"ground,omitzero" doc:"the ground for erasure, such as consent_withdrawn"`
	VerifiedHow string `json:"verified_how,omitzero" doc:"how you know who they are, without their identifiers"`
}

// intakes returns one for all the identifiers, or one for each row of the file.
func (p People) intakes(about Particulars, kinds map[string]match.Kind) (intakes []engine.Intake, err error) {
	common := engine.Intake{Label: "the person", Case: about.Case, Regime: about.Regime, Ground: about.Ground, VerifiedHow: about.VerifiedHow}
	if about.Received != "" {
		if common.Received, err = parseDate("--received", about.Received); err != nil {
			return nil, err
		}
	}
	if (p.File == nil) == (len(p.Identifiers) == 0) {
		return nil, mistakef("say whom, either as KIND=VALUE or with --from FILE")
	}
	if p.File == nil {
		common.Identifiers, err = p.parse(kinds)
		return []engine.Intake{common}, err
	}
	rows, err := people.Read(bytes.NewReader(p.File), kinds)
	if err != nil {
		problem := mistakef("%v", err)
		problem.Code = InPeopleFile
		return nil, problem
	}
	for _, row := range rows {
		in := common
		in.Label, in.Identifiers = fmt.Sprintf("line %d", row.Line), row.Identifiers
		in.Case, in.Received = cmp.Or(row.Case, in.Case), cmp.Or(row.Received, in.Received)
		intakes = append(intakes, in)
	}
	return intakes, nil
}

func parseDate(flag, text string) (time.Time, error) {
	date, err := people.ParseDate(text)
	if err != nil {
		return date, mistakef("%s cannot be used: %v", flag, err)
	}
	return date, nil
}
