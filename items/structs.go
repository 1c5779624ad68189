package items

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/shopspring/decimal"
)

// Of declares an item type from the exported fields of the struct T.
//
// The tag `item:"name,key"` renames a field (the default is its name in
// snake_case; "-" leaves it out) and makes it part of the key. The options
// "url" and "file" narrow a string, and "date" a time.Time. The tags `validate`,
// `format`, `locale` and `months` mean what they do in a pipeline file; \n parts several formats.
//
// A field may be a string, integer, float, bool, time.Time, decimal.Decimal or
// json.RawMessage, or a pointer to or slice of one. A nil, a zero time and an
// empty url are NULL. [NewValidator] reports a struct that breaks these rules.
func Of[T any](name string) *Type {
	t := &Type{Name: name, goType: reflect.TypeFor[T]()}
	if t.goType.Kind() != reflect.Struct {
		t.goErr = fmt.Errorf("%s is not a struct", t.goType)
		return t
	}
	for _, source := range reflect.VisibleFields(t.goType) {
		options := strings.Split(source.Tag.Get("item"), ",")
		if !source.IsExported() || source.Anonymous && source.Type.Kind() == reflect.Struct || isLeftOut(t.goType, source.Index) {
			continue
		}
		field := Field{Name: options[0], Validate: source.Tag.Get("validate"), Format: source.Tag.Get("format"), Locale: source.Tag.Get("locale"), goName: source.Name, goIndex: source.Index}
		if formats := strings.Split(field.Format, "\n"); len(formats) > 1 {
			field.Format, field.Formats = "", formats
		}
		if months := source.Tag.Get("months"); months != "" {
			field.Months = strings.Split(months, ",")
		}
		if field.Name == "" {
			field.Name = snakeCase(source.Name)
		}
		field.Kind, field.List = kindOf(source.Type)
		if field.Kind == "" {
			t.goErr = errors.Join(t.goErr, fmt.Errorf("field %s is a %s, which an item cannot hold; use json.RawMessage", source.Name, source.Type))
			continue
		}
		for _, option := range options[1:] {
			switch {
			case option == "key":
				t.Key = append(t.Key, field.Name)
			case Kind(option).IsLink() && field.Kind == String, option == "date" && field.Kind == DateTime:
				field.Kind = Kind(option)
			default:
				t.goErr = errors.Join(t.goErr, fmt.Errorf("field %s cannot have the option %q; use key, url or file on a string, or date on a time", source.Name, option))
			}
		}
		t.Fields = append(t.Fields, field)
	}
	return t
}

// isLeftOut reports whether a field, or a struct through which it is embedded, is tagged "-".
func isLeftOut(t reflect.Type, index []int) bool {
	name, _, _ := strings.Cut(t.FieldByIndex(index).Tag.Get("item"), ",")
	return name == "-" || len(index) > 1 && isLeftOut(t, index[:len(index)-1])
}

func snakeCase(name string) string {
	var snake []rune
	letters := []rune(name)
	for i, letter := range letters {
		// A word starts at a capital after a small letter, or at the last capital of an acronym.
		endsAcronym := i+1 < len(letters) && unicode.IsLower(letters[i+1]) && string(letters[i+1:]) != "s"
		if i > 0 && unicode.IsUpper(letter) && letters[i-1] != '_' && (!unicode.IsUpper(letters[i-1]) || endsAcronym) {
			snake = append(snake, '_')
		}
		snake = append(snake, unicode.ToLower(letter))
	}
	return string(snake)
}

func kindOf(goType reflect.Type) (kind Kind, list bool) {
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	switch zero := reflect.Zero(goType); {
	case goType == reflect.TypeFor[time.Time]():
		return DateTime, false
	case goType == reflect.TypeFor[decimal.Decimal]():
		return Decimal, false
	case goType == reflect.TypeFor[json.RawMessage]():
		return JSON, false
	case goType.Kind() == reflect.Slice:
		if kind, nested := kindOf(goType.Elem()); !nested {
			return kind, true
		}
	case goType.Kind() == reflect.String:
		return String, false
	case goType.Kind() == reflect.Bool:
		return Bool, false
	case zero.CanInt() || zero.CanUint():
		return Int, false
	case zero.CanFloat():
		return Float, false
	}
	return "", false
}

