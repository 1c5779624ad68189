package warehouse

import (
	"context"
	"time"
)

// Replacement describes the rows that a load is about to replace in one table.
type Replacement struct {
	Item, Table string
	Date        string // of the partition, or "" for the whole table
	Rows        int64
	// Run and Started say which run of this pipeline wrote there last, if any did.
	Run      string
	Started  time.Time
	Rollback bool // that run is newer, and the user has asked to go back
}

func (r Replacement) String() string {
	if r.Date != "" {
		return r.Table + " for " + r.Date
	}
	return r.Table
}

// countReplaced counts the rows that the load will replace. rival is the load that wrote there last, or nil.
func (t *tableLoad) countReplaced(ctx context.Context, rival *record) error {
	rows, err := t.db.sql().count(ctx, t.scope())
	t.empty = rows == 0
	t.replaced = Replacement{Item: t.source.Item, Table: t.Table, Rows: rows}
	if t.Mode == Partition {
		t.replaced.Date = t.job.Date
	}
	if rival != nil {
		t.replaced.Run, t.replaced.Started, t.replaced.Rollback = rival.run, rival.started, compareAge(t.record, *rival) < 0
		if rival.mode == t.record.mode && !t.tookOver { // rows that an after statement adds each time are not the run's
			t.replaced.Rows = min(rows, rival.rows)
		}
	}
	return err
}

// judgeReplacements lets the job decide whether the old rows may go.
func (l *load) judgeReplacements(ctx context.Context) (err error) {
	var replacements []Replacement
	for _, t := range l.tables {
		if t.replaced.Rows > 0 {
			replacements = append(replacements, t.replaced)
		}
	}
	if l.job.Judge != nil {
		l.verdicts, err = l.job.Judge(ctx, replacements)
	}
	return err
}
