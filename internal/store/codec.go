package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/shopspring/decimal"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/items"
)

// BSON keeps whole milliseconds. Where an item's times have more, this field
// holds the microseconds of each, in order, as 16 bits.
const microsField = "_micros"

// encodeItem adds an item's fields to the document that has been begun.
func (j Journal) encodeItem(b *builder, t *items.Type, item journal.Item) {
	var micros []byte
	for i, field := range t.Fields {
		b.buffer = appendValue(b.buffer, field.Name, field.Kind, field.List, item.Row[i], &micros)
	}
	for _, extra := range item.Extra {
		if extra.Text != nil {
			b.text(extra.Name, *extra.Text)
		}
	}
	b.text("_pipeline", j.db.pipeline)
	b.text("_run", j.ID)
	b.text("_url", item.URL)
	b.bytes("_page", item.Page[:])
	if strings.Trim(string(micros), "\x00") != "" {
		b.bytes(microsField, micros)
	}
	if item.Order != "" {
		b.bytes("_order", []byte(item.Order))
	}
}

// item reads a whole item, which outlives the document.
func (d *decoder) item(id string, raw bson.Raw) (journal.Item, error) {
	own := decoder{t: d.t, position: d.position, row: make(items.Row, len(d.t.Fields))}
	row, err := own.decode(slices.Clone(raw))
	item := journal.Item{ID: id, Page: pageOf(raw), URL: textOf(raw, "_url"), Row: row, Order: string(bytesOf(raw, "_order"))}
	if d.t.Contract != items.Evolve {
		return item, err
	}
	for name, value, rest, ok := cutElement(raw[4 : len(raw)-1]); ok; name, value, rest, ok = cutElement(rest) {
		_, declared := d.position[string(name)]
		if text, isText := value.StringValueOK(); isText && !declared && !bytes.HasPrefix(name, []byte("_")) {
			item.Extra = append(item.Extra, journal.Extra{Name: string(name), Text: &text})
		}
	}
	return item, err
}

func appendValue(dst []byte, name string, kind items.Kind, list bool, value items.Value, micros *[]byte) []byte {
	switch {
	case value.IsNull():
		return bsoncore.AppendNullElement(dst, name)
	case list:
		start, dst := bsoncore.AppendArrayElementStart(dst, name)
		for i, element := range value.List() {
			dst = appendValue(dst, strconv.Itoa(i), kind, false, element, micros)
		}
		dst, _ = bsoncore.AppendArrayEnd(dst, start) // fails only without a start
		return dst
	}
	switch kind {
	case items.Int:
		return bsoncore.AppendInt64Element(dst, name, value.Int())
	case items.Float:
		return bsoncore.AppendDoubleElement(dst, name, value.Float())
	case items.Bool:
		return bsoncore.AppendBooleanElement(dst, name, value.Bool())
	case items.Decimal:
		high, low := decimal128(value.Text())
		return bsoncore.AppendDecimal128Element(dst, name, high, low)
	case items.Date, items.DateTime:
		moment := value.Time()
		*micros = binary.BigEndian.AppendUint16(*micros, uint16(moment.Nanosecond()/1000%1000))
		return bsoncore.AppendDateTimeElement(dst, name, moment.UnixMilli())
	}
	return bsoncore.AppendStringElement(dst, name, value.Text())
}

// decimal128 lays out a decimal whose digits fit 64 bits directly, as the driver's parser is slow.
func decimal128(canonical string) (high, low uint64) {
	const exponentBias, exponentShift = 6176, 49
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(canonical, "-"), ".")
	low, err := strconv.ParseUint(whole+fraction, 10, 64)
	if err != nil {
		number, _ := bson.ParseDecimal128(canonical) // a decimal has no more digits than this holds
		return number.GetBytes()
	}
	high = uint64(exponentBias-len(fraction)) << exponentShift
	if canonical[0] == '-' {
		high |= 1 << 63
	}
	return high, low
}

// decoder reads items without allocating: its row, and the text in it, last only as long as the document.
type decoder struct {
	t        *items.Type
	position map[string]int
	row      items.Row
	elements []items.Value
	id, url  []byte // as BSON strings
}

func newDecoder(t *items.Type) *decoder {
	d := &decoder{t: t, position: map[string]int{}, row: make(items.Row, len(t.Fields))}
	for i, field := range t.Fields {
		d.position[field.Name] = i
	}
	return d
}

var errMalformed = errors.New("it is not valid BSON")

