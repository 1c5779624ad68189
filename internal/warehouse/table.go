package warehouse

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/monitors"
)

// tableLoad takes one item type into its table.
type tableLoad struct {
	Target
	db     session
	job    *Input
	source export.Table
	name   tableName
	record record // the one that this load will leave

	columns  []column
	leftover []string // the quoted names of the table's other columns that are NULL in a new row
	kept     keptColumns
	replaced Replacement
	empty    bool // there is no row to replace
	tookOver bool
	fresh    bool // see insertion
	byKey    bool // replace only the rows that differ
	filled   bool
	repeat   bool     // the records say that this very load was the last to write these rows
	notes    []string // what happened to the table besides its rows
}

func (t *tableLoad) step() step {
	return step{t.Table, t.source.Item, "table " + t.Table, "Correct the table's definition, or drop such items with a validate rule, then load again."}
}

func (t *tableLoad) altered(format string, args ...any) {
	t.notes, t.repeat = append(t.notes, fmt.Sprintf(format, args...)), false
}

// prepare decides whether the load may go ahead, and shapes the table for it.
func (t *tableLoad) prepare(ctx context.Context) error {
	found, err := t.db.describe(ctx, t.name)
	if err != nil {
		return err
	}
	loads, err := readHistory(ctx, t.db, t.name.records(), t.record.table)
	if err != nil {
		return err
	}
	if last := loads.last(); last != nil {
		t.record.seq += last.seq
		// crawlgate comments on the tables that it creates. If the comment is gone, so is that table.
		if found != nil && last.comment && !found.commented {
			loads = nil
		}
	}
	t.record.wholeTable = t.Mode == Replace || found == nil || loads == nil

	columns := columnsOf(t.db, t.source.Columns...)
	if t.Mode == Partition {
		columns = append(columns, columnsOf(t.db, dateColumn)...)
	}
	t.columns = columns[:len(t.source.Columns)]
	if found == nil {
		return t.create(ctx, columns)
	}
	if err := t.admit(found, loads); err != nil {
		return err
	}
	if err := t.db.allowChanges(ctx, t.name); err != nil {
		return err
	}
	if t.Mode == Replace { // now, as a new type for a column may empty the table
		if err := t.countReplaced(ctx, loads.rival(t.record)); err != nil {
			return err
		}
	}
	key, _ := t.splitByKey()
	t.kept = keptIn(found, columns, key)
	if err := t.adapt(ctx, found, columns); err != nil {
		return err
	}
	t.leftover = found.nullBeside(columns)
	if err := t.followModeChange(ctx, loads.last()); err != nil || t.Mode != Partition {
		return err
	}
	return t.countReplaced(ctx, loads.rival(t.record)) // only now do all rows have their date
}

func (t *tableLoad) create(ctx context.Context, columns []column) error {
	t.altered("created the table")
	t.fresh = true
	err := t.db.sql().exec(ctx, "CREATE TABLE "+t.name.quoted()+" "+definitions(columns),
		"COMMENT ON TABLE "+t.name.quoted()+" IS 'Loaded by crawlgate; see "+recordTable+".'")
	if err != nil {
		return err
	}
	return t.db.allowChanges(ctx, t.name)
}

// admit refuses a table that is not this pipeline's, and a run older than the one in it.
func (t *tableLoad) admit(found *relation, loads history) error {
	next := fmt.Sprintf("Name another table in items.%s.load.table, or set take_over: true there to write to this one.", t.source.Item)
	switch last := loads.last(); {
	case !found.isTable:
		return refuse("not a table", "a table", fmt.Sprintf("Name another table in items.%s.load.table.", t.source.Item), "%s is a view, or something else that is not a table", t.Table)
	case last != nil && last.pipeline == t.job.Pipeline:
	case t.TakeOver:
		t.tookOver = true
		t.altered("took the table over")
	case last == nil:
		return refuse("someone else's table", "a table of "+t.job.Pipeline, next, "table %s exists, and crawlgate did not create it", t.Table)
	default:
		return refuse("a table of "+last.pipeline, "a table of "+t.job.Pipeline, next, "table %s is loaded by the pipeline %s", t.Table, last.pipeline)
	}
	switch rival := loads.rival(t.record); {
	case rival == nil:
	case compareAge(t.record, *rival) >= 0:
		t.repeat = rival.recipe == t.record.recipe && len(t.notes) == 0
	case t.job.Rollback:
		t.altered("rolled back from %s", rival)
	default:
		return refuse(t.record.String(), "no older than "+rival.String(), RollbackAdvice,
			"table %s holds %s, which is newer than %s", t.Table, rival, &t.record)
	}
	return nil
}

// followModeChange deals with rows that were loaded under another mode or key, or by someone else.
func (t *tableLoad) followModeChange(ctx context.Context, last *record) error {
	ours := last != nil && last.pipeline == t.job.Pipeline
	if ours && last.mode == t.record.mode && last.key == t.record.key {
		return nil
	}
	if ours && last.mode != t.record.mode {
		t.altered("changed the mode from %s to %s", last.mode, t.Mode)
	}
	switch {
	case t.Mode == Merge:
		return t.checkKey(ctx, t.name, "table "+t.Table, "Remove or repair those rows, go back to the earlier key, or load into a new table.")
	case t.Mode == Partition && ours && Mode(last.mode) == Replace:
		// Those rows are one day's. Without that date they could never be replaced.
		return t.db.sql().exec(ctx, fmt.Sprintf("UPDATE %s SET %s = %s", t.name.quoted(), sqltext.Ident(dateColumn.Name), dateLiteral(last.date)))
	}
	return nil
}

