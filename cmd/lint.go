package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/pipeline"
	"github.com/crawlgate/crawlgate/internal/report"
)

func lintCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "lint", Short: "Find every mistake in a pipeline, with its line; connects to nothing",
		Example: a.example("lint shop.yaml", "lint shop.yaml --var BASE=https://example.org"),
	}
	a.addDateFlag(command)
	return a.onPipeline(command, "", func(_ context.Context, session *pipeline.Session, _ []string) error {
		// A variable that is not set here may well be set where the pipeline runs.
		unset, _ := errors.AsType[config.Mistakes](session.Need(config.Parts...))
		verdict := struct {
			Status report.Status   `json:"status"`
			Notes  config.Mistakes `json:"notes,omitempty"`
		}{report.Pass, slices.Concat(session.Notes, unset)}
		return a.print(verdict, report.Pass, func() {
			for n, note := range verdict.Notes {
				note.Message = "note: " + note.Message
				if n >= len(session.Notes) {
					note.Message += "; this setting was not checked"
				}
				fmt.Fprintln(a.stderr, note)
			}
			fmt.Fprintf(a.stdout, "%s: no mistakes\n", session.Name)
		})
	})
}
