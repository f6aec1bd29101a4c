package console

// notice names what a page says after a form has succeeded. It tells what was asked for, and leaves how far that has got to the ledger.
type notice string

const (
	saved        notice = "saved"
	recorded     notice = "recorded"
	repeated     notice = "repeated"
	started      notice = "started"
	queryCreated notice = "query_created"
	queryRepeats notice = "query_repeats"
	revoked      notice = "revoked"
	signedOut    notice = "signed_out"
)

var notices = map[notice]string{
	saved:        "That is recorded.",
	recorded:     "The request is recorded, and its clock is running.",
	repeated:     "This person had a request already, so no second one was made.",
	started:      "That was started. It does not need this page to stay open.",
	queryCreated: "The deletion is created.",
	queryRepeats: "The deletion is created. An earlier one has the same filter, and stays as it is.",
	revoked:      "The credential is revoked, with any session that it opened.",
	signedOut:    "You are signed out.",
}
