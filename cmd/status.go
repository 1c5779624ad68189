package cmd

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/pipeline"
)

func (a *app) statusCommand() *cobra.Command {
	var maxAge string
	command := &cobra.Command{Use: "status", Short: "Say when the pipeline last loaded; with --max-age, fail and alert if that is too long ago", Example: a.example("status shop.yaml --max-age 26h")}
	command.Flags().StringVar(&maxAge, "max-age", "", "the greatest `AGE` of the last load, such as 26h or 8d")
	return a.onPipeline(command, "", func(ctx context.Context, session *pipeline.Session, _ []string) error {
		age, err := config.ParseDuration(cmp.Or(maxAge, "0"))
		if errors.Is(err, config.ErrCapitalM) {
			return pipeline.UsageError("--max-age: " + err.Error())
		}
		if err != nil || age == 0 && command.Flags().Changed("max-age") {
			return pipeline.UsageError("--max-age takes a length of time above 0, such as 26h or 8d")
		}
		finding, err := session.Status(ctx, age)
		if err != nil {
			return err
		}
		return a.printFinding(finding)
	})
}
