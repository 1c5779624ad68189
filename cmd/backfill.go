package cmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crawlgate/crawlgate/internal/pipeline"
	"github.com/crawlgate/crawlgate/internal/report"
)

func backfillCommand(a *app) *cobra.Command {
	var backfill pipeline.Backfill
	command := &cobra.Command{
		Use: "backfill", Short: "Make one run for each date of a range",
		Example: a.example("backfill shop.yaml --from 2026-03-01 --to 2026-03-30 --parallel 4", "backfill shop.yaml --from 2026-03-01 --to 2026-03-30 --reprocess failed"),
	}
	flags := command.Flags()
	flags.StringVar(&backfill.From, "from", "", "the first date, as `YYYY-MM-DD`")
	flags.StringVar(&backfill.To, "to", "", "the last date, as `YYYY-MM-DD`")
	flags.StringVar(&backfill.Reprocess, "reprocess", "none", "which dates that have a run get a new one: none, failed or all")
	flags.IntVar(&backfill.Parallel, "parallel", 1, "how many dates run at once; each has its own per_host")
	flags.BoolVar(&backfill.Reverse, "reverse", false, "start with the last date")
	flags.BoolVar(&backfill.DryRun, "dry-run", false, "only show what would be done")
	flags.BoolVar(&a.options.Rollback, "rollback", false, "under merge, let older dates overwrite newer rows")
	return a.onPipeline(command, "", func(ctx context.Context, session *pipeline.Session, _ []string) error {
		days, finding, err := session.Backfill(ctx, backfill)
		if err != nil {
			return err
		}
		outcome := struct {
			pipeline.Finding
			Days []pipeline.Day `json:"days"`
		}{finding, days}
		return a.print(outcome, finding.Status, func() {
			if backfill.DryRun {
				a.printPlan(days)
				return
			}
			var runs []report.Run
			for _, day := range days {
				if day.Run != nil {
					runs = append(runs, *day.Run)
				}
			}
			report.PrintRuns(a.stdout, runs, a.color())
			fmt.Fprintln(a.stdout)
			report.PrintResults(a.stdout, finding.Results, a.color())
			a.printDeliveries(finding.Alerts)
		})
	})
}

func (a *app) printPlan(days []pipeline.Day) {
	for _, day := range days {
		standing := "no run yet"
		if day.Run != nil {
			standing = fmt.Sprintf("run %s: %s", day.Run.Run, day.Run.Status)
		}
		fmt.Fprintf(a.stdout, "%s  %-6s  %s\n", day.Date, day.Action, standing)
	}
}
