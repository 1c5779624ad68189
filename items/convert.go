package items

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Origin says where a match's text came from, which decides how it is read.
type Origin uint8

// The origins.
const (
	FromText          Origin = iota // a page or a cell, as a person would read it
	FromJSONString                  // the content of a JSON string
	FromJSON                        // the source of any other JSON value; a field's format does not apply
	FromSemicolonFile               // a cell of a CSV file that may use the decimal comma
	FromCommaPage                   // the text of a page in a language that writes the decimal comma
	FromDoubtfulPrice               // a number cut out of a price that has two readings, such as 1.299 €
)

// Match is one piece of text that was found for a field.
type Match struct {
	Text   string
	Origin Origin
	// Default is set on a selector's default, and on what is made from one: the page did not give it.
	Default bool `json:",omitempty" bson:",omitempty"`
	// Refusal, if set, is why the match cannot be a value, as the end of a sentence about its text.
	Refusal string `json:",omitempty" bson:",omitempty"`
}

// Raw is all that was found for a field. Nil is NULL; empty is an empty list.
type Raw []Match

// converter turns one match into a value. Its errors read as the end of a
// sentence about the text: "is not a number".
type converter func(match Match) (Value, error)

func newConverter(field Field, zone *time.Location) (converter, error) {
	switch field.Kind {
	case Int, Float, Decimal:
		format, err := parseNumberFormat(field.Format)
		return func(match Match) (Value, error) { return format.read(field.Kind, match) }, err
	case Date, DateTime:
		return newTimeConverter(field, zone)
	case Bool:
		return newBoolConverter(field.Format)
	}
	if field.Format != "" {
		return nil, fmt.Errorf("a %s has no format", field.Kind)
	}
	if field.Kind == JSON {
		return readJSON, nil
	}
	return func(match Match) (Value, error) { return TextValue(CleanText(match.Text)), nil }, nil
}

// CleanText returns text that every store and warehouse can hold: NUL is
// removed, and invalid UTF-8 becomes U+FFFD.
func CleanText(text string) string {
	if text = strings.ReplaceAll(text, "\x00", ""); utf8.ValidString(text) { // much faster than ToValidUTF8 is at finding that out
		return text
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

func newTimeConverter(field Field, zone *time.Location) (converter, error) {
	skipsWeekday := field.Months != nil && weekdayDirective.MatchString(field.Format) // months gives no names for the days
	format := field.Format
	if skipsWeekday {
		format = weekdayDirective.ReplaceAllString(format, "")
	}
	read, err := parseTimeFormat(field.Kind, format, zone)
	if field.Months != nil && len(field.Months) != 12 {
		err = fmt.Errorf("months has %d names, not 12", len(field.Months))
	}
	return func(match Match) (Value, error) {
		text := strings.TrimSpace(match.Text)
		if skipsWeekday {
			text = firstWord.ReplaceAllString(text, "")
		}
		if field.Months != nil {
			text = inEnglish(text, field.Months, format)
		}
		t, err := read(text)
		if errors.Is(err, errUnfit) {
			err = unfitError(field)
		}
		if err != nil && match.Origin == FromJSON {
			// A Go struct's or MongoDB's time is exact, whatever the format says.
			if exact, exactErr := time.Parse(time.RFC3339, match.Text); exactErr == nil {
				t, err = exact, nil
			} else if field.Format == "" {
				err = errors.New("is not a date; for a count since 1970 set format to unix or unix_ms")
			}
		}
		if err != nil {
			return Value{}, err
		}
		if field.Kind == DateTime {
			t = t.UTC()
		}
		switch year := t.Year(); {
		case year > 9999 && format == "unix":
			return Value{}, errors.New("is after the year 9999; if it counts milliseconds, set format to unix_ms")
		case year < 1 || year > 9999:
			return Value{}, errors.New("is outside the years 1 to 9999")
		case field.Kind == Date:
			return DateValue(t), nil
		}
		return DateTimeValue(t), nil
	}, err
}

func newBoolConverter(format string) (converter, error) {
	yes, no := []string{"true", "t", "yes", "y", "on", "1"}, []string{"false", "f", "no", "n", "off", "0"}
	if format != "" {
		words := strings.Split(strings.ToLower(format), "/")
		if len(words) != 2 || words[0] == words[1] {
			return nil, fmt.Errorf(`format %q is not the words for true and false, such as "ja/nein"`, format)
		}
		yes, no = []string{strings.TrimSpace(words[0]), "true"}, []string{strings.TrimSpace(words[1]), "false"}
	}
	return func(match Match) (Value, error) {
		word := strings.ToLower(strings.TrimSpace(match.Text))
		if !slices.Contains(yes, word) && !slices.Contains(no, word) {
			return Value{}, fmt.Errorf("is neither %s nor %s; translate it with map or format", yes[0], no[0])
		}
		return BoolValue(slices.Contains(yes, word)), nil
	}, nil
}

func readJSON(match Match) (Value, error) {
	if match.Origin == FromJSONString {
		return JSONValue(string(TextValue(CleanText(match.Text)).AppendJSON(nil))), nil
	}
	value := jsontext.Value(match.Text)
	// Not Compact, which would keep the lone surrogates that warehouses refuse.
	if err := value.Format(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)); err != nil {
		return Value{}, errors.New("is not valid JSON")
	}
	if value.Kind() == 'n' {
		return Value{}, nil
	}
	if text := string(value); strings.Contains(text, `\u0000`) {
		return JSONValue(strings.NewReplacer(`\\`, `\\`, `\u0000`, "").Replace(text)), nil
	}
	return JSONValue(string(value)), nil
}

// convert reads a field's matches. On an error it also returns the match at fault.
func (f *compiledField) convert(raw Raw) (Value, Match, error) {
	var elements []Value
	for _, match := range raw {
		var value Value
		if match.Refusal != "" {
			return Value{}, match, errors.New(match.Refusal)
		}
		if match.Origin == FromJSON && f.Kind != JSON && strings.HasPrefix(match.Text, "[") {
			return Value{}, match, errors.New("is a list; give the field list: true, or its selector index or join")
		}
		// Blank text is text only in a string; elsewhere it is no value.
		if f.Kind == String || f.Kind == JSON && match.Origin == FromJSONString || strings.TrimSpace(match.Text) != "" {
			var err error
			if value, err = f.read(match); err != nil {
				return Value{}, match, err
			}
		}
		if !f.List {
			return value, match, nil
		}
		if !value.IsNull() {
			elements = append(elements, value)
		}
	}
	if raw == nil || !f.List {
		return Value{}, Match{}, nil
	}
	return ListValue(elements), Match{}, nil
}
