package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/crawlgate/crawlgate/internal/warehouse/backend"
	"github.com/crawlgate/crawlgate/internal/warehouse/sqltx"
	"github.com/crawlgate/crawlgate/items"
)

const (
	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00" // signature, flags, no extension
	copyTrailer = "\xff\xff"
	copyChunk   = 60 << 10 // what pgconn sends in one message
	// PostgreSQL counts time from the year 2000.
	epochMicros  = 946_684_800_000_000
	microsPerDay = 86_400_000_000
)

// Insert streams COPY's binary format. The CSV cannot go as it is, with its
// formula guards and JSON lists; and parsing it here spares the server, which
// is the slower side. pgx's own CopyFrom would allocate for every value.
func (p postgres) Insert(ctx context.Context, rows *backend.Plan) error {
	types := wireTypesOf(rows.Columns)
	return p.copyIn(ctx, rows, sqltx.Into(rows), func(dst []byte, row items.Row) []byte {
		if rows.Date == nil {
			return appendRow(dst, types, row)
		}
		return wireType{oid: pgtype.DateOID}.extendRow(appendRow(dst, types, row), len(dst), items.DateValue(*rows.Date))
	})
}

// rowEncoder appends one of the export's rows in COPY's binary format.
type rowEncoder func(dst []byte, row items.Row) []byte

func (p postgres) copyIn(ctx context.Context, rows *backend.Plan, into string, encode rowEncoder) error {
	options := "FORMAT binary"
	if rows.Fresh {
		options += ", FREEZE" // even a snapshot from before this transaction then sees the rows, not an empty table
	}
	reader, writer := io.Pipe()
	sent := make(chan error, 1)
	go func() {
		err := writeCopy(ctx, writer, rows, encode)
		writer.CloseWithError(err)
		sent <- err
	}()
	copyErr := withPgConn(p.Conn, func(conn *pgconn.PgConn) error {
		_, err := conn.CopyFrom(ctx, reader, "COPY "+into+" FROM STDIN ("+options+")")
		return err
	})
	reader.CloseWithError(io.ErrClosedPipe)
	if err := <-sent; err != nil && !errors.Is(err, io.ErrClosedPipe) {
		return err
	}
	return copyErr
}

func writeCopy(ctx context.Context, w io.Writer, rows *backend.Plan, encode rowEncoder) error {
	chunk := []byte(copyHeader)
	err := rows.Source.Scan(ctx, rows.Dir, func(row items.Row) (err error) {
		if chunk = encode(chunk, row); len(chunk) >= copyChunk {
			_, err = w.Write(chunk)
			chunk = chunk[:0]
		}
		return err
	})
	if err == nil {
		_, err = w.Write(append(chunk, copyTrailer...))
	}
	return err
}

// wireType says how a column's values are sent. They are spelt as the server spells them, so that rows can be compared by their bytes.
type wireType struct {
	oid   uint32 // of an element, for an array
	array bool
	scale int // of a numeric
}

var oids = map[string]uint32{
	"text": pgtype.TextOID, "character varying": pgtype.VarcharOID, "json": pgtype.JSONOID, "jsonb": pgtype.JSONBOID,
	"smallint": pgtype.Int2OID, "integer": pgtype.Int4OID, "bigint": pgtype.Int8OID,
	"double precision": pgtype.Float8OID, "numeric": pgtype.NumericOID, "boolean": pgtype.BoolOID,
	"date": pgtype.DateOID, "timestamp with time zone": pgtype.TimestamptzOID,
}

func wireTypeOf(c backend.Column) wireType {
	name, limits, _ := strings.Cut(strings.TrimSuffix(c.Type, "[]"), "(")
	_, digits, _ := strings.Cut(strings.TrimSuffix(limits, ")"), ",")
	scale, _ := strconv.Atoi(digits) // most types have none
	return wireType{oids[name], c.List, scale}
}

func wireTypesOf(columns []backend.Column) (types []wireType) {
	for _, c := range columns {
		types = append(types, wireTypeOf(c))
	}
	return types
}

