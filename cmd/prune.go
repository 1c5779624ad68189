package cmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/pipeline"
	"github.com/crawlgate/crawlgate/internal/report"
)

func pruneCommand(a *app) *cobra.Command {
	var keepText string
	var dryRun bool
	command := &cobra.Command{
		Use: "prune", Short: "Delete old runs' items and folders; the loaded run, live runs and the history stay",
		Example: a.example("prune shop.yaml", "prune shop.yaml --keep 30d --dry-run"),
	}
	command.Flags().StringVar(&keepText, "keep", "", "a number of runs such as 10, or an age such as 30d (default: the pipeline's keep)")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "only list the runs that would go")
	return a.onPipeline(command, "", func(ctx context.Context, session *pipeline.Session, _ []string) error {
		keep := session.Keep
		if keepText != "" {
			keep = config.Keep{}
			if err := keep.UnmarshalText([]byte(keepText)); err != nil {
				return pipeline.UsageError("--" + err.Error())
			}
		}
		pruned, err := session.Prune(ctx, keep, dryRun)
		if err != nil {
			return err
		}
		return a.print(map[string][]string{"pruned": pruned}, report.Pass, func() {
			verb := map[bool]string{false: "pruned", true: "would prune"}[dryRun]
			for _, id := range pruned {
				fmt.Fprintln(a.stdout, verb, id)
			}
			if len(pruned) == 0 {
				fmt.Fprintln(a.stdout, "nothing to prune")
			}
		})
	})
}
