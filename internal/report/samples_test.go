package report

import (
	"fmt"
	"time"

	"github.com/crawlgate/crawlgate/internal/alert"
	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/internal/verdict"
	"github.com/crawlgate/crawlgate/items"
	"github.com/crawlgate/crawlgate/monitors"
)

// passingRun is a whole run of a shop, on a day of March 2026.
func passingRun(day int) Run {
	started, stored := time.Date(2026, 3, day, 2, 14, 0, 0, time.UTC), int64(3700+day*9+day*day*37%190)
	run := Run{
		Format: Format, Pipeline: "bookshop", Run: fmt.Sprintf("jenkins-nightly-%d", 400+day), Date: started.Format(time.DateOnly), Status: Pass,
		Owner: "data-platform", BuildURL: "https://jenkins.example.org/job/nightly/", Started: started, Updated: started.Add(97 * time.Second),
		Items: []string{"books", "authors"}, Pages: []string{"list", "book"},
		Exported: map[string]int64{"books": stored, "authors": 412}, Loaded: map[string]int64{"books": stored, "authors": 412},
		Stats: monitors.Stats{FinishReason: stat.Finished, Numbers: map[string]float64{
			stat.Enqueued: float64(stored + 640), stat.Fetched: float64(stored + 633), stat.Missing: 7, stat.Elapsed: float64(85 + day*7%19),
			stat.Scraped: float64(stored + 412), stat.Scraped + "/books": float64(stored), stat.Scraped + "/authors": 412,
			stat.Dropped: float64(20 + day*5%17), stat.Dropped + "/books": float64(20 + day*5%17), stat.Repeats + "/authors": 9,
			stat.Coverage + "/books/title": 1, stat.Coverage + "/books/price": 1, stat.Coverage + "/books/genre": 0.97, stat.Coverage + "/authors/name": 1,
		}},
		Rejects: []RejectGroup{{Item: "books", Field: "price", Rule: "type", Count: int64(20 + day*5%17), Detail: `"Call us" is not a number`, URLs: []string{"https://books.example.org/book/88"}}},
		Results: []verdict.Result{
			{Stage: "monitor", Name: "finished", Status: verdict.Pass, Message: "the crawl finished"},
			{Stage: "monitor", Name: "items", Item: "books", Status: verdict.Pass, Message: count(stored) + " items stored", Value: new(float64(stored))},
			{Stage: "monitor", Name: "volume", Item: "authors", Status: verdict.Skip, Message: "no history yet"},
			{Stage: "reconcile", Name: "counts", Item: "books", Status: verdict.Pass, Message: "stats, store and CSV agree"},
			{Stage: "check", Name: "not_null title", Item: "books", Status: verdict.Pass, Message: "no row lacks a title"},
		},
		Profiles: []quality.Profile{bookProfile(stored, 118, 21.5)},
	}
	for i, seconds := range []float64{94.2, 0.004, 0.31, 0.12, 0.83, 1.4} {
		run.Stages = append(run.Stages, Stage{verdict.Stages[i], Pass, started, seconds})
	}
	return run
}

func bookProfile(rows, withoutGenre int64, medianPrice float64) quality.Profile {
	bins := func(peak float64) (all []quality.Bin) {
		for i := range 20 {
			distance := float64(i*5) - peak
			all = append(all, quality.Bin{From: fmt.Sprint(i * 5), To: fmt.Sprint(i*5 + 5), Count: int64(float64(rows) * 30 / (150 + distance*distance))})
		}
		return all
	}
	return quality.Profile{Item: "books", Rows: rows, Changes: &quality.Changes{Since: "jenkins-nightly-420", Before: 3900, Added: 61, Removed: 4, Changed: 230},
		Columns: []quality.ColumnProfile{
			{Name: "title", Kind: "string", Distinct: rows - 3, Duplicates: 3, Min: new("A Year at Sea"), Max: new("Zero"), Lengths: &quality.Lengths{Min: 4, Max: 98, Mean: 37.214}, Histogram: bins(36)},
			{Name: "price", Kind: "decimal", Distinct: 870, Duplicates: rows - 870, Min: new("0.00"), Max: new("99.90"), Histogram: bins(medianPrice),
				Numbers: &quality.Numbers{Mean: medianPrice + 3, Deviation: 14.127, P5: 4, P25: 7.5, Median: medianPrice, P75: 33, P95: 71, Zeros: 2}},
			{Name: "genre", Kind: "string", Nulls: withoutGenre, Distinct: 2, Lengths: &quality.Lengths{Min: 6, Max: 7, Mean: 6.7},
				Histogram: []quality.Bin{{From: "6", To: "6", Count: 900}, {From: "7", To: "7", Count: 2100}},
				Top:       []quality.Frequency{{Value: "fiction", Count: 2100}, {Value: "travel", Count: 900}}},
			{Name: "published", Kind: "datetime", Distinct: rows, Min: new("1998-02-11T08:00:00Z"), Max: new("2026-03-19T17:30:00Z"), Histogram: []quality.Bin{
				{From: "1998-02-11T08:00:00Z", To: "2012-02-29T00:45:00Z", Count: 900}, {From: "2012-02-29T00:45:00Z", To: "2026-03-19T17:30:00Z", Count: rows - 900},
			}},
		}}
}

func sampleHistory() History {
	history := History{LastPassing: new(passingRun(20)), LastLoad: &Load{Run: passingRun(20)}, Baseline: []monitors.Stats{passingRun(20).Stats, passingRun(19).Stats}}
	for day := 20; day > 0; day-- {
		history.Earlier = append(history.Earlier, passingRun(day))
	}
	history.Earlier[8].Status = Warn
	return history
}