func dateLiteral(date time.Time) string {
	return "CAST('" + date.UTC().Format(time.DateOnly) + "' AS DATE)"
}

// scope is the part of the table that the load may change, as it follows FROM.
func (t *tableLoad) scope() string { return t.name.quoted() + " WHERE " + t.inScope() }

func (t *tableLoad) inScope() string {
	if t.Mode == Partition {
		return t.old(sqltext.Ident(dateColumn.Name)) + " = " + dateLiteral(t.record.date)
	}
	return "TRUE"
}

// old qualifies the quoted name of one of the table's columns.
func (t *tableLoad) old(name string) string { return sqltext.Ident(t.name.table) + "." + name }

// fill puts the export into the table, and counts the rows that arrived.
func (t *tableLoad) fill(ctx context.Context) error {
	for _, file := range t.source.Files {
		if file.Format == export.CSV {
			continue // proved as it is read
		}
		if err := file.Verify(ctx, t.job.Dir); err != nil {
			return err
		}
	}
	if err := t.checkFit(ctx); err != nil {
		return err
	}
	write := t.overwrite
	if t.Mode == Merge || t.byKey {
		write = t.writeByKey
	}
	arrived, err := write(ctx)
	if db, ok := t.db.(*duckDB); ok {
		db.findCulprit(ctx, err, t.job.Dir, t.source)
	}
	if err == nil && arrived != t.source.Rows {
		got, want := humanize.Comma(arrived), humanize.Comma(t.source.Rows)
		return refuse(got, want, "Look for a trigger, rule or row policy on the table, or rows that share a key.",
			"table %s: %s rows arrived, but the export has %s", t.Table, got, want)
	}
	return err
}

// overwrite deletes, where TRUNCATE or a swap of tables would be quicker. Those
// show an empty table to a reader with an earlier snapshot, or lose views and grants.
func (t *tableLoad) overwrite(ctx context.Context) (arrived int64, err error) {
	if err := t.kept.setAside(ctx, t); err != nil {
		return 0, err
	}
	if err := t.db.sql().exec(ctx, "DELETE FROM "+t.scope()); err != nil {
		return 0, err
	}
	rows := insertion{dir: t.job.Dir, source: t.source, into: t.name, columns: t.columns, fresh: t.fresh}
	if t.Mode == Partition {
		rows.date = &t.record.date
	}
	if err := t.db.insert(ctx, rows); err != nil {
		return 0, err
	}
	if err := t.kept.putBack(ctx, t); err != nil {
		return 0, err
	}
	return t.db.sql().count(ctx, t.scope())
}

// fingerprint identifies the loaded columns' values in the scope, in any order.
func (t *tableLoad) fingerprint(ctx context.Context) (string, error) {
	var rows, sum string
	err := t.db.sql().QueryRowContext(ctx, fmt.Sprintf("SELECT COUNT(*), CAST(COALESCE(SUM(CAST(%s AS DECIMAL(38, 0))), 0) AS VARCHAR) FROM %s",
		t.db.rowHash(t.columns), t.scope())).Scan(&rows, &sum)
	return rows + " " + sum, err
}

func (t *tableLoad) writeRecord(ctx context.Context) error {
	found, err := t.db.describe(ctx, t.name) // an after statement may have rebuilt it
	if err != nil {
		return err
	}
	t.record.comment, t.record.loaded = found != nil && found.commented, time.Now()
	return t.record.write(ctx, t.db, t.name.records())
}

func (t *tableLoad) result(unchanged bool) monitors.Result {
	rows := humanize.Comma(t.source.Rows)
	counted := rows + " rows"
	if t.source.Rows == 1 {
		counted = "1 row"
	}
	message := fmt.Sprintf("loaded %s into %s (%s)", counted, t.Table, t.Mode)
	if unchanged {
		message = fmt.Sprintf("%s already holds this run's %s; nothing changed", t.Table, counted)
	}
	return monitors.Result{Stage: stage, Name: t.Table, Item: t.source.Item, Status: monitors.Pass,
		Observed: rows, Expected: rows, Value: new(float64(t.source.Rows)), Message: message, Details: t.notes}
}

func newTableLoad(db session, job *Input, source export.Table, date time.Time, defaultSchema string) *tableLoad {
	t := &tableLoad{Target: job.Targets[source.Item].withDefaults(source.Item), db: db, job: job, source: source}
	t.name = tableName{db.traits().catalog, defaultSchema, t.Table}
	if schema, table, ok := strings.Cut(t.Table, "."); ok {
		t.name.schema, t.name.table = schema, table
	}
	t.record = record{format: recordFormat, seq: 1, table: t.name.table, pipeline: job.Pipeline, run: job.Run,
		date: date, started: job.Started.Truncate(time.Microsecond), item: source.Item, mode: string(t.Mode),
		key: strings.Join(source.Key, ","), rows: source.Rows, sha256: source.CSV().SHA256, recipe: job.recipe(t.Mode)}
	if db.traits().ignoresCase {
		t.name.schema, t.record.table = strings.ToLower(t.name.schema), strings.ToLower(t.name.table)
	}
	return t
}
