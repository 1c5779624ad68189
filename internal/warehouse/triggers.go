package warehouse

import (
	"cmp"
	"context"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/crawlgate/crawlgate/internal/warehouse/backend"
)

// guardOtherTables runs a step on a table, and refuses if it changed another, whether by a foreign key's action,
// inheritance, a rule or a trigger. A table whose rows this load has yet to replace may change.
func (l *load) guardOtherTables(ctx context.Context, t *tableLoad, do func(context.Context) error) error {
	before, err := l.db.WritesBeside(ctx, t.Name)
	if err != nil {
		return err
	}
	stepErr := do(ctx) // the other table may be its cause, so that is told first
	after, err := l.db.WritesBeside(ctx, t.Name)
	var changed []string
	for name, figure := range after {
		toBeReplaced := slices.ContainsFunc(l.tables, func(other *tableLoad) bool { return other.Name == name && other.Mode == Replace && !other.filled })
		switch {
		case figure == before[name], toBeReplaced:
		case name == backend.Name{}:
			changed = append(changed, "that one of its triggers writes to")
		default:
			changed = append(changed, name.Schema+"."+name.Table)
		}
	}
	if err != nil || changed == nil {
		return cmp.Or(stepErr, err)
	}
	next := "Remove the rows there that depend on the ones that go, or change the foreign key, trigger or inheritance that ties the tables."
	if len(t.Source.Key) == 0 {
		next = "Give the item a key, so that only the rows that differ are written. " + next
	}
	return refuse(slices.Min(changed), "no other table changed", next, "table %s: loading it would also change the table %s", t.Table, slices.Min(changed))
}

// checkTriggers lets the triggers that would wait for the commit act while they are
// watched, and then makes sure that no trigger has had its way with the rows.
func (l *load) checkTriggers(ctx context.Context) error {
	// The second round is for the tables that triggers have added rows to.
	for _, everywhere := range []bool{false, true} {
		err := l.eachTable(ctx, func(ctx context.Context, t *tableLoad) error {
			return l.guardOtherTables(ctx, t, func(ctx context.Context) error { return l.db.FireDeferred(ctx, t.Name, everywhere) })
		})
		if err != nil {
			return err
		}
	}
	return l.eachTable(ctx, func(ctx context.Context, t *tableLoad) error { return t.checkValues(ctx) })
}

func (t *tableLoad) checkValues(ctx context.Context) error {
	differing, err := t.table.Differing(ctx)
	if err != nil || differing == 0 {
		return err
	}
	return refuse(humanize.Comma(differing), "0", "Change the trigger, rule, row policy or foreign key so that it leaves the loaded columns alone, or edit the rows in load.after.",
		"table %s: a trigger, row policy or the like cancels or alters what is written, so %s of its rows would differ from the export", t.Table, humanize.Comma(differing))
}