// redesignedRun is stopped by its monitors.
func redesignedRun() Run {
	run := passingRun(21)
	run.Status, run.Stages, run.Exported, run.Loaded, run.Profiles = Fail, run.Stages[:2], nil, nil, nil
	run.Stages[1].Status = Fail
	for name, value := range map[string]float64{
		stat.Scraped + "/books": 2796, stat.Dropped + "/books": 1204, stat.Dropped: 1204, stat.Lost: 12, stat.Fetched: 4677, stat.Scraped: 3208,
		stat.Coverage + "/books/genre": 0.58, stat.Discarded + "/books/badge": 77,
	} {
		run.Stats.Numbers[name] = value
	}
	urls := []string{"https://books.example.org/book/1049", "https://books.example.org/book/1053"}
	run.Results = append(run.Results[:3],
		verdict.Result{Stage: "monitor", Name: "lost_pages", Status: verdict.Warn, Message: "12 of 4,696 pages lost (0.3%)", Details: []string{"12 × HTTP 503"}},
		verdict.Result{
			Stage: "monitor", Name: "dropped", Item: "books", Status: verdict.Fail, Observed: "30.1%", Expected: "at most 10%", Value: new(0.301),
			Message: "1,204 of 4,000 items dropped (30.1%), limit 10%", Details: []string{"1,198 × price is missing, e.g. " + urls[0]},
			Examples: urls, Next: "crawlgate try bookshop.yaml " + urls[0],
		})
	run.Rejects[0].Count = 6
	run.Rejects = append([]RejectGroup{{Item: "books", Field: "price", Rule: "required", Count: 1198, URLs: urls}}, run.Rejects...)
	run.Lost = []LostGroup{{Reason: "http_503", Count: 12, Detail: "Service Unavailable, after 3 tries", URLs: []string{"https://books.example.org/book/3001"}}}
	return run
}

// badDataRun is stopped by a check.
func badDataRun() Run {
	run := passingRun(21)
	run.Status, run.Stages, run.Loaded = Fail, run.Stages[:5], nil
	run.Stages[4].Status = Fail
	run.Profiles = []quality.Profile{bookProfile(run.Exported["books"], 1047, 9)}
	run.Alerts = []alert.Delivery{
		{Action: "slack", Event: "fail", Status: alert.Delivered, Attempts: 1},
		{Action: "email", Entry: 1, Event: "fail", Status: alert.Skipped, Error: "its address is empty"},
		{Action: "pagerduty", Entry: 2, Event: "fail", Status: alert.Failed, Attempts: 3, Error: "HTTP 500"},
	}
	run.Results = append(run.Results, verdict.Result{
		Stage: "check", Name: "range price", Item: "books", Status: verdict.Fail, Message: "2 of 4,056 rows have price below 0.5", Observed: "2 rows", Expected: "none",
		Sample: &verdict.Sample{Columns: []string{"title", "price", "genre"}, Rows: [][]*string{{new("Zero"), new("0.00"), nil}, {new("A Year at Sea"), new("0.00"), new("")}}},
	})
	return run
}

// runOf holds the text wherever a run can hold text.
func runOf(text string) Run {
	texts := []string{text, "javascript:alert(1)", "data:text/html,x", "//example.org/", "https://example.org/?q=" + text}
	sample := ByItem{text: {Columns: []string{text}, Rows: [][]*string{{&text}}, Pages: texts[1:2], Of: 1}}
	return Run{
		Samples: Samples{sample, sample, sample}, SavedPages: map[string]string{text: texts[1]}, Missing: texts, ReportURL: texts[1],
		Format: Format, Pipeline: text, Run: text, Date: text, Status: Fail, Owner: text, BuildURL: texts[1], Items: []string{text},
		Stages: []Stage{{Name: text, Status: Fail}}, Exported: map[string]int64{text: 1},
		Stats: monitors.Stats{FinishReason: text, Numbers: map[string]float64{stat.Of(stat.Scraped, text): 1e12, stat.Of(stat.Discarded, text, text): 1}},
		Results: []verdict.Result{{
			Stage: text, Name: text, Item: text, Status: verdict.Fail, Observed: text, Expected: text, Message: text, Details: texts, Examples: texts, Next: text,
			Accept: text, Sample: sample[text], Rows: []verdict.Row{{Key: text, Old: text, New: text, URL: texts[1]}},
		}},
		Rejects: []RejectGroup{{text, text, text, 1, texts, text}}, Lost: []LostGroup{{text, 1, texts, text}},
		Accepted: []Acceptance{{By: text, Reason: text, Stage: text}}, Alerts: []alert.Delivery{{Action: text, Event: text, Status: alert.Failed, Error: text}},
		Profiles: []quality.Profile{{Item: text, Rows: 1, Changes: &quality.Changes{Since: text}, Columns: []quality.ColumnProfile{{
			Name: text, Kind: items.Kind(text), Min: &text, Max: &text, Note: text,
			Top: []quality.Frequency{{Value: text, Count: 1}}, Histogram: []quality.Bin{{From: text, To: text, Count: 1}},
		}}}},
	}
}

// unstartedRun could not reach its store.
func unstartedRun() Run {
	return Run{Pipeline: "bookshop", Run: "jenkins-nightly-421", Date: "2026-03-21", Status: Error, Results: []verdict.Result{
		{Name: "error", Status: verdict.Fail, Message: "open the store mongodb://db.example.org/shop: connection refused", Next: "start MongoDB, or correct `store`"},
	}}
}
