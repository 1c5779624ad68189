package export

import (
	"errors"
	"io"
	"math/big"
	"slices"
	"time"
	"unsafe"

	"github.com/parquet-go/parquet-go"
	"github.com/shopspring/decimal"

	"github.com/crawlgate/crawlgate/items"
)

const (
	// A row group is held in memory until it is complete, so it is cut by size.
	rowGroupSize  = 32 << 20
	secondsPerDay = 24 * 60 * 60
	decimalBytes  = 16
)

// Definition levels: how much of a cell is there.
const (
	levelNull    = iota
	levelPresent // a scalar, or a list without elements
	levelElement
)

// orderedGroup keeps the declared order of the columns, which parquet.Group sorts by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func parquetSchema(columns []Column) *parquet.Schema {
	root := orderedGroup{Group: parquet.Group{}}
	for _, column := range columns {
		node := parquetLeaf(column.Kind)
		if column.List {
			node = parquet.List(node)
		}
		node = parquet.Optional(node)
		root.Group[column.Name] = node
		root.fields = append(root.fields, parquet.Group{column.Name: node}.Fields()...)
	}
	return parquet.NewSchema("item", root)
}

func parquetLeaf(kind items.Kind) parquet.Node {
	switch kind {
	case items.Int:
		return parquet.Int(64)
	case items.Float:
		return parquet.Leaf(parquet.DoubleType)
	case items.Decimal:
		return parquet.Decimal(items.DecimalScale, items.DecimalDigits+items.DecimalScale, parquet.FixedLenByteArrayType(decimalBytes))
	case items.Bool:
		return parquet.Leaf(parquet.BooleanType)
	case items.Date:
		return parquet.Date()
	case items.DateTime:
		return parquet.Timestamp(parquet.Microsecond)
	case items.JSON:
		return parquetText(parquet.JSON())
	}
	return parquetText(parquet.String())
}

func parquetText(node parquet.Node) parquet.Node {
	return parquet.Encoded(parquet.Leaf(unboundedText{node.Type()}), &parquet.Plain) // the encoding that every reader knows
}

// unboundedText is a type of text whose pages say that they may hold any value. Without bounds
// the library still writes a page index, in which each page claims to hold only empty text.
type unboundedText struct{ parquet.Type }

func (t unboundedText) NewColumnIndexer(sizeLimit int) parquet.ColumnIndexer {
	return unboundedIndexer{t.Type.NewColumnIndexer(sizeLimit)}
}

type unboundedIndexer struct{ parquet.ColumnIndexer }

func (i unboundedIndexer) IndexPage(values, nulls int64, _, _ parquet.Value) {
	var greatest []byte
	if values > nulls {
		greatest = []byte{0xff} // above all UTF-8
	}
	i.ColumnIndexer.IndexPage(values, nulls, parquet.ByteArrayValue(nil), parquet.ByteArrayValue(greatest))
}

type parquetEncoder struct {
	writer  *parquet.GenericWriter[any]
	columns []Column
	batch   [1]parquet.Row
	held    int // bytes in the open row group
}

func newParquetEncoder(out *draft, columns []Column) encoder {
	options := []parquet.WriterOption{parquetSchema(columns), parquet.Compression(&parquet.Snappy),
		parquet.CreatedBy("crawlgate", "1", "0")} // the default names the library's version, which would change the bytes
	for _, column := range columns {
		// The bounds of text are whole values, which would be kept in memory and written into headers that readers limit.
		if slices.Contains([]items.Kind{items.String, items.URL, items.JSON}, column.Kind) {
			for _, path := range [][]string{{column.Name}, {column.Name, "list", "element"}} {
				options = append(options, parquet.SkipPageBounds(path...), parquet.SkipPageStatistics(path...))
			}
		}
	}
	return &parquetEncoder{writer: parquet.NewGenericWriter[any](out, options...), columns: columns}
}

