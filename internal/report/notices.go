package report

import (
	"fmt"

	"github.com/crawlgate/crawlgate/monitors"
)

// notice is a line about something other than a result.
type notice struct {
	Status      Status // empty for plain information
	Label, Text string
}

// notices says who accepted a failure, who has been told of the run, and who has not.
func (r Run) notices() (notices []notice) {
	for _, a := range r.Accepted {
		notices = append(notices, notice{Warn, "accepted", fmt.Sprintf("%s passed the failed %s gate at %s: %s", a.By, a.Stage, moment(a.At), a.Reason)})
	}
	for _, delivery := range r.Alerts {
		alert := fmt.Sprintf("%s (alerts[%d], on %s)", delivery.Action, delivery.Entry, delivery.Event)
		switch {
		case delivery.Partial:
			notices = append(notices, notice{Fail, "alert", alert + " was NOT delivered to all: " + delivery.Error})
		case delivery.Status == monitors.Delivered:
			notices = append(notices, notice{"", "alert", alert + " was delivered"})
		case delivery.Status == monitors.Skipped:
			notices = append(notices, notice{Warn, "alert", joinSome(": ", alert+" was skipped", delivery.Error)})
		default:
			notices = append(notices, notice{Fail, "alert", joinSome(": ", alert+" was NOT delivered after "+plural(int64(delivery.Attempts), "attempt"), delivery.Error)})
		}
	}
	return notices
}

func (r Run) undelivered() (n int) {
	for _, delivery := range r.Alerts {
		if delivery.Status == monitors.Failed {
			n++
		}
	}
	return n
}
