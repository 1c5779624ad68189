package cmd

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/crawlgate/crawlgate/internal/pipeline"
	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/internal/timespan"
)

func statusCommand(a *app) *cobra.Command {
	var maxAge string
	command := &cobra.Command{Use: "status", Short: "Say when the pipeline last loaded; with --max-age, fail and alert if that is too long ago", Example: a.example("status shop.yaml --max-age 26h")}
	command.Flags().StringVar(&maxAge, "max-age", "", "the greatest `AGE` of the last load, such as 26h or 8d")
	return a.onPipeline(command, "", func(ctx context.Context, session *pipeline.Session, _ []string) error {
		age, err := timespan.Parse(cmp.Or(maxAge, "0"))
		if errors.Is(err, timespan.ErrCapitalM) {
			return pipeline.UsageError("--max-age: " + err.Error())
		}
		if err != nil || age == 0 && command.Flags().Changed("max-age") {
			return pipeline.UsageError("--max-age takes a length of time above 0, such as 26h or 8d")
		}
		return a.printFinding(session.Status(ctx, age))
	})
}

func runsCommand(a *app) *cobra.Command {
	var limit int
	command := &cobra.Command{Use: "runs", Short: "List the pipeline's runs, newest first", Example: a.example("runs shop.yaml", "runs shop.yaml --limit 0 --json")}
	command.Flags().IntVar(&limit, "limit", 30, "how many runs; 0 for all")
	return a.onPipeline(command, "", func(ctx context.Context, session *pipeline.Session, _ []string) error {
		if limit < 0 {
			return pipeline.UsageError("--limit takes a number of runs, or 0 for all")
		}
		runs, err := session.Runs(ctx, limit)
		if err != nil {
			return err
		}
		return a.print(runs, report.Pass, func() { report.PrintRuns(a.stdout, runs, a.color()) })
	})
}
