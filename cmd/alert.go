package cmd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crawlgate/crawlgate/internal/alert"
	"github.com/crawlgate/crawlgate/internal/pipeline"
	"github.com/crawlgate/crawlgate/internal/report"
)

func alertCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "alert", Short: "Send a test through every alert; exits 1 unless all that have an address arrive",
		Example: a.example("alert shop.yaml"),
	}
	return a.onPipeline(command, "", func(ctx context.Context, session *pipeline.Session, _ []string) error {
		deliveries, err := session.TestAlerts(ctx)
		if err != nil {
			return err
		}
		some := func(status string) bool {
			return slices.ContainsFunc(deliveries, func(d alert.Delivery) bool { return d.Status == status })
		}
		status := report.Pass
		if some(alert.Failed) || !some(alert.Delivered) {
			status = report.Fail
		}
		return a.print(deliveries, status, func() { a.printDeliveries(deliveries) })
	})
}

func (a *app) printDeliveries(deliveries []alert.Delivery) {
	for _, delivery := range deliveries {
		fmt.Fprintln(a.stdout, strings.TrimSuffix(fmt.Sprintf("%s (alerts[%d]) %s: %s", delivery.Action, delivery.Entry, delivery.Status, pipeline.Printable(delivery.Error)), ": "))
	}
}
