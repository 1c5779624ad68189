package export

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crawlgate/crawlgate/items"
)

var errWrongType = errors.New("wrong type")

// valueParser reads values back from their canonical text. They borrow from
// that text and from the parser, until reset.
type valueParser struct {
	elements []items.Value
	unquoted []byte
	source   bytes.Buffer
	decoder  jsontext.Decoder
}

func (p *valueParser) reset() { p.elements, p.unquoted = p.elements[:0], p.unquoted[:0] }

// parseCell reads a value as the CSV spells it.
func (p *valueParser) parseCell(column *Column, text []byte) (items.Value, error) {
	if column.List {
		return p.parseMember(column, text)
	}
	value, err := parseScalar(column.Kind, viewAsText(text))
	return value, wrongTypeIn(column, err)
}

// parseMember reads a value from its JSON.
func (p *valueParser) parseMember(column *Column, text []byte) (value items.Value, err error) {
	if column.List {
		value, err = p.parseList(column.Kind, text)
	} else {
		value, err = p.parseJSON(column.Kind, text)
	}
	return value, wrongTypeIn(column, err)
}

// wrongTypeIn leaves the value out: in a damaged file it may be anything, of any length.
func wrongTypeIn(column *Column, err error) error {
	switch {
	case err == nil:
		return nil
	case column.List:
		return malformed("%s is not a list of %s", column.Name, column.Kind)
	}
	return malformed("%s is not of type %s", column.Name, column.Kind)
}

// restart points a decoder at text. A json field may hold whatever JSON a site sent.
func restart(decoder *jsontext.Decoder, source *bytes.Buffer, text []byte) {
	*source = *bytes.NewBuffer(text)
	decoder.Reset(source, lenientJSON...)
}

var lenientJSON = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// expect reads a token of the given kind.
func expect(decoder *jsontext.Decoder, kind jsontext.Kind) error {
	token, err := decoder.ReadToken()
	if err == nil && token.Kind() != kind {
		return malformed("found %s, expected %s", token.Kind(), kind)
	}
	return err
}

// expectEnd reads the token that must be the last of text.
func expectEnd(decoder *jsontext.Decoder, kind jsontext.Kind, text []byte) error {
	err := expect(decoder, kind)
	if err == nil && decoder.InputOffset() != int64(len(text)) {
		return malformed("text follows the closing %s", kind)
	}
	return err
}

// nextValue returns the decoder's next value as a piece of text, which outlives the next call.
func nextValue(decoder *jsontext.Decoder, text []byte) ([]byte, error) {
	value, err := decoder.ReadValue()
	if err != nil {
		return nil, err
	}
	end := int(decoder.InputOffset())
	return text[end-len(value) : end], nil
}

func (p *valueParser) parseList(kind items.Kind, text []byte) (items.Value, error) {
	restart(&p.decoder, &p.source, text)
	if err := expect(&p.decoder, '['); err != nil {
		return items.Value{}, err
	}
	first := len(p.elements)
	for p.decoder.PeekKind() != ']' {
		raw, err := nextValue(&p.decoder, text)
		if err != nil {
			return items.Value{}, err
		}
		element, err := p.parseJSON(kind, raw)
		if err != nil {
			return items.Value{}, err
		}
		p.elements = append(p.elements, element)
	}
	return items.ListValue(p.elements[first:]), expectEnd(&p.decoder, ']', text)
}

func (p *valueParser) parseJSON(kind items.Kind, text []byte) (_ items.Value, err error) {
	switch kind {
	case items.String, items.URL, items.Date, items.DateTime:
		first := len(p.unquoted)
		if p.unquoted, err = jsontext.AppendUnquote(p.unquoted, text); err != nil {
			return items.Value{}, err
		}
		text = p.unquoted[first:]
	}
	return parseScalar(kind, viewAsText(text))
}

func parseScalar(kind items.Kind, text string) (items.Value, error) {
	switch kind {
	case items.Int:
		n, err := strconv.ParseInt(text, 10, 64)
		return items.IntValue(n), err
	case items.Float:
		f, err := strconv.ParseFloat(text, 64)
		return items.FloatValue(f), err
	case items.Decimal:
		if !isDecimal(text) {
			return items.Value{}, errWrongType
		}
		return items.DecimalValue(text), nil
	case items.Bool:
		b, err := strconv.ParseBool(text)
		return items.BoolValue(b), err
	case items.Date:
		day, err := time.Parse(time.DateOnly, text)
		return items.DateValue(day), err
	case items.DateTime:
		moment, err := time.Parse(time.RFC3339, text)
		return items.DateTimeValue(moment), err
	case items.JSON:
		return items.JSONValue(text), nil
	}
	return items.TextValue(text), nil
}

func isDecimal(text string) bool {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	notDigit := func(r rune) bool { return r < '0' || r > '9' }
	return whole != "" && len(whole) <= items.DecimalDigits && len(fraction) <= items.DecimalScale &&
		!strings.ContainsFunc(whole, notDigit) && !strings.ContainsFunc(fraction, notDigit)
}
