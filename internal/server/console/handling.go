package console

import (
	"strconv"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ledger"
)

// handled returns to the request, after a change to it.
func (v *visit) handled(_ any, err error) error {
	if err != nil {
		return err
	}
	return v.done(requestPath(v.r.PathValue("id")), saved)
}

func verifyIdentity(v *visit) error {
	return v.handled(v.call.VerifyIdentity(v.r.Context(), []string{v.r.PathValue("id")}, v.text("how"), false))
}

func approveRequest(v *visit) error {
	return v.handled(v.call.Approve(v.r.Context(), []string{v.r.PathValue("id")}, v.text("note"), false))
}

func extendRequest(v *visit) error {
	told, err := v.date("told")
	if err != nil || told.IsZero() {
		return mistakef("", "tell the person of the extension and its reason first, and give that day")
	}
	return v.handled(v.call.Extend(v.r.Context(), v.r.PathValue("id"), v.text("delay"), told))
}

func refuseRequest(v *visit) error {
	return v.handled(v.call.Refuse(v.r.Context(), v.r.PathValue("id"), v.text("refusal")))
}

func cancelRequest(v *visit) error {
	return v.handled(v.call.Cancel(v.r.Context(), v.r.PathValue("id")))
}

func decideQuestion(v *visit) error {
	number, err := strconv.Atoi(v.Value("question"))
	decision := ledger.Decision(v.Value("decision"))
	if err != nil || decision != ledger.Follow && decision != ledger.Skip {
		return mistakef("", "choose whether the identifier is theirs alone")
	}
	return v.handled(v.call.Decide(v.r.Context(), v.r.PathValue("id"), map[int]ledger.Decision{number: decision}))
}

func (v *visit) answer(note string) engine.Answer {
	return engine.Answer{Request: v.r.PathValue("id"), Recipient: v.r.PathValue("name"), Note: v.text(note)}
}

func acknowledge(v *visit) (err error) {
	answer := v.answer("remark")
	if answer.Until, err = v.date("until"); err != nil {
		return err
	}
	return v.handled(v.call.Acknowledge(v.r.Context(), answer))
}

func waive(v *visit) error { return v.handled(v.call.Waive(v.r.Context(), v.answer("waiver"))) }
