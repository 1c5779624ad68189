package warehouse

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/sqltext"
)

// keptColumns carries the columns that the user added across a rewrite of the table, by the item's key.
type keptColumns struct {
	names []string       // quoted; empty if there is nothing to keep
	key   []storedColumn // as it was before the load
	aside string         // the temporary table, once there is one
}

func keptIn(found *relation, loaded []column, key []column) (kept keptColumns) {
	for _, c := range key {
		stored, exists := found.find(c.Name)
		if !exists {
			return keptColumns{}
		}
		kept.key = append(kept.key, stored)
	}
	for _, stored := range found.columns {
		isLoaded := slices.ContainsFunc(loaded, func(c column) bool { match, _ := found.find(c.Name); return match == stored })
		if len(key) > 0 && !stored.startsNull && !stored.computed && !isLoaded {
			kept.names = append(kept.names, sqltext.Ident(stored.name))
		}
	}
	return kept
}

// setAside copies the values, before the first statement that would lose them.
func (k *keptColumns) setAside(ctx context.Context, t *tableLoad) error {
	if k.names == nil || k.aside != "" {
		return nil
	}
	k.aside = "crawlgate_kept_" + strings.ToLower(rand.Text())
	key := sqltext.Join(k.key, ", ", func(c storedColumn) string { return sqltext.Ident(c.name) })
	return t.db.sql().exec(ctx, fmt.Sprintf("CREATE TEMPORARY TABLE %s AS SELECT %s, %s FROM %s", k.aside, key, strings.Join(k.names, ", "), t.scope()))
}

func (k *keptColumns) putBack(ctx context.Context, t *tableLoad) error {
	if k.aside == "" {
		return nil
	}
	key, _ := t.splitByKey()
	match := []string{t.inScope()}
	for i, c := range key {
		was := k.aside + "." + sqltext.Ident(c.Name)
		if k.key[i].sqlType != c.sqlType {
			was = fmt.Sprintf("CAST(CAST(%s AS text) AS %s)", was, c.sqlType)
		}
		match = append(match, t.old(sqltext.Ident(c.Name))+" = "+was)
	}
	set := sqltext.Join(k.names, ", ", func(name string) string { return name + " = " + k.aside + "." + name })
	setup, restore := t.planJoin(k.aside, quotedNames(key))
	update := fmt.Sprintf("UPDATE %s SET %s FROM %s WHERE %s", t.name.quoted(), set, k.aside, strings.Join(match, " AND "))
	keeping := t.step()
	keeping.subject += ": its rows must be written anew, and the values of " + strings.Join(k.names, ", ") + " cannot be kept"
	keeping.next = "Make the change in the table yourself, with ALTER TABLE or UPDATE, then load again."
	return keeping.blame(t.db, t.db.sql().exec(ctx, slices.Concat(setup, []string{update, "DROP TABLE " + k.aside}, restore)...))
}
