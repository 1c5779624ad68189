package quality

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/duck"
	"github.com/crawlgate/crawlgate/internal/sqltext"
)

// changes compares a loaded table with the last loaded run's, on the columns that both have.
// It returns nil if there is no key or nothing to compare with.
func (input Input) changes(ctx context.Context, w *workspace, table export.Table) (*Changes, error) {
	if input.Previous == nil || len(table.Key) == 0 {
		return nil, nil
	}
	earlier, found := input.Previous.Manifest.Table(table.Item)
	if !found {
		return nil, nil
	}
	for _, name := range table.Key {
		if _, found := columnOf(&earlier, name); !found {
			return nil, fmt.Errorf("run %s has no field %s, which is now part of the key", input.Previous.Manifest.Run, name)
		}
	}
	keys := each(table.Key, func(name string) string { return sqltext.Ident("key " + name) })
	query := fmt.Sprintf(`SELECT coalesce(sum(was), 0), count(*) FILTER (was = 0), count(*) FILTER (is_now = 0), count(*) FILTER (was > 0 AND is_now > 0 AND differs)
		FROM (SELECT count(*) FILTER (earlier) AS was, count(*) FILTER (NOT earlier) AS is_now, min(digest) <> max(digest) AS differs
			FROM (SELECT false AS earlier, %s FROM %s UNION ALL SELECT true, %s FROM (%s)) GROUP BY %s)`,
		input.keyAndDigest(table, earlier, table.Key), sqltext.Ident(table.Item),
		input.keyAndDigest(earlier, table, table.Key), duck.ReadExport(input.Previous.Dir, earlier), strings.Join(keys, ", "))
	changes := &Changes{Since: input.Previous.Manifest.Run}
	if err := w.scan(ctx, query, nil, &changes.Before, &changes.Added, &changes.Removed, &changes.Changed); err != nil {
		return nil, err
	}
	return changes, nil
}

// keyAndDigest selects a row's key and a hash of its other values, in a form that is the same for the other table.
func (input Input) keyAndDigest(table, other export.Table, key []string) string {
	value := func(name string) string {
		column, _ := columnOf(&table, name)
		if counterpart, _ := columnOf(&other, name); column != counterpart || column.List {
			return asText(sqltext.Ident(name), column)
		}
		return sqltext.Ident(name)
	}
	digest := "hash(0)"
	for _, name := range slices.Sorted(slices.Values(columnNames(&table))) {
		if _, shared := columnOf(&other, name); shared && !slices.Contains(input.Volatile[table.Item], name) {
			digest += ", " + value(name)
		}
	}
	return strings.Join(each(key, func(name string) string { return value(name) + " AS " + sqltext.Ident("key "+name) }), ", ") +
		", hash(" + digest + ") AS digest"
}