func (e *parquetEncoder) encode(row items.Row) error {
	values := e.batch[0][:0]
	for i, column := range e.columns {
		switch value := row[i]; {
		case value.IsNull():
			values = append(values, parquet.NullValue().Level(0, levelNull, i))
		case !column.List:
			values = append(values, toParquet(column.Kind, value).Level(0, levelPresent, i))
			e.held += len(value.Text())
		case len(value.List()) == 0:
			values = append(values, parquet.NullValue().Level(0, levelPresent, i))
		default:
			for n, element := range value.List() {
				values = append(values, toParquet(column.Kind, element).Level(min(n, 1), levelElement, i))
				e.held += len(element.Text())
			}
		}
	}
	e.batch[0] = values
	if _, err := e.writer.WriteRows(e.batch[:]); err != nil {
		return err
	}
	e.held += 8 * len(values)
	if e.held < rowGroupSize {
		return nil
	}
	e.held = 0
	return e.writer.Flush()
}

func (e *parquetEncoder) finish() error { return e.writer.Close() }

// twosComplement is what is added to a negative decimal's digits to store them.
func twosComplement() *big.Int { return new(big.Int).Lsh(big.NewInt(1), 8*decimalBytes) }

func toParquet(kind items.Kind, value items.Value) parquet.Value {
	switch kind {
	case items.Int:
		return parquet.Int64Value(value.Int())
	case items.Float:
		return parquet.DoubleValue(value.Float())
	case items.Decimal:
		digits := decimal.RequireFromString(value.Text()).Shift(items.DecimalScale).BigInt()
		return parquet.FixedLenByteArrayValue(digits.Mod(digits, twosComplement()).FillBytes(make([]byte, decimalBytes)))
	case items.Bool:
		return parquet.BooleanValue(value.Bool())
	case items.Date:
		return parquet.Int32Value(int32(value.Time().Unix() / secondsPerDay))
	case items.DateTime:
		return parquet.Int64Value(value.Time().UnixMicro())
	}
	return parquet.ByteArrayValue(unsafe.Slice(unsafe.StringData(value.Text()), len(value.Text())))
}

func fromParquet(kind items.Kind, value parquet.Value) items.Value {
	switch kind {
	case items.Int:
		return items.IntValue(value.Int64())
	case items.Float:
		return items.FloatValue(value.Double())
	case items.Decimal:
		digits := new(big.Int).SetBytes(value.ByteArray())
		if digits.Bit(8*decimalBytes-1) == 1 {
			digits.Sub(digits, twosComplement())
		}
		return items.DecimalValue(decimal.NewFromBigInt(digits, -items.DecimalScale).String())
	case items.Bool:
		return items.BoolValue(value.Boolean())
	case items.Date:
		return items.DateValue(time.Unix(int64(value.Int32())*secondsPerDay, 0).UTC())
	case items.DateTime:
		return items.DateTimeValue(time.UnixMicro(value.Int64()))
	case items.JSON:
		return items.JSONValue(viewAsText(value.ByteArray()))
	}
	return items.TextValue(viewAsText(value.ByteArray()))
}

func decodeParquet(in reading) error {
	// Parquet's reader trusts the sizes that a file declares, so it is given only exported bytes.
	if in.stream.verify() != nil {
		return malformed("a changed Parquet file is not opened")
	}
	file, err := parquet.OpenFile(in.stream.file, in.stream.expected.Bytes, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return malformed("%v", err)
	}
	if !slices.EqualFunc(file.Schema().Columns(), parquetSchema(in.columns).Columns(), slices.Equal) {
		return malformed("its columns are not those of the manifest")
	}
	for _, group := range file.RowGroups() {
		rows := group.Rows()
		if err := errors.Join(decodeRowGroup(in, rows), rows.Close()); err != nil {
			return err
		}
	}
	return nil
}

func decodeRowGroup(in reading, rows parquet.RowReader) error {
	row, batch := make(items.Row, len(in.columns)), make([]parquet.Row, 64)
	var elements []items.Value
	for {
		n, readErr := rows.ReadRows(batch)
		for _, values := range batch[:n] {
			elements = elements[:0]
			for i, cell := range values.Range {
				switch column := in.columns[i]; {
				case !in.wanted[i] || cell[0].DefinitionLevel() == levelNull:
					row[i] = items.Value{}
				case !column.List:
					row[i] = fromParquet(column.Kind, cell[0])
				default:
					first := len(elements)
					for _, element := range cell {
						if element.DefinitionLevel() == levelElement {
							elements = append(elements, fromParquet(column.Kind, element))
						}
					}
					row[i] = items.ListValue(elements[first:])
				}
			}
			if err := in.visit(row); err != nil {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return malformed("%v", readErr)
		}
	}
}
