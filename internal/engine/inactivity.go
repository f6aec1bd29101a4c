package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ledger"
)

// InactivityOptions are the user's choices for a pass over the policies.
type InactivityOptions struct {
	// Policies are names; none means all.
	Policies []string
	// Preview only counts, and shows Sample people. Force passes the guards, after a preview.
	Preview, Force bool
	Sample         int

	// scheduled leaves out the policies for which nothing is due.
	scheduled bool
}

// PolicyReport is what a pass did for one policy, or would do. Only its Sample holds identifiers.
type PolicyReport struct {
	Policy string `json:"policy"`
	// People have rows of activity. Unknown of them have one whose time is NULL or unreadable.
	People  int `json:"people"`
	Unknown int `json:"activity_unknown"`
	// Notify are due a notice and have none, Waiting have had theirs, and Erase have had its whole period.
	Notify  int `json:"to_notify"`
	Waiting int `json:"in_notice_period"`
	Erase   int `json:"to_erase"`
	// Cancelled counts the notices and requests of people who are no longer inactive.
	Cancelled int `json:"cancelled"`
	Delivered int `json:"notices_delivered"`
	// Requests are those that were made, which suppressed their people.
	Requests []string  `json:"requests"`
	Next     time.Time `json:"next_erasure_at,omitzero"`
	// Problems say, by sort, what was left undone and why.
	Problems map[string]string `json:"problems,omitempty"`
	Sample   []InactivePerson  `json:"sample,omitempty"`
}

// InactivePerson is somebody whom a preview shows.
type InactivePerson struct {
	Identifier string    `json:"identifier"`
	LastActive time.Time `json:"last_active_at"`
}

// Inactivity makes a pass over policies now, as Run does when one is due. It leaves the deleting to Run.
func (e *Engine) Inactivity(ctx context.Context, options InactivityOptions) ([]PolicyReport, error) {
	if len(e.Map.Policies) == 0 {
		return nil, refusef("the map has no policy; add one under `inactivity`")
	}
	for _, name := range options.Policies {
		if _, known := e.policy(name); !known {
			return nil, refusef("the map has no policy of that name under `inactivity`")
		}
	}
	ctx, release, err := e.leaseToErase(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	return e.applyPolicies(ctx, options)
}

func (e *Engine) policy(name string) (datamap.Policy, bool) {
	at := slices.IndexFunc(e.Map.Policies, func(p datamap.Policy) bool { return p.Name == name })
	if at < 0 {
		return datamap.Policy{}, false
	}
	return e.Map.Policies[at], true
}

// applyPolicies fails only if the ledger does. A policy that cannot go on reports a problem, and stops nothing else.
func (e *Engine) applyPolicies(ctx context.Context, options InactivityOptions) (reports []PolicyReport, err error) {
	var passes []*policyPass
	if err := e.update(ctx, func(tx *ledger.Tx) (err error) {
		passes, err = e.policyPasses(tx, options)
		return err
	}); err != nil {
		return nil, err
	}
	for _, p := range passes {
		if options.scheduled && !p.due() {
			continue
		}
		if err := p.cancelReturned(ctx); err != nil {
			return nil, err
		}
		if err := p.run(ctx); err != nil {
			return nil, err
		}
		reports = append(reports, p.report)
	}
	return reports, nil
}

func (e *Engine) policyPasses(tx *ledger.Tx, options InactivityOptions) (passes []*policyPass, err error) {
	notices, err := tx.Notices()
	if err != nil {
		return nil, err
	}
	for _, policy := range e.Map.Policies {
		if len(options.Policies) > 0 && !slices.Contains(options.Policies, policy.Name) {
			continue
		}
		p := &policyPass{activity: activity{Engine: e, policy: policy}, options: options, report: PolicyReport{Policy: policy.Name, Requests: []string{}, Problems: map[string]string{}}}
		p.notices = slices.DeleteFunc(slices.Clone(notices), func(n ledger.Notice) bool { return n.Policy != policy.Name })
		if p.state, err = tx.PolicyState(policy.Name); err != nil {
			return nil, err
		}
		passes = append(passes, p)
	}
	if options.Preview {
		return passes, nil
	}
	// A notice must not lie in wait for a policy of its name to come back.
	orphans := slices.DeleteFunc(notices, func(n ledger.Notice) bool { _, known := e.policy(n.Policy); return known })
	return passes, tx.ChangeNotices(orphans, nil, e.now())
}

func (e *Engine) policyAlerts(tx *ledger.Tx) (map[string]string, error) {
	messages := map[string]string{}
	var failures error
	for _, policy := range e.Map.Policies {
		state, err := tx.PolicyState(policy.Name)
		for sort, problem := range state.Problems {
			messages[policy.Name+"/"+sort] = "Inactivity policy " + policy.Name + ": " + problem + "."
		}
		failures = errors.Join(failures, err)
	}
	return messages, failures
}
