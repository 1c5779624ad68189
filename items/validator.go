package items

import (
	"cmp"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/go-playground/validator/v10"

	"github.com/crawlgate/crawlgate/internal/problem"
)

// MaxRowBytes is the most text that one item may hold. MongoDB's documents end at 16 MiB.
const MaxRowBytes = 15 << 20

// The rules that are not validator's tags.
const (
	ruleType     = "type" // the text does not convert to the field's type
	ruleRequired = "required"
	ruleSize     = "size" // the item is over MaxRowBytes
)

// Options are what a Validator needs beside the type.
type Options struct {
	// Zone applies to times without an offset. The default is UTC.
	Zone *time.Location
	// Locale, such as de or pt-BR, is the language of numbers and dates in fields that name none.
	Locale string
	// Rules are further validate tags, by name. A rule sees a string, int64,
	// float64 (also for a decimal), bool or time.Time, or a slice of those.
	Rules map[string]validator.Func
}

// FieldError is one reason why an item was dropped.
type FieldError struct {
	Field   string `json:"field"`
	Rule    string `json:"rule"`
	Value   string `json:"value"`
	Message string `json:"message"`
}

// Validator converts and validates the items of one type. It is safe for concurrent use.
type Validator struct {
	Type   *Type
	fields []compiledField
	rules  *ruleSet
}

type compiledField struct {
	Field
	read     converter
	required bool
	// isDeclared is set where a format or a locale says how to read it.
	isDeclared bool
}

// NewValidator checks a type and prepares its rules. The error lists every mistake.
func NewValidator(t *Type, options Options) (*Validator, error) {
	var problems problem.List
	problems.Nest(nil, t.goErr)
	t.checkNames(&problems)
	zone := cmp.Or(options.Zone, time.UTC)
	v := &Validator{Type: t}
	for _, field := range t.Fields {
		path := problem.Path{"fields", field.Name}
		if field.Kind == "" {
			problems.Add(path, "field %s needs a type, such as string or int", field.Name)
		} else if !slices.Contains(Kinds, field.Kind.InColumn()) {
			problems.Add(path, "unknown type %q%s", field.Kind, problem.Suggest(field.Kind, append(slices.Clip(Kinds), File)))
		}
		in, err := localeOf(field, options.Locale)
		problems.Nest(path.In("locale"), err)
		read, err := newConverter(field, zone, in)
		problems.Nest(path.In("format"), err)
		required := slices.Contains(ownRules(field.Validate), ruleRequired) || slices.Contains(t.Key, field.Name)
		v.fields = append(v.fields, compiledField{field, read, required, field.formats() != nil || in != nil})
	}
	v.rules = newRuleSet(t, zone, options.Rules, &problems)
	return v, problems.Err()
}

// Row converts and validates what was found for each field, in the type's
// order. An item with errors must be dropped; its row holds what did convert.
func (v *Validator) Row(found []Raw) (Row, []FieldError) {
	var failures []FieldError
	row, size := make(Row, len(v.fields)), 0
	for i := range v.fields {
		field := &v.fields[i]
		value, match, err := field.convert(found[i])
		switch {
		case err != nil:
			if TextValue(CleanText(match.Text)).Garbled() {
				err = fmt.Errorf("%w, and looks garbled; set encoding", err)
			}
			failures = append(failures, FieldError{field.Name, ruleType, Excerpt(match.Text), fmt.Sprintf("%q %v", Excerpt(match.Text), err)})
		case field.required && value.IsBlank():
			failures = append(failures, FieldError{Field: field.Name, Rule: ruleRequired, Message: "is missing"})
		}
		row[i] = value
		const overhead = 32 // of a name or list position, and a type, in a stored document
		size += len(value.text) + overhead*len(value.list)
		for _, element := range value.list {
			size += len(element.text)
		}
		if size > MaxRowBytes {
			return row, []FieldError{{Field: field.Name, Rule: ruleSize, Message: fmt.Sprintf("takes the item over %d MiB", MaxRowBytes>>20)}}
		}
	}
	return row, v.rules.apply(row, failures)
}

// Excerpt shortens a value for a message.
func Excerpt(text string) string {
	const most = 200
	if len(text) <= most {
		return CleanText(text)
	}
	end := most
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return CleanText(text[:end]) + "…"
}

// Requires reports whether the field at a position may not be NULL or empty.
func (v *Validator) Requires(field int) bool { return v.fields[field].required }
