package monitors

import (
	"maps"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/crawlgate/crawlgate/internal/alert"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/internal/testing/texttest"
)

var forum = Shape{
	Try: "crawlgate try forum.yaml",
	Items: []ItemShape{
		{Name: "post", Fields: []string{"id", "views", "summary"}, Validate: map[string]string{"views": "required,gte=0"}},
		{Name: "user", Fields: []string{"id", "level"}},
	},
	Pages: []PageShape{{"list", ""}, {"article", "post"}, {"profile", "user"}},
}

type counts = map[string]float64

const page = "https://example.org/articles/7.html"

// tally completes the totals and fill rates as the crawler does, and leaves out what is zero.
func tally(numbers counts) Stats {
	stats := Stats{Numbers: maps.Clone(numbers), FinishReason: stat.Finished}
	for total, parts := range map[string]string{
		stat.Fetched: stat.Fetched, stat.Empty: stat.Empty, stat.Scraped: stat.Scraped, stat.Dropped: stat.Dropped,
		stat.Lost: stat.LostReason, stat.StartsFailed: stat.StartFailedReason, stat.Responses: stat.Status, stat.Requests: stat.Status,
	} {
		stats.Numbers[total] = 0
		for _, entry := range stats.breakdown(parts) {
			stats.Numbers[total] += entry.Value
		}
	}
	for _, item := range forum.Items {
		for _, field := range item.Fields {
			if filled, stored := stats.filled(item.Name, field); stored > 0 {
				stats.Numbers[stat.Of(stat.Coverage, item.Name, field)] = filled / stored
			}
		}
	}
	maps.DeleteFunc(stats.Numbers, func(_ string, count float64) bool { return count == 0 })
	return stats
}

// healthy returns the stats of a whole crawl of 1,000 posts, with some changes.
func healthy(changes counts) Stats {
	numbers := counts{
		"start_url_count": 1, "followed_count": 1149, "downloader/response_status_count/200": 1150,
		"page_fetched_count/list": 50, "page_fetched_count/article": 1000, "page_fetched_count/profile": 100,
		"item_scraped_count/post": 1000, "item_scraped_count/user": 100, "field_missing_count/post/summary": 100,
	}
	maps.Copy(numbers, changes)
	return tally(numbers)
}

// crawlOf puts three good runs behind the stats, and gives each stat an example.
func crawlOf(stats Stats) Crawl {
	crawl := Crawl{Stats: stats, Examples: map[string][]string{}, History: []Stats{healthy(nil), healthy(nil), healthy(nil)}}
	for name := range stats.Numbers {
		crawl.Examples[name] = []string{page}
	}
	return crawl
}

func suiteOf(t *testing.T, shape Shape, rules ...Rule) *Suite {
	t.Helper()
	suite, err := NewSuite(shape, rules)
	if err != nil {
		t.Fatal(err)
	}
	return suite
}

// first returns the first result of that name.
func first(t *testing.T, results []Result, name string) Result {
	t.Helper()
	for _, result := range results {
		if result.Name == name {
			return result
		}
	}
	t.Fatalf("no result is named %s: %+v", name, results)
	return Result{}
}

func wantResult(t *testing.T, result Result, status Status, wants ...string) {
	t.Helper()
	text := strings.Join(alert.Lines(result), "\n")
	if result.Status != status {
		t.Errorf("want %s, got:\n%s", status, text)
	}
	texttest.Want(t, text, wants...)
}

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }
