package cli

import (
	"cmp"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/ops"
)

func (p *page) registers(entries []ops.Registered) {
	if len(entries) == 0 {
		return
	}
	p.line("")
	p.row("NOT SEARCHED", "REGISTER", "OWNER", "HOLDS", "HANDLING")
	for _, entry := range entries {
		p.row(entry.Name, entry.Register, cmp.Or(entry.Owner, "-"), entry.Holds, entry.Handling)
	}
}

func (p *page) recipientPlans(plan *engine.Plan) {
	for _, to := range plan.Recipients {
		if to.People > 0 {
			p.line("%s: is told of %s (%s), and given %s; that cannot be taken back", to.Name, count(to.People, "person"), to.Via, list(to.Kinds))
		}
		for _, why := range to.NotTold {
			p.line("%s: is not told: %s", to.Name, why)
		}
		p.obstacles(to.Name, to.Obstacles)
	}
	for _, left := range plan.Remaining {
		p.line("%s: remains: %s", left.Name, left.Why)
	}
}

func (p *page) recipientDiagnoses(diagnoses []engine.RecipientDiagnosis) {
	if len(diagnoses) == 0 {
		return
	}
	p.row("RECIPIENT", "VIA", "CONNECTS")
	for _, d := range diagnoses {
		p.row(d.Name, d.Via, d.Connects)
	}
	p.line("")
	for _, d := range diagnoses {
		p.obstacles(d.Name, d.Obstacles)
		for _, notice := range d.Notices {
			p.line("%s: %s", d.Name, notice)
		}
	}
}
