package store

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"unsafe"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/items"
)

// DamagedError is an item that cannot be read as its type. Trying again does not cure it.
type DamagedError struct{ error }

const streamChunk = 256 << 10

// Items yields the items in the order of their IDs, each with its ID, URL and Row, which last until the next is asked for.
func (s Source) Items(ctx context.Context, t *items.Type) iter.Seq2[*journal.Item, error] {
	return func(yield func(*journal.Item, error) bool) {
		d, prefix, item := newDecoder(t), len(s.prefix()), new(journal.Item)
		err := s.db.scanAhead(ctx, table{name: t.Name}, span{prefix: s.prefix()}, func(raw bson.Raw) (err error) {
			if item.Row, err = d.decode(raw); err != nil {
				return DamagedError{err}
			}
			if item.ID, item.URL = viewOf(d.id)[prefix:], viewOf(d.url); !yield(item, nil) {
				return errStop
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStop) {
			yield(nil, err)
		}
	}
}

// scanAhead is scan with the store read in another goroutine, for a visitor that has much to do.
func (db tables) scanAhead(ctx context.Context, t table, r span, visit func(bson.Raw) error) error {
	ctx, cancel := context.WithCancel(ctx)
	full, spent := make(chan []byte, 2), make(chan []byte, 4)
	var scanErr error
	go func() {
		defer close(full)
		scanErr = db.readChunks(ctx, t, r, full, spent)
	}()
	defer func() {
		cancel()
		for range full { //nolint:revive // waits for the goroutine
		}
	}()
	for chunk := range full {
		for rest := chunk; len(rest) > 0; {
			size := binary.LittleEndian.Uint32(rest)
			if err := visit(rest[:size]); err != nil {
				return err
			}
			rest = rest[size:]
		}
		spent <- chunk[:0]
	}
	return cmp.Or(scanErr, failed("read", db.lease.hold(ctx))) // the visitor may have paused since the scan looked
}

// readChunks sends the documents laid end to end. At most four chunks exist: two waiting, and one at either end.
func (db tables) readChunks(ctx context.Context, t table, r span, full chan<- []byte, spent <-chan []byte) error {
	var chunk []byte
	err := db.scan(ctx, t, r, func(raw bson.Raw) error {
		if chunk = append(chunk, raw...); len(chunk) < streamChunk {
			return nil
		}
		full <- chunk
		select {
		case chunk = <-spent:
		default:
			chunk = nil
		}
		return ctx.Err()
	})
	full <- chunk
	return err
}

// viewOf returns a BSON string, which lies between its length and a NUL, without copying it.
func viewOf(data []byte) string {
	if len(data) <= 5 {
		return ""
	}
	return unsafe.String(&data[4], len(data)-5)
}
