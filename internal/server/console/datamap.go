package console

import (
	"net/http"
	"slices"

	"github.com/expunge-dev/expunge/internal/datamap"
	"github.com/expunge-dev/expunge/internal/ops"
)

type mapPage struct {
	ops.Overview
	Graph graph
}

func showMap(v *visit) error {
	overview := ops.OverviewOf(v.call.Scope)
	return v.render(view{Template: "map", Title: "Data map", Section: "/map", Page: mapPage{overview, layOut(overview.Datasets)}})
}

func (v *visit) dataset(name string) (datamap.Dataset, bool) {
	datasets := v.call.Map.Datasets
	if at := slices.IndexFunc(datasets, func(d datamap.Dataset) bool { return d.Name == name }); at >= 0 {
		return datasets[at], true
	}
	return datamap.Dataset{}, false
}

// datasetPage is what both of a dataset's tabs have.
type datasetPage struct {
	ops.MappedDataset
	Entry      datamap.Dataset
	Path       string
	Downstream []string
	// Doubt is why its keys may be somebody else's. Seal is of the keys that are shown.
	Doubt, Seal string
}

// errNoDataset does not repeat the name, in whose place anything may have been typed.
var errNoDataset = ops.Refusef(http.StatusNotFound, "the map has no dataset of that name")

func (v *visit) datasetPage() (datasetPage, error) {
	entry, known := v.dataset(v.r.PathValue("name"))
	if !known {
		return datasetPage{}, errNoDataset
	}
	page := datasetPage{Entry: entry, Path: datasetPath(entry.Name), Doubt: v.call.Scope.Origins[entry.Name].Doubt}
	for _, d := range ops.OverviewOf(v.call.Scope).Datasets {
		if d.Name == entry.Name {
			page.MappedDataset = d
		} else if slices.Contains(d.Upstream, entry.Name) {
			page.Downstream = append(page.Downstream, d.Name)
		}
	}
	return page, nil
}

// keys are what an approval fixes. Lineage can change them at any time.
func (p datasetPage) keys() proposal {
	return proposal{terms: []any{p.Name, p.Location, p.Table, p.Keys, p.Doubt}}
}

func showDataset(v *visit) error {
	page, err := v.datasetPage()
	if err != nil {
		return err
	}
	page.Seal = v.seal(page.keys())
	return v.render(view{Template: "dataset", Title: page.Name, Section: "/map", Page: page})
}

func approveDataset(v *visit) error {
	page, err := v.datasetPage()
	if err != nil {
		return err
	}
	if !v.agreedTo(page.keys()) {
		return mistakef("", "nothing was approved, because the map or the keys have changed since they were shown; look at them again")
	}
	if err := v.call.Scope.Approve(v.r.Context(), []string{page.Name}); err != nil {
		return err
	}
	return v.done(page.Path, saved)
}
