package saved

import (
	"testing"

	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/page"
)

func TestTwoPostsToOneURLAreTwoFiles(t *testing.T) {
	post := func(body string) string {
		return FileFor(page.Snapshot{Page: "list", URL: "http://h/api", Sent: &journal.Call{Method: "POST", Body: body}})
	}
	if first, again, second := post("page=1"), post("page=1"), post("page=2"); first != again || first == second {
		t.Errorf("the files are %s, %s and %s", first, again, second)
	}
}
