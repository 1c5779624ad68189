package config

import (
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/warehouse"
	"github.com/crawlgate/crawlgate/internal/warehouse/redshift"
)

// NoWarehouse is the warehouse of a pipeline whose result is its published files.
const NoWarehouse = "none"

var exportTo = problem.Path{"export", "to"}

// checkDestination sees that the warehouse and export.to, between them, keep every row.
func (p *Pipeline) checkDestination(problems *problem.List) {
	unknownTo := strings.Contains(p.Export.To, "${")
	if p.Warehouse != NoWarehouse {
		problems.Nest(problem.Path{"warehouse"}, warehouse.CheckAddress(p.Warehouse))
		if !unknownTo {
			problems.Nest(problem.Path{"warehouse"}, redshift.CheckCopy(p.Warehouse, p.Export.To))
		}
		return
	}
	if p.Export.To == "" {
		problems.Add(problem.Path{"warehouse"}, "with warehouse: none the published files are the result; say where they go, as in export: {to: \"s3://bucket/%s/\"}", p.Name)
	}
	if len(p.Load.After)+len(p.Load.Checks) > 0 {
		problems.Add(problem.Path{"load"}, "load.after and load.checks run in a warehouse, and this pipeline has none; put the checks under their items")
	}
	dated := slices.ContainsFunc(p.uses, func(u use) bool { return u.name == DateVariable && slices.Equal(u.path, exportTo) })
	for _, item := range p.Items {
		if path := (problem.Path{"items", item.Name, "load", "mode"}); item.Load.Mode == warehouse.Merge {
			problems.Add(path, "files cannot be merged: each run's would replace the last; name a warehouse, or use mode: partition with ${date} in export.to")
		} else if item.Load.Mode == warehouse.Partition && !dated && !unknownTo {
			problems.Add(path, "without a warehouse, partition needs a place for each date; put ${date} in export.to")
		}
	}
}
