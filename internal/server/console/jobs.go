package console

import (
	"context"
	"io"

	"github.com/expunge-dev/expunge/internal/engine"
	"github.com/expunge-dev/expunge/internal/site"
)

// start runs work in the background, and sends the browser to a page that follows it. The work
// outlives the visit, and so may use nothing of it.
func (v *visit) start(job, page string, work site.Work) error {
	if err := v.site.Start(v.r.Context(), job, func(ctx context.Context, call *site.Call) error {
		if err := work(ctx, call); err != nil {
			return err
		}
		_, err := call.Alert(ctx)
		return err
	}); err != nil {
		return err
	}
	return v.done(page, started)
}

// runBatch forces only the request whose page has shown its rows.
func runBatch(v *visit) error {
	page, options := "/requests", engine.RunOptions{Now: true, PurgeNow: v.checked("purge_now")}
	if id := v.r.PathValue("id"); id != "" {
		if page = requestPath(id); v.checked("force") {
			options.ForceRequest = id
		}
	}
	return v.start(site.RunJob, page, func(ctx context.Context, call *site.Call) error {
		_, err := call.Run(ctx, options)
		return err
	})
}

func runQuery(v *visit) error {
	q, err := v.call.Query(v.r.Context(), v.r.PathValue("id"))
	if err != nil {
		return err
	}
	options := engine.RunOptions{PurgeNow: v.checked("purge_now"), Force: v.checked("force")}
	return v.start("query", queryPath(q.ID), func(ctx context.Context, call *site.Call) error {
		_, err := call.RunQueries(ctx, []string{q.ID}, options)
		return err
	})
}

func startSweep(v *visit) error {
	options := engine.SweepOptions{Full: v.checked("full"), Repair: v.checked("repair")}
	return v.start(site.SweepJob, "/safeguards", func(ctx context.Context, call *site.Call) error {
		_, err := call.Sweep(ctx, options)
		return err
	})
}

func startDrill(v *visit) error {
	if v.call.Map.Drill == nil {
		return mistakef("", "the map has no `drill:`; add one, with the commands that plant a person and could bring them back")
	}
	return v.start(site.DrillJob, "/safeguards", func(ctx context.Context, call *site.Call) error {
		_, err := call.Drill(ctx, false, io.Discard)
		return err
	})
}
