package commands

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

const shopToken = "shop-token-0123456789"

// shopAPI has six orders a day on two pages, each of as much as its day of the month.
func shopAPI(brokenDays ...int) edition {
	return edition{intercept: func(w http.ResponseWriter, r *http.Request) bool {
		day, err := time.Parse(time.DateOnly, r.FormValue("day"))
		switch {
		case err != nil:
			return false
		case r.Header.Get("Authorization") != "Bearer "+shopToken:
			w.WriteHeader(http.StatusUnauthorized)
		case slices.Contains(brokenDays, day.Day()) && pageNumber(r) == 2:
			w.WriteHeader(http.StatusForbidden)
		default:
			var orders []string
			for n := 0; n < 3 && pageNumber(r) <= 2; n++ {
				orders = append(orders, fmt.Sprintf(`{"id": %d, "status": "paid", "total": %d.10, "placed_at": "%s 09:00:00", "customer": {"country": "TW"}, "extra": 1}`,
					day.Day()*100+pageNumber(r)*10+n, day.Day(), r.FormValue("day")))
			}
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"data": [%s]}`, strings.Join(orders, ","))
		}
		return true
	}}
}

func newShop(t *testing.T, first edition) *project {
	t.Helper()
	t.Parallel()
	return newProject(t, readExample(t, "shop_api.yaml"), first, "SHOP_TOKEN="+shopToken)
}

// alertSlack makes the shop's alerts go to the stand-in.
func (p *project) alertSlack() {
	p.edit(pipelineFile, `token: "${SLACK_TOKEN:-}", channel: "#data-alerts"`, `webhook: "${SLACK_WEBHOOK_URL}"`)
}

func TestShopAPILoadsADay(t *testing.T) {
	p := newShop(t, shopAPI())
	printed := p.on("r", "run", "--date", "2026-03-02").Expect(0, "Loaded 6 rows")
	lacks(t, printed.Stdout+printed.Stderr+p.Read("output/shop/r/run.json")+p.Read("data/shop.sqlite"), shopToken)
	contains(t, p.Read("output/shop/r/orders.csv"), "id,status,total,placed_at,country,note\n210,paid,2.1,2026-03-02T01:00:00Z,TW,\n")
	equal(t, "revenue", p.query("select string_agg(day || ' ' || total) from revenue"), "2026-03-02 12.60")
	p.do("run", "--var", "SHOP_TOKEN=expired-token").Expect(1, "401")
}

func TestThirtyDaysAreBackfilledExactly(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"embedded", "servers"} {
		t.Run(place, func(t *testing.T) {
			p := newShop(t, shopAPI(7, 19))
			if place == "servers" {
				p.Env = append(p.Env, "STORE="+testenv.Mongo(t).URL+"/shop", "WAREHOUSE="+testenv.Postgres(t).URL+"/postgres")
			}
			month := []string{"--from", "2026-03-01", "--to", "2026-03-30", "--parallel", "4"}
			p.do("backfill", month...).Expect(1, "28 of 30 dates", "403")
			equal(t, "orders", p.query("select count(*) from orders"), "168")
			p.publish(shopAPI())
			p.do("backfill", month...).Expect(1, "0 ran now")
			p.do("backfill", append(month, "--reprocess", "failed")...).Expect(0, "30 of 30 dates", "2 ran now")
			equal(t, "requests", len(p.requested()), 8)
			equal(t, "orders, distinct orders, and those of their own date", p.query(`select count(*) || ' ' || count(distinct id) || ' ' ||
				count(*) filter (where total = extract(day from _date) + 0.1 and id - id % 100 = 100 * extract(day from _date)) from orders`), "180 180 180")
			equal(t, "revenue", p.query("select count(*) || ' ' || sum(total) from revenue"), "30 2808.00")
		})
	}
}

func TestBackfillFlagsAndItsOneAlert(t *testing.T) {
	p := newShop(t, shopAPI(11, 12))
	p.alertSlack()
	backfill := func(more ...string) []string {
		return append([]string{"--from", "2026-03-10", "--to", "2026-03-12"}, more...)
	}
	p.do("backfill", backfill("--dry-run")...).Expect(0, "2026-03-10  start")
	equal(t, "requests of a dry run", len(p.requested()), 0)
	printed := p.do("backfill", backfill("--reverse")...).Expect(1)
	contains(t, p.requested()[0], "2026-03-12")
	p.expectAlert("1 of 3 dates", "2026-03-11: lost_pages", "2026-03-12: lost_pages")
	for reprocess, want := range map[string]string{"none": `["skip","skip","skip"]`, "failed": `["skip","start","start"]`, "all": `["start","start","start"]`} {
		expectJSON(t, p.do("backfill", backfill("--dry-run", "--json", "--reprocess", reprocess)...), "days.#.action", want)
	}
	p.publish(shopAPI())
	p.paste(printed).Expect(0)
	p.expectAlert("backfill recovered")
	p.on("half", "crawl", "--date", "2026-03-13").Expect(0)
	expectJSON(t, p.do("backfill", "--from", "2026-03-13", "--to", "2026-03-13", "--json").Expect(0), "days.0.[action,run.run]", `["resume","half"]`)
	p.do("backfill", backfill("--reprocess", "all")...).Expect(0, "3 ran now")
	equal(t, "orders", p.query("select count(*) from orders"), "24")
}

func TestBackfillRefusesWhatWouldGoWrong(t *testing.T) {
	p := newShop(t, shopAPI())
	refuses := func(why string, more ...string) {
		t.Helper()
		p.do("backfill", append([]string{"--from", "2026-03-10", "--to", "2026-03-12"}, more...)...).Expect(2, why)
	}
	refuses("no later than", "--to", "2026-03-01")
	refuses("in the future", "--to", "2999-01-01")
	refuses("YYYY-MM-DD", "--from", "yesterday")
	refuses("at most 10000 dates", "--from", "1900-01-01")
	refuses("none, failed or all", "--reprocess", "some")
	refuses("at least 1", "--parallel", "0")
	p.edit(pipelineFile, "mode: partition", "mode: merge")
	refuses("older rows over newer", "--reverse")
	p.edit(pipelineFile, "mode: merge", "mode: replace")
	refuses("would replace the others")
	p.edit(pipelineFile, "day=${date}", "day=today")
	refuses("does not use ${date}")
	equal(t, "requests", len(p.requested()), 0)
}

func TestAMergingBackfillLoadsInOrder(t *testing.T) {
	t.Parallel()
	p := newProject(t, strings.Replace(apiPipeline, "/api", "/api?after=${date-1d|%Y%m%d}", 1)+"    load: {mode: merge}\n", edition{stories: 5})
	p.do("backfill", "--from", "2026-03-01", "--to", "2026-03-04", "--parallel", "4").Expect(0)
	equal(t, "order", p.query("select string_agg(day(run_date::date), '' order by seq) from crawlgate_loads"), "1234")
	contains(t, strings.Join(p.requested(), " "), "after=20260228")
}
