package warehouse

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/crawlgate/crawlgate/internal/duck"
)

func TestALockedFileIsWaitedForAndItsHolderNamed(t *testing.T) {
	s := &site{T: t, address: "duckdb:" + filepath.Join(t.TempDir(), "shop.duckdb")}
	holder := s.stall(Replace, notes("1:a"))
	child := s.startChild(holder.Input)
	holder.reach()
	job := s.job(Replace, 2, notes("2:b"))
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		_, err := Load(t.Context(), job)
		if waited := time.Since(start); !strings.Contains(fmt.Sprint(err), fmt.Sprint("PID ", child.Process.Pid)) || waited.Round(time.Second) != time.Minute {
			t.Errorf("after %v: %v", waited, err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := Check(ctx, job.Address, nil, time.UTC); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
	holder.release()
	s.loads(job)
	s.must(child.Wait())
	s.holds("2:b")
}

func TestAFileThatIsNoDatabaseIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes.duckdb")
	s := &site{T: t, address: "duckdb:" + path}
	s.must(os.WriteFile(path, []byte("my notes"), 0o600))
	_, err := Load(t.Context(), s.job(Replace, 1, notes("1:a")))
	if text, _ := os.ReadFile(path); !strings.Contains(fmt.Sprint(err), "not a valid DuckDB") || string(text) != "my notes" {
		t.Errorf("got %v, and the file holds %.20q", err, text)
	}
}

func TestWorkThatOutgrowsTheMemoryLimitStillLoads(t *testing.T) {
	s := &site{T: t, address: "duckdb:" + filepath.Join(t.TempDir(), "shop.duckdb")}
	job := s.job(Replace, 1, notes("1:a"))
	job.Settings.After = []string{"create table sizes as select len(list(i)) from range(30000000) t(i)"}
	s.loads(job)
	s.gives("SELECT * FROM sizes", "30000000")
	s.holds("1:a")
}

// recentDuckFile returns the address of a file in DuckDB's newest format, which the first release wrote.
func (s *site) recentDuckFile() string {
	path := filepath.Join(s.TempDir(), "recent.duckdb")
	db, err := duck.Open(path)
	s.must(err)
	s.must(db.Close())
	return DuckDBPrefix + path
}