// structValue returns item as the struct that t was made of, or the zero Value.
func (t *Type) structValue(item any) reflect.Value {
	if value := reflect.Indirect(reflect.ValueOf(item)); value.IsValid() && value.Type() == t.goType {
		return value
	}
	return reflect.Value{}
}

// Raw returns the fields of item as [Validator.Row] takes them, and false if
// item is not the struct, or a pointer to the struct, that t was made of.
func (t *Type) Raw(item any) ([]Raw, bool) {
	value := t.structValue(item)
	if !value.IsValid() {
		return nil, false
	}
	found := make([]Raw, len(t.Fields))
	for i, field := range t.Fields {
		if field.goIndex != nil {
			found[i] = appendMatches(nil, value.FieldByIndex(field.goIndex))
		}
	}
	return found, true
}

func appendMatches(raw Raw, value reflect.Value) Raw {
	if value = reflect.Indirect(value); !value.IsValid() || value.Kind() == reflect.Slice && value.IsNil() {
		return raw
	}
	switch typed := value.Interface().(type) {
	case time.Time:
		if typed.IsZero() {
			return raw
		}
		return append(raw, Match{Text: typed.Format(time.RFC3339Nano), Origin: FromJSON})
	case decimal.Decimal:
		return append(raw, Match{Text: typed.String(), Origin: FromJSON})
	case json.RawMessage:
		return append(raw, Match{Text: string(typed), Origin: FromJSON})
	}
	var text string
	switch {
	case value.Kind() == reflect.Slice:
		raw = Raw{}
		for i := range value.Len() {
			raw = appendMatches(raw, value.Index(i))
		}
		return raw
	case value.Kind() == reflect.String:
		return append(raw, Match{Text: value.String()})
	case value.CanInt():
		text = strconv.FormatInt(value.Int(), 10)
	case value.CanUint():
		text = strconv.FormatUint(value.Uint(), 10)
	case value.CanFloat():
		text = strconv.FormatFloat(value.Float(), 'g', -1, value.Type().Bits())
	default:
		text = strconv.FormatBool(value.Bool())
	}
	return append(raw, Match{Text: text, Origin: FromJSON})
}

// Scan copies a row into item, a pointer to the struct that t was made of.
func (t *Type) Scan(row Row, item any) error {
	target := t.structValue(item)
	if !target.CanSet() {
		return fmt.Errorf("item %s cannot be read into a %T", t.Name, item)
	}
	for i, field := range t.Fields {
		if field.goIndex != nil && !assign(target.FieldByIndex(field.goIndex), row[i]) {
			return fmt.Errorf("%s does not fit the field %s", row[i], field.goName)
		}
	}
	return nil
}

// assign sets a Go value, and reports whether the value fitted.
func assign(target reflect.Value, value Value) bool {
	switch {
	case value.IsNull():
		target.SetZero()
	case target.Kind() == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return assign(target.Elem(), value)
	case value.form == listForm:
		target.Set(reflect.MakeSlice(target.Type(), len(value.list), len(value.list)))
		for i, element := range value.list {
			if !assign(target.Index(i), element) {
				return false
			}
		}
	case target.Kind() == reflect.String:
		target.SetString(value.text)
	case value.form == jsonForm:
		target.SetBytes([]byte(value.text))
	case value.form == decimalForm && target.CanFloat():
		number, _ := strconv.ParseFloat(value.text, 64) // canonical text always parses
		target.SetFloat(number)
	case value.form == decimalForm:
		target.Set(reflect.ValueOf(decimal.RequireFromString(value.text)))
	case value.form == floatForm:
		target.SetFloat(value.Float())
	case value.form == boolForm:
		target.SetBool(value.Bool())
	case target.CanInt():
		target.SetInt(value.bits)
		return target.Int() == value.bits
	case target.CanUint():
		target.SetUint(uint64(value.bits))
		return value.bits >= 0 && target.Uint() == uint64(value.bits)
	default:
		target.Set(reflect.ValueOf(value.Time()))
	}
	return true
}
