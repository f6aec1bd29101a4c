package console

import (
	"bytes"
	"encoding/json"

	"github.com/expunge-dev/expunge/internal/evidence"
)

// showCertificate sends the same file as `expunge certificate page`, so that it can be saved as well as printed.
func showCertificate(v *visit) error {
	page, err := v.call.Page(v.r.Context(), v.r.PathValue("id"))
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src "+evidence.StyleSource(page)+"; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	return v.write(page)
}

func downloadCertificate(v *visit) error {
	signed, s, err := v.call.Certificate(v.r.Context(), v.r.PathValue("id"))
	if err != nil {
		return err
	}
	return v.downloadJSON(s.ID+".json", signed)
}

func (v *visit) downloadJSON(name string, document []byte) error {
	var indented bytes.Buffer
	if err := json.Indent(&indented, append(document, '\n'), "", "  "); err != nil {
		return err
	}
	v.attach(name, "application/json")
	return v.write(indented.Bytes())
}

type replyPage struct{ Request, Text string }

func showReply(v *visit) error {
	reply, err := v.call.Reply(v.r.Context(), v.r.PathValue("id"))
	if err != nil {
		return err
	}
	return v.render(view{Template: "reply", Title: "Reply to the person", Section: "/requests", Page: replyPage{v.r.PathValue("id"), reply.String()}})
}
