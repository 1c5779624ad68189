package pipeline

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/crawlgate/crawlgate/crawler"
	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/monitors"
)

func (j *job) exportJob() export.Job {
	work := export.Job{Dir: j.Folder, Pipeline: j.Name, Run: j.run.ID, Source: j.run, Formats: j.Export.Formats}
	work.EveryValue = !j.exported // the store may have been edited since an earlier process read it
	for _, t := range j.Types() {
		work.Types = append(work.Types, crawler.EvolvedType(t, j.Summary.Stats))
	}
	return work
}

func (j *job) export(ctx context.Context) ([]monitors.Result, error) {
	manifest, err := export.Write(ctx, j.exportJob())
	if err == nil && !j.wroteRejects {
		err = j.writeRejects(ctx)
	}
	if err != nil {
		return nil, err
	}
	j.Manifest, j.Report.Exported, j.exported = manifest, map[string]int64{}, true
	for _, table := range manifest.Items {
		j.Report.Exported[table.Item] = table.Rows
	}
	return nil, nil
}

func (j *job) exportIsInPlace() bool { return isInPlace(j.Folder, j.Manifest) }

// isInPlace reports whether a folder has an export's manifest, and files of the right sizes.
func isInPlace(folder string, manifest *export.Manifest) bool {
	if found, err := export.ReadManifest(folder); err != nil || manifest == nil || found.Digest() != manifest.Digest() {
		return false
	}
	for _, table := range manifest.Items {
		for _, file := range table.Files {
			if info, err := os.Stat(filepath.Join(folder, file.Name)); err != nil || info.Size() != file.Bytes {
				return false
			}
		}
	}
	return true
}

func (j *job) reconcile(ctx context.Context) ([]monitors.Result, error) {
	stats, crawled := j.Report.Stats, map[string]int64{}
	for _, name := range j.ItemNames() {
		crawled[name] = int64(stats.Get(stat.Of(stat.Scraped, name)))
	}
	// The ledger's manifest is the one to trust: the file beside the data can be edited with it.
	results, err := export.Reconcile(ctx, j.exportJob(), j.Manifest, crawled)
	if err != nil {
		return nil, err
	}
	if refusal := j.checkManifestFile(); refusal != nil {
		results = append(results, *refusal)
	}
	ended := stats.Get(stat.Fetched) + stats.Get(stat.Filtered) + stats.Get(stat.Lost) + stats.Get(stat.Missing) + stats.Get(stat.Unvisited)
	results = append(results,
		tallies("pages", int64(ended), int64(stats.Get(stat.Enqueued)), "%s URLs ended as fetched, filtered, lost, missing or unvisited, of %s that were queued"),
		tallies("rejects", j.RejectLines, int64(stats.Get(stat.Dropped)+stats.Get(stat.Conflicts)), "%s lines in rejects.jsonl, for %s dropped and conflicting items"),
	)
	for i := slices.IndexFunc(results, hasFailed) + 1; i > 0 && i < len(results); i++ {
		if slices.ContainsFunc(results[:i], func(r monitors.Result) bool { return r.Next == results[i].Next }) {
			results[i].Next = "" // said already
		}
	}
	j.reconciled = monitors.Worst(results) != monitors.Fail
	return results, nil
}

func tallies(name string, observed, expected int64, message string) monitors.Result {
	result := monitors.Result{
		Name: name, Status: monitors.SeverityFail.Verdict(observed == expected), Value: new(float64(observed)),
		Observed: humanize.Comma(observed), Expected: humanize.Comma(expected),
	}
	if result.Message = fmt.Sprintf(message, result.Observed, result.Expected); observed != expected {
		result.Next = "Something else has changed the store. Start a new run."
	}
	return result
}

// checkManifestFile returns a failure if manifest.json is not the one that export wrote.
func (j *job) checkManifestFile() *monitors.Result {
	found, err := export.ReadManifest(j.Folder)
	if err == nil && found.Digest() == j.Manifest.Digest() {
		return nil
	}
	if err == nil {
		err = fmt.Errorf("%s in %s is not the one that this run exported", export.ManifestName, j.Folder)
	}
	return changedFile(err)
}

func changedFile(err error) *monitors.Result {
	return &monitors.Result{
		Name: "files", Kind: monitors.KindFault, Status: monitors.Fail, Observed: "changed", Expected: "as exported", Message: err.Error(),
		Next: export.WriteAgain,
	}
}