// cutElement splits the first element off a document's list of them.
func cutElement(list []byte) (name []byte, value bsoncore.Value, rest []byte, ok bool) {
	if len(list) == 0 {
		return nil, value, nil, false
	}
	if name, rest, ok = bytes.Cut(list[1:], []byte{0}); ok {
		value, rest, ok = bsoncore.ReadValue(rest, bsoncore.Type(list[0]))
	}
	return name, value, rest, ok
}

func (d *decoder) decode(raw bson.Raw) (items.Row, error) {
	clear(d.row)
	d.elements, d.url = d.elements[:0], nil
	for list, next := []byte(raw[4:len(raw)-1]), 0; len(list) > 0; {
		name, value, rest, ok := cutElement(list)
		list = rest
		if !ok {
			return nil, d.refuse(raw, errMalformed)
		}
		if len(name) == 0 || name[0] == '_' {
			switch string(name) {
			case "_id":
				d.id = value.Data
			case "_url":
				d.url = value.Data
			case microsField:
				_, micros, _ := value.BinaryOK()
				d.addMicros(micros)
			}
			continue
		}
		at := next // the fields are mostly in order
		if at >= len(d.row) || string(name) != d.t.Fields[at].Name {
			at, ok = d.position[string(name)]
			if !ok {
				continue
			}
		}
		field := &d.t.Fields[at]
		if d.row[at], ok = d.value(field.Kind, field.List, value); !ok {
			return nil, d.refuse(raw, fmt.Errorf("its field %s holds a %s, which is no %s", field.Name, value.Type, field.Kind))
		}
		next = at + 1
	}
	return d.row, nil
}

func (d *decoder) refuse(raw bson.Raw, why error) error {
	return fmt.Errorf("the stored %s item %q was changed outside crawlgate: %w; start a new run", d.t.Name, textOf(raw, "_id"), why)
}

func (d *decoder) value(kind items.Kind, list bool, value bsoncore.Value) (items.Value, bool) {
	switch {
	case value.Type == bsoncore.TypeNull:
		return items.Value{}, true
	case list:
		return d.list(kind, value)
	}
	switch kind {
	case items.Int:
		number, ok := value.AsInt64OK()
		return items.IntValue(number), ok && value.Type != bsoncore.TypeDouble
	case items.Float:
		number, ok := value.DoubleOK()
		return items.FloatValue(number), ok
	case items.Bool:
		truth, ok := value.BooleanOK()
		return items.BoolValue(truth), ok
	case items.Decimal:
		high, low, ok := value.Decimal128OK()
		text := bson.NewDecimal128(high, low).String()
		if strings.ContainsAny(text, "EN") { // an exponent, or NaN
			number, err := decimal.NewFromString(text)
			text, ok = number.String(), err == nil
		}
		return items.DecimalValue(text), ok
	case items.Date:
		millis, ok := value.DateTimeOK()
		return items.DateValue(time.UnixMilli(millis).UTC()), ok
	case items.DateTime:
		millis, ok := value.DateTimeOK()
		return items.DateTimeValue(time.UnixMilli(millis)), ok
	}
	if value.Type != bsoncore.TypeString {
		return items.Value{}, false
	}
	text := viewOf(value.Data)
	if kind == items.JSON {
		return items.JSONValue(text), true
	}
	return items.TextValue(text), true
}

func (d *decoder) list(kind items.Kind, array bsoncore.Value) (items.Value, bool) {
	if array.Type != bsoncore.TypeArray {
		return items.Value{}, false
	}
	from := len(d.elements)
	for list := array.Data[4 : len(array.Data)-1]; len(list) > 0; {
		_, value, rest, ok := cutElement(list)
		var element items.Value
		if ok {
			element, ok = d.value(kind, false, value)
		}
		if !ok || element.IsNull() {
			return items.Value{}, false
		}
		d.elements, list = append(d.elements, element), rest
	}
	return items.ListValue(d.elements[from:]), true
}

func (d *decoder) addMicros(micros []byte) {
	for i, field := range d.t.Fields {
		if field.Kind != items.Date && field.Kind != items.DateTime || d.row[i].IsNull() {
			continue
		}
		times := d.row[i : i+1]
		if field.List {
			times = d.row[i].List()
		}
		for n := 0; n < len(times) && len(micros) >= 2; n, micros = n+1, micros[2:] {
			if field.Kind == items.DateTime {
				times[n] = items.DateTimeValue(times[n].Time().Add(time.Duration(binary.BigEndian.Uint16(micros)) * time.Microsecond))
			}
		}
	}
}

// viewOf returns a BSON string, which lies between its length and a NUL, without copying it.
func viewOf(data []byte) string {
	if len(data) <= 5 {
		return ""
	}
	return unsafe.String(&data[4], len(data)-5)
}
