package cmd

import (
	"cmp"
	"context"
	"os"
	"os/user"

	"github.com/spf13/cobra"

	"github.com/crawlgate/crawlgate/internal/pipeline"
)

func acceptCommand(a *app) *cobra.Command {
	var reason, by string
	command := &cobra.Command{
		Use: "accept", Short: "Pass a run's failed monitors or checks, because the site really changed",
		Long: `Passes the run's failed monitors or checks, and records who did so and why. The run can then go on
to load, and the baseline of later runs starts anew from it. A failed reconciliation cannot be accepted.`,
		Example: a.example(`accept shop.yaml --run nightly-42 --reason "the shop dropped its used books"`, "run shop.yaml --run nightly-42"),
	}
	a.addRunFlag(command, "the run's `ID` (default: the newest run)")
	command.Flags().StringVar(&reason, "reason", "", "why the failure is right; required")
	command.Flags().StringVar(&by, "by", "", "who decided (default: the user who runs this)")
	return a.onPipeline(command, "", func(ctx context.Context, session *pipeline.Session, _ []string) error {
		if account, err := user.Current(); err == nil {
			by = cmp.Or(by, os.Getenv("SUDO_USER"), account.Username)
		}
		outcome, err := session.Accept(ctx, cmp.Or(by, "unknown"), reason)
		if err != nil {
			return err
		}
		return a.printOutcome(outcome)
	})
}
