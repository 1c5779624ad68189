package warehouse

import (
	"cmp"
	"context"
	"time"

	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/monitors"
)

// Check judges the warehouse as it is now, and cannot write to it. zone is the pipeline's, as in Input.
func Check(ctx context.Context, address string, checks []quality.Check, zone *time.Location) ([]monitors.Result, error) {
	var results []monitors.Result
	err := withSession(ctx, address, true, func(db session) (err error) {
		if err = useZone(ctx, db, zone); err == nil {
			results, err = runChecks(ctx, db, checks, zone)
		}
		return err
	})
	return results, err
}

func runChecks(ctx context.Context, db session, checks []quality.Check, zone *time.Location) ([]monitors.Result, error) {
	results, err := quality.RunOn(ctx, db.querier(), db.traits().dialect, checks, time.Now().In(cmp.Or(zone, time.UTC)))
	return results, cmp.Or(ctx.Err(), err)
}
