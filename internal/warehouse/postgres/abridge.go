package postgres

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/zeebo/xxh3"

	"github.com/crawlgate/crawlgate/internal/warehouse/backend"
	"github.com/crawlgate/crawlgate/internal/warehouse/sqltx"
	"github.com/crawlgate/crawlgate/items"
)

// mostHeld bounds the memory of heldRows. A table's further rows are sent whole, and compared by the server.
const mostHeld = 3_500_000

// heldRows is the rows of a table, by a hash of their bytes in COPY's binary format.
// The seed is new for each load, so that no site can prepare two rows with one hash.
type heldRows struct {
	seed   uint64
	hashes map[xxh3.Uint128]struct{}
}

// Write takes one message of a COPY, which is one row. The header comes with the first.
func (h heldRows) Write(message []byte) (int, error) {
	h.hashes[xxh3.Hash128Seed(bytes.TrimPrefix(message, []byte(copyHeader)), h.seed)] = struct{}{}
	return len(message), nil
}

func (h heldRows) has(row []byte) bool {
	_, found := h.hashes[xxh3.Hash128Seed(row, h.seed)]
	return found
}

// InsertAbridged reads the table, since the server gives a row out several times faster than it takes one in.
// A value that it spells in its own way, as in jsonb, only makes its row go whole.
func (p postgres) InsertAbridged(ctx context.Context, rows *backend.Plan, scope string) error {
	held := heldRows{rand.Uint64(), make(map[xxh3.Uint128]struct{}, min(rows.Source.Rows, mostHeld))}
	err := withPgConn(p.Conn, func(conn *pgconn.PgConn) error {
		_, err := conn.CopyTo(ctx, held, fmt.Sprintf("COPY (SELECT %s FROM %s LIMIT %d) TO STDOUT (FORMAT binary)", sqltx.Names(rows.Columns), scope, mostHeld))
		return err
	})
	if err != nil {
		return err
	}
	key, _ := rows.SplitByKey()
	var inKey, others []int
	for i, c := range rows.Columns {
		if slices.Contains(key, c) {
			inKey = append(inKey, i)
		} else {
			others = append(others, i)
		}
	}
	types, flag := wireTypesOf(rows.Columns), wireTypeOf(sqltx.Held)
	into := fmt.Sprintf("%s (%s, %s)", rows.Name.Quoted(), sqltx.Names(rows.Columns), sqltx.Held.Quoted())
	return p.copyIn(ctx, rows, into, func(dst []byte, row items.Row) []byte {
		start := len(dst)
		dst = appendRow(dst, types, row)
		isHeld := held.has(dst[start:]) && !slices.ContainsFunc(inKey, func(i int) bool { return row[i].IsNull() }) // NULL matches no row
		if isHeld {
			for _, i := range others {
				row[i] = items.Value{}
			}
			dst = appendRow(dst[:start], types, row)
		}
		return flag.extendRow(dst, start, items.BoolValue(isHeld))
	})
}
