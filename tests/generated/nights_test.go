package generated

import (
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/crawlgate/crawlgate/internal/duck"
	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/internal/testing/clitest"
)

var (
	firstSeed = flag.Uint64("first", 1, "the first seed")
	seeds     = flag.Uint64("sites", 40, "how many sites to generate")
)

// Only so many failures are shrunk, as each step runs all the nights again.
const mostShrunk = 1

func TestGeneratedSites(t *testing.T) {
	var tally tally
	var shrunk atomic.Int64
	t.Run("seed", func(t *testing.T) {
		for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				p := newPlan(seed)
				err := live(t, p, &tally)
				if err != nil && shrunk.Add(1) <= mostShrunk {
					p = shrink(p, func(smaller plan) bool {
						again := live(t, smaller, nil)
						if again != nil {
							err = again
						}
						return again != nil
					})
				}
				if err != nil {
					t.Fatalf("%v\n%+v\n%s", err, p, p.pipeline())
				}
			})
		}
	})
	t.Logf("%d healthy nights passed; of the nights with a fault %d failed, %d warned, and %d loaded the truth all the same",
		tally.healthy.Load(), tally.failed.Load(), tally.warned.Load(), tally.unharmed.Load())
}

type tally struct{ healthy, failed, warned, unharmed atomic.Int64 }

// live runs a plan's nights, and returns the first way in which crawlgate broke its word.
func live(t *testing.T, p plan, counts *tally) error {
	if counts == nil {
		counts = &tally{}
	}
	s := newSite(p)
	server := httptest.NewServer(s)
	defer server.Close()
	folder := clitest.NewFolder(t, "BASE="+server.URL)
	folder.Write("shop.yaml", p.pipeline())
	unsettled := false // a load has warned, so the history may lack rows
	for i, n := range p.Nights {
		s.begin(n)
		date := fmt.Sprintf("2026-03-%02d", i+1)
		run := func() (report.Status, string) {
			result := folder.Run("run", "shop.yaml", "--run", date, "--date", date, "--json")
			if result.Code > 1 {
				return report.Error, result.Stderr + result.Stdout
			}
			outcome := result.Report()
			return outcome.Status, troubles(outcome)
		}
		before, err := rows(folder, p, "")
		if err != nil {
			return err
		}
		fault, where := s.night.Fault, fmt.Sprintf("night %d, %q at %+v", i+1, s.night.Fault, s.faulty)
		status, said := run()
		switch {
		case status == report.Error, fault == "" && status != report.Pass:
			return fmt.Errorf("%s: the run ended with %s:\n%s", where, status, said)
		case fault == "":
			counts.healthy.Add(1)
		case status == report.Pass:
			counts.unharmed.Add(1)
		case status == report.Warn:
			counts.warned.Add(1)
			unsettled = true
			continue
		default:
			counts.failed.Add(1)
			if after, err := rows(folder, p, ""); err != nil || !slices.Equal(before, after) {
				return errors.Join(err, fmt.Errorf("%s: a failed run changed the table", where))
			}
			s.heal()
			where += ", and then a retry"
			if status, said = run(); status != report.Pass {
				return fmt.Errorf("%s: the site was well again, and the run ended with %s:\n%s", where, status, said)
			}
		}
		if err := compare(folder, s, date, before); err != nil {
			return fmt.Errorf("%s (after a warning: %t): the run passed, and %w", where, unsettled, err)
		}
	}
	return nil
}

func troubles(run report.Run) (text string) {
	for _, result := range run.Results {
		if result.Status == "fail" || result.Status == "warn" {
			text += fmt.Sprintln(result.Status, result.Name, result.Message, result.Details, result.Examples)
		}
	}
	return text
}

func (p plan) row(of product) string {
	if p.Keyless {
		return of.Price
	}
	return fmt.Sprintf("%d|%s|%s", of.ID, of.Name, of.Price)
}

// compare sets the table against the night's truth. Under merge the table may also keep what it had.
func compare(folder *clitest.Folder, s *site, date string, before []string) error {
	condition := ""
	if s.Mode == partition {
		condition = "where _date = '" + date + "'"
	}
	extra, err := rows(folder, s.plan, condition)
	var lacking []string
	for _, p := range s.truth() {
		if at := slices.Index(extra, s.row(p)); at >= 0 {
			extra = slices.Delete(extra, at, at+1)
		} else {
			lacking = append(lacking, s.row(p))
		}
	}
	if s.Mode == merge || s.Mode == untilKnown {
		extra = slices.DeleteFunc(extra, func(row string) bool { return slices.Contains(before, row) })
	}
	if len(lacking)+len(extra) > 0 {
		return errors.Join(err, fmt.Errorf("the table lacks %.300q, and has in excess %.300q", fmt.Sprint(lacking), fmt.Sprint(extra)))
	}
	return err
}

func rows(folder *clitest.Folder, p plan, condition string) (found []string, err error) {
	path := folder.Path("data/shop.duckdb")
	if _, err := os.Stat(path); err != nil {
		return nil, nil //nolint:nilerr // nothing has been loaded
	}
	columns := "id, name, price::decimal(9, 2)"
	if p.Keyless {
		columns = "price::decimal(9, 2)"
	}
	var db *sql.DB
	if db, err = duck.Open(path); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	result, err := db.Query("select concat_ws('|', " + columns + ") from products " + condition + " order by 1")
	for err == nil && result.Next() {
		found = append(found, "")
		err = result.Scan(&found[len(found)-1])
	}
	if err != nil {
		return nil, err
	}
	return found, result.Err()
}
