package monitors

import (
	"github.com/crawlgate/crawlgate/internal/alert"
	"github.com/crawlgate/crawlgate/internal/verdict"
)

// Kind is [verdict.Kind].
type Kind = verdict.Kind

// Names whose users are moving to the packages verdict and alert.
const (
	KindFault       = verdict.KindFault
	KindReplacement = verdict.KindReplacement
	Delivered       = alert.Delivered
	Failed          = alert.Failed
)

// CheckAlerts is [alert.Check].
func CheckAlerts(alerts []Alert) error { return alert.Check(alerts) }
