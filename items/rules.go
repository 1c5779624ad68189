package items

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-playground/validator/v10"

	"github.com/crawlgate/crawlgate/internal/problem"
)

// ruleSet runs validator on a struct that is made at run time. Its fields are
// pointers, so that NULL differs from zero, and are named F0, F1 and so on.
type ruleSet struct {
	t        *Type
	validate *validator.Validate
	used     []int // the fields that have a rule or that a rule reads
	holders  sync.Pool
}

// holder is a struct for validator, and the values that its fields point to.
type holder struct {
	target reflect.Value
	cells  []reflect.Value
}

// newRuleSet returns nil if the type needs no rule beyond required.
func newRuleSet(t *Type, zone *time.Location, custom map[string]validator.Func, problems *problem.List) *ruleSet {
	ruled := func(field Field) bool {
		return slices.ContainsFunc(splitRules(field.Validate), func(rule string) bool { return rule != ruleRequired })
	}
	if !slices.ContainsFunc(t.Fields, ruled) {
		return nil
	}
	set := &ruleSet{t: t, validate: validator.New()}
	rules := dateRules()
	maps.Copy(rules, custom)
	for name, rule := range rules {
		problems.Nest(nil, set.validate.RegisterValidation(name, rule))
	}
	fields := make([]reflect.StructField, len(t.Fields))
	for i, field := range t.Fields {
		fields[i] = reflect.StructField{Name: "F" + strconv.Itoa(i), Type: holderType(field)}
		if !ruled(field) {
			continue
		}
		tag, err := set.translate(i, zone, custom)
		problems.Nest(problem.Path{"fields", field.Name, "validate"}, err)
		fields[i].Tag = reflect.StructTag("validate:" + strconv.Quote(tag))
		set.used = append(set.used, i)
	}
	structType := reflect.StructOf(fields)
	set.holders.New = func() any {
		h := &holder{target: reflect.New(structType), cells: make([]reflect.Value, len(fields))}
		for _, i := range set.used {
			h.cells[i] = reflect.New(elementType(t.Fields[i].Kind))
		}
		return h
	}
	return set
}

func elementType(kind Kind) reflect.Type {
	switch kind {
	case Int:
		return reflect.TypeFor[int64]()
	case Float, Decimal:
		return reflect.TypeFor[float64]()
	case Bool:
		return reflect.TypeFor[bool]()
	case Date, DateTime:
		return reflect.TypeFor[time.Time]()
	default:
		return reflect.TypeFor[string]()
	}
}

func holderType(field Field) reflect.Type {
	if field.List {
		return reflect.SliceOf(elementType(field.Kind))
	}
	return reflect.PointerTo(elementType(field.Kind))
}

// apply adds the broken rules to failures. A field that has failed already is not judged again.
func (s *ruleSet) apply(row Row, failures []FieldError) []FieldError {
	if s == nil {
		return failures
	}
	h, _ := s.holders.Get().(*holder)
	defer s.holders.Put(h)
	for _, i := range s.used {
		switch field, value := h.target.Elem().Field(i), row[i]; {
		case value.IsNull():
			field.SetZero()
		case value.form == listForm:
			assign(field, value)
		default:
			assign(h.cells[i].Elem(), value)
			field.Set(h.cells[i])
		}
	}
	broken, _ := errors.AsType[validator.ValidationErrors](s.validate.Struct(h.target.Interface()))
	for _, rule := range broken {
		holderName, _, _ := strings.Cut(rule.StructField(), "[")
		i := holderIndex(holderName)
		failure := FieldError{Field: s.t.Fields[i].Name, Rule: strings.ReplaceAll(rule.Tag(), datePrefix, ""), Value: Excerpt(row[i].String())}
		comparedWithNull := fieldArguments(rule.Tag()) == oneField && row[holderIndex(rule.Param())].IsNull()
		if comparedWithNull || slices.ContainsFunc(failures, func(f FieldError) bool { return f.Field == failure.Field }) {
			continue
		}
		failure.Message = fmt.Sprintf("%q breaks the rule %s", failure.Value, s.written(i, failure.Rule))
		failures = append(failures, failure)
	}
	return failures
}

func holderIndex(name string) int {
	i, _ := strconv.Atoi(name[1:]) // the names are newRuleSet's own
	return i
}

// written returns a rule with its parameter, as the user wrote it.
func (s *ruleSet) written(field int, name string) string {
	for _, rule := range splitRules(s.t.Fields[field].Validate) {
		if strings.HasPrefix(rule, name+"=") {
			return rule
		}
	}
	return name
}

const datePrefix = "date_"

// The orders, as time.Compare gives them, that each comparison allows.
var dateOrders = map[string][]int{"gt": {1}, "gte": {0, 1}, "min": {0, 1}, "lt": {-1}, "lte": {-1, 0}, "max": {-1, 0}, "eq": {0}, "ne": {-1, 1}}

// dateRules compare a time with their parameter, which validator's own ignore.
// translate has rewritten the parameter as microseconds since 1970.
func dateRules() map[string]validator.Func {
	rules := map[string]validator.Func{}
	for name, orders := range dateOrders {
		rules[datePrefix+name] = func(field validator.FieldLevel) bool {
			value, _ := reflect.TypeAssert[time.Time](field.Field())
			limit, _ := strconv.ParseInt(field.Param(), 10, 64)
			return slices.Contains(orders, value.Compare(time.UnixMicro(limit)))
		}
	}
	return rules
}
