package report

import (
	"fmt"

	"github.com/crawlgate/crawlgate/internal/alert"
	"github.com/crawlgate/crawlgate/internal/figure"
)

// remark is a line about something other than a result.
type remark struct {
	Status      Status // empty for plain information
	Label, Text string
}

// remarks says who accepted a failure, who has been told of the run, and who has not.
func (r Run) remarks() (remarks []remark) {
	for _, a := range r.Accepted {
		remarks = append(remarks, remark{Warn, "accepted", fmt.Sprintf("%s passed the failed %s gate at %s: %s", a.By, a.Stage, moment(a.At), a.Reason)})
	}
	for _, delivery := range r.Alerts {
		which := fmt.Sprintf("%s (alerts[%d], on %s)", delivery.Action, delivery.Entry, delivery.Event)
		switch {
		case delivery.Partial:
			remarks = append(remarks, remark{Fail, "alert", which + " was NOT delivered to all: " + delivery.Error})
		case delivery.Status == alert.Delivered:
			remarks = append(remarks, remark{"", "alert", which + " was delivered"})
		case delivery.Status == alert.Skipped:
			remarks = append(remarks, remark{Warn, "alert", joinSome(": ", which+" was skipped", delivery.Error)})
		default:
			remarks = append(remarks, remark{Fail, "alert", joinSome(": ", which+" was NOT delivered after "+figure.Counted(delivery.Attempts, "attempt"), delivery.Error)})
		}
	}
	return remarks
}

func (r Run) undelivered() (n int) {
	for _, delivery := range r.Alerts {
		if delivery.Status == alert.Failed {
			n++
		}
	}
	return n
}
