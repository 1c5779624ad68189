package export

import (
	"context"
	"encoding/binary"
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
			t.key = appendParts(t.key, &row[i])
		}
	}
	hash := xxh3.Hash128(t.key)
	t.rows, t.sum.Hi, t.sum.Lo = t.rows+1, t.sum.Hi+hash.Hi, t.sum.Lo+hash.Lo
}

// appendParts lays out a value as it is held, which costs a fraction of spelling it. Int gives the bits of any number or time.
func appendParts(dst []byte, value *items.Value) []byte {
	if value.IsNull() {
		return append(dst, 0)
	}
	text, list := value.Text(), value.List()
	dst = binary.LittleEndian.AppendUint64(append(dst, 1), uint64(value.Int()))
	dst = append(binary.AppendUvarint(dst, uint64(len(text))), text...)
	dst = binary.AppendUvarint(dst, uint64(len(list)))
	for i := range list {
		dst = appendParts(dst, &list[i])
	}
	return dst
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