func appendRow(dst []byte, types []wireType, row items.Row) []byte {
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(row)))
	for i := range row {
		dst = types[i].appendField(dst, &row[i])
	}
	return dst
}

// extendRow adds a field to the last row in dst, which begins at start.
func (t wireType) extendRow(dst []byte, start int, value items.Value) []byte {
	binary.BigEndian.PutUint16(dst[start:], binary.BigEndian.Uint16(dst[start:])+1)
	return t.appendField(dst, &value)
}

// appendField appends a value's length and then its bytes.
func (t wireType) appendField(dst []byte, value *items.Value) []byte {
	dst = binary.BigEndian.AppendUint32(dst, math.MaxUint32) // the length of NULL
	if value.IsNull() {
		return dst
	}
	start := len(dst)
	if t.array {
		dst = t.appendArray(dst, value.List())
	} else {
		dst = t.appendScalar(dst, value)
	}
	binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

func (t wireType) appendArray(dst []byte, elements []items.Value) []byte {
	// One dimension, no NULLs, the elements' type, their number, and the first index.
	header := []uint32{1, 0, t.oid, uint32(len(elements)), 1}
	if len(elements) == 0 {
		header = []uint32{0, 0, t.oid}
	}
	for _, n := range header {
		dst = binary.BigEndian.AppendUint32(dst, n)
	}
	for i := range elements {
		dst = wireType{oid: t.oid, scale: t.scale}.appendField(dst, &elements[i])
	}
	return dst
}

func (t wireType) appendScalar(dst []byte, value *items.Value) []byte {
	switch t.oid {
	case pgtype.Int2OID:
		return binary.BigEndian.AppendUint16(dst, uint16(value.Int()))
	case pgtype.Int4OID:
		return binary.BigEndian.AppendUint32(dst, uint32(value.Int()))
	case pgtype.Int8OID:
		return binary.BigEndian.AppendUint64(dst, uint64(value.Int()))
	case pgtype.Float8OID:
		return binary.BigEndian.AppendUint64(dst, math.Float64bits(value.Float()))
	case pgtype.NumericOID:
		return appendNumeric(dst, value.Text(), t.scale)
	case pgtype.BoolOID:
		if value.Bool() {
			return append(dst, 1)
		}
		return append(dst, 0)
	case pgtype.DateOID:
		return binary.BigEndian.AppendUint32(dst, uint32((value.Time().UnixMicro()-epochMicros)/microsPerDay))
	case pgtype.TimestamptzOID:
		return binary.BigEndian.AppendUint64(dst, uint64(value.Time().UnixMicro()-epochMicros))
	case pgtype.JSONBOID:
		dst = append(dst, 1) // the version
	}
	return append(dst, value.Text()...)
}

// appendNumeric writes groups of four digits, counted from the point, without the zeros at either end.
func appendNumeric(dst []byte, text string, scale int) []byte {
	var sign int
	if text[0] == '-' {
		sign, text = 0x4000, text[1:]
	}
	whole, fraction, _ := strings.Cut(text, ".")
	before := (len(whole) + 3) / 4
	groups := appendGroups(appendGroups(make([]uint16, 0, 16), whole, len(whole)-4*before), fraction, 0)
	for len(groups) > 0 && groups[0] == 0 {
		groups, before = groups[1:], before-1
	}
	for len(groups) > 0 && groups[len(groups)-1] == 0 {
		groups = groups[:len(groups)-1]
	}
	if len(groups) == 0 {
		before = 1
	}
	for _, n := range [...]int{len(groups), before - 1, sign, max(scale, len(fraction))} {
		dst = binary.BigEndian.AppendUint16(dst, uint16(n))
	}
	for _, group := range groups {
		dst = binary.BigEndian.AppendUint16(dst, group)
	}
	return dst
}

// appendGroups reads digits from a position that may lie before their start, with zeros all round them.
func appendGroups(dst []uint16, digits string, from int) []uint16 {
	for ; from < len(digits); from += 4 {
		var group uint16
		for at := from; at < from+4; at++ {
			group *= 10
			if at >= 0 && at < len(digits) {
				group += uint16(digits[at] - '0')
			}
		}
		dst = append(dst, group)
	}
	return dst
}
