package stage

import (
	"context"

	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/items"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/pipeline/ledger"
)

// exportItems writes the stored items to files.
func exportItems(ctx context.Context, in Input) (out Output, err error) {
	manifest, err := export.Write(ctx, exportJob(in))
	if err == nil && !in.justPassed(ledger.Crawl) {
		out.RejectLines, err = writeRejects(ctx, in, in.State.Report.Stats)
	}
	if err == nil {
		out.Manifest = manifest
	}
	return out, err
}

func exportJob(in Input) export.Job {
	return export.Job{
		Dir: in.State.Folder, Pipeline: in.Pipeline.Name, Run: in.Run.ID, Source: in.Run.Source(), Formats: in.Pipeline.Export.Formats, Types: evolvedTypes(in.Pipeline.Types(), in.State.Summary),
		EveryValue: !in.justPassed(ledger.Export), // the store may have been edited since an earlier process read it
	}
}

// evolvedTypes returns the item types with the columns that the crawl has added.
func evolvedTypes(declared []*items.Type, summary journal.Summary) (types []*items.Type) {
	for _, t := range declared {
		types = append(types, summary.Evolved(t))
	}
	return types
}
