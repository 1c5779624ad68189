package cmd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crawlgate/crawlgate/internal/pipeline"
	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/internal/trial"
)

func testCommand(a *app) *cobra.Command {
	var update bool
	command := &cobra.Command{
		Use: "test", Short: "Replay the pages that try --save kept, offline, and show what has changed",
		Example: a.example("test shop.yaml", "test shop.yaml --update"),
	}
	command.Flags().BoolVar(&update, "update", false, "take what the pages yield now as expected")
	return a.onPipeline(command, "", func(_ context.Context, session *pipeline.Session, _ []string) error {
		replays, err := trial.Test(session, update)
		if err != nil {
			return err
		}
		status := report.Pass
		if slices.ContainsFunc(replays, func(replay trial.Replay) bool { return len(replay.Differences) > 0 }) {
			status = report.Fail
		}
		return a.print(replays, status, func() { a.printReplays(replays) })
	})
}

func (a *app) printReplays(replays []trial.Replay) {
	const shownDifferences = 20
	failed := 0
	for _, result := range replays {
		lines := result.Differences
		if len(lines) == 0 {
			fmt.Fprintf(a.stdout, "PASS  %s\n", result.File)
			continue
		}
		failed++
		if len(lines) > shownDifferences {
			lines = append(lines[:shownDifferences], fmt.Sprintf("and %d more", len(lines)-shownDifferences))
		}
		for i := range lines {
			lines[i] = pipeline.Printable(lines[i])
		}
		fmt.Fprintf(a.stdout, "FAIL  %s  %s\n      %s\n", result.File, pipeline.Printable(result.URL), strings.Join(lines, "\n      "))
	}
	fmt.Fprintf(a.stdout, "%d of %d pages yield what they did\n", len(replays)-failed, len(replays))
}
