package store

import (
	"context"
	"encoding/binary"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// scanAhead is scan with the store read in another goroutine, for a visitor that has much to do.
func (db tables) scanAhead(ctx context.Context, t table, r span, visit func(bson.Raw) error) error {
	if err := (readAhead{chunkBytes: 256 << 10, waiting: 2}).run(ctx, visit, func(ctx context.Context, collect func(bson.Raw) error) error {
		return db.scan(ctx, t, r, collect)
	}); err != nil {
		return err
	}
	return failed("read", db.lease.hold(ctx)) // the visitor may have paused since the scan looked
}

// readAhead hands documents from one goroutine to another, laid end to end in chunks.
// Beside the chunks that are waiting, there is one at either end.
type readAhead struct{ chunkBytes, waiting int }

// run visits the documents that scan, in another goroutine, gives to collect.
func (a readAhead) run(ctx context.Context, visit func(bson.Raw) error, scan func(ctx context.Context, collect func(bson.Raw) error) error) error {
	ctx, cancel := context.WithCancel(ctx)
	full, spent := make(chan []byte, a.waiting), make(chan []byte, a.waiting+2)
	var scanErr error
	go func() {
		defer close(full)
		var chunk []byte
		scanErr = scan(ctx, func(raw bson.Raw) error {
			if chunk = append(chunk, raw...); len(chunk) < a.chunkBytes {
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
	return scanErr
}
