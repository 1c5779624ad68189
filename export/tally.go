package export

import (
	"context"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/crawlgate/crawlgate/items"
)

// tally counts rows and digests their keys, in any order. It adds the hashes
// up, since with exclusive or a row that is there twice would cancel out.
type tally struct {
	rows   int64
	sum    xxh3.Uint128
	wanted []bool
	key    []byte
}

func (t *tally) add(row items.Row) {
	t.key = t.key[:0]
	for i, wanted := range t.wanted {
		if wanted {
			// No text holds a NUL, and only NULL is followed by two.
			t.key = append(row[i].AppendString(t.key), 0)
			if row[i].IsNull() {
				t.key = append(t.key, 0)
			}
			t.key = append(t.key, ',')
		}
	}
	hash := xxh3.Hash128(t.key)
	t.rows, t.sum.Hi, t.sum.Lo = t.rows+1, t.sum.Hi+hash.Hi, t.sum.Lo+hash.Lo
}

func (t *tally) visitor(ctx context.Context) func(items.Row) error {
	return func(row items.Row) error {
		t.add(row)
		return ctx.Err()
	}
}

func (t *tally) digest() string { return fmt.Sprintf("%x", t.sum.Bytes()) }

// fileTally is what one pass over an exported file found.
type fileTally struct {
	tally
	file       File
	changed    *ChangedError
	unreadable string // why the file has no count, if it has none
}

func (t *fileTally) readFile(ctx context.Context, dir string, table Table) error {
	t.wanted, t.unreadable = table.wanted(table.Key), "is missing"
	var parseErr error
	err := t.file.read(ctx, dir, func(in *hashedFile) error {
		t.unreadable, parseErr = "", t.file.Format.codec().decode(reading{in, table.Columns, t.wanted, t.visitor(ctx)})
		return nil
	})
	if !errors.As(err, &t.changed) && err != nil {
		return err
	}
	if _, ok := errors.AsType[*syntaxError](parseErr); ok {
		t.unreadable, parseErr = "cannot be parsed: "+parseErr.Error(), nil
	}
	return parseErr
}
