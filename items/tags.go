package items

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-playground/validator/v10"

	"github.com/crawlgate/crawlgate/internal/problem"
)

// The rules that a misspelt one is most likely meant to be.
var commonRules = strings.Fields(`required omitempty dive min max len eq ne gt gte lt lte oneof unique email url http_url uuid
	alpha alphanum numeric ascii lowercase uppercase contains excludes startswith endswith latitude longitude iso4217
	iso3166_1_alpha2 eqfield nefield gtfield gtefield ltfield ltefield required_if required_unless required_with required_without`)

func splitRules(tag string) []string {
	var rules []string
	for rule := range strings.SplitSeq(tag, ",") {
		if rule = strings.TrimSpace(rule); rule != "" {
			rules = append(rules, rule)
		}
	}
	return rules
}

// ownRules leaves out the rules after dive, which are those of a list's elements.
func ownRules(tag string) []string {
	rules := splitRules(tag)
	if at := slices.Index(rules, "dive"); at >= 0 {
		return rules[:at]
	}
	return rules
}

// arguments says which words of a rule's parameter name other fields.
type arguments int

const (
	noField    arguments = iota
	oneField             // ltefield=views
	manyFields           // required_with=price currency
	fieldPairs           // required_if=status paid
)

func fieldArguments(rule string) arguments {
	switch {
	case strings.Contains(rule, "|"):
		return noField
	case strings.HasSuffix(rule, "field") || strings.HasPrefix(rule, "field"):
		return oneField
	case strings.HasPrefix(rule, "required_with") || strings.HasPrefix(rule, "excluded_with"):
		return manyFields
	case strings.HasPrefix(rule, "required_") || strings.HasPrefix(rule, "excluded_") || rule == "skip_unless":
		return fieldPairs
	}
	return noField
}

// translate turns a field's rules into the tag of its holder, and tries each.
func (s *ruleSet) translate(i int, zone *time.Location, custom map[string]validator.Func) (string, error) {
	var problems problem.List
	var onNull, onValue []string
	field := s.t.Fields[i]
	for _, rule := range splitRules(field.Validate) {
		name, _, _ := strings.Cut(rule, "=")
		switch {
		case rule == ruleRequired && (!slices.Contains(onValue, "dive") || elementType(field.Kind).Kind() != reflect.String):
			continue // Row's job, because validator's would refuse 0 and false
		case rule == "omitempty":
			onValue = append(onValue, "omitzero") // what omitempty does where there is no pointer
			continue
		case rule == "dive":
			if !field.List {
				problems.Add(nil, "dive needs a list")
			}
			field.List, onValue = false, append(onValue, rule)
			continue
		}
		alternatives := strings.Split(rule, "|")
		for n, alternative := range alternatives {
			var err error
			if alternatives[n], err = s.translateRule(alternative, field, zone); err == nil {
				err = s.probe(alternative, alternatives[n], field, custom)
			}
			problems.Nest(nil, err)
		}
		rule = strings.Join(alternatives, "|")
		if fieldArguments(name) >= manyFields {
			onNull = append(onNull, rule)
		} else {
			onValue = append(onValue, rule)
		}
	}
	return strings.Join(slices.Concat(onNull, []string{"omitnil"}, onValue), ","), problems.Err()
}

func (s *ruleSet) translateRule(rule string, field Field, zone *time.Location) (string, error) {
	name, parameter, _ := strings.Cut(rule, "=")
	if dateOrders[name] != nil && parameter != "" && !field.List && (field.Kind == Date || field.Kind == DateTime) {
		read, _ := newConverter(Field{Kind: field.Kind}, zone, nil) // fails only on a format
		limit, err := read(Match{Text: parameter})
		if err != nil {
			return "", fmt.Errorf("rule %s needs a date such as 2026-03-01", rule)
		}
		return fmt.Sprintf("%s%s=%d", datePrefix, name, limit.bits), nil
	}
	kind := fieldArguments(name)
	if kind == noField {
		return rule, nil
	}
	words := strings.Split(parameter, " ")
	for n, quoted := 0, false; n < len(words); n++ {
		other := slices.IndexFunc(s.t.Fields, func(f Field) bool { return f.Name == words[n] || f.goName != "" && f.goName == words[n] })
		if other < 0 {
			return "", fmt.Errorf("rule %s names the unknown field %q%s", name, words[n], problem.Suggest(words[n], s.t.FieldNames()))
		}
		if kind == oneField && elementType(s.t.Fields[other].Kind) != elementType(field.Kind) {
			return "", fmt.Errorf("rule %s compares a %s with a %s", rule, field.Kind, s.t.Fields[other].Kind)
		}
		words[n], s.used = "F"+strconv.Itoa(other), append(s.used, other)
		// Skip the pair's value, which may be several words in quotes.
		for more := kind == fieldPairs; more && n+1 < len(words); more = quoted {
			n++
			quoted = quoted != (strings.Count(words[n], "'")%2 == 1)
		}
	}
	return name + "=" + strings.Join(words, " "), nil
}

// probe tries one rule on values that are not nil, because validator panics on
// an unknown rule, a bad parameter or a wrong type only when it gets that far.
func (s *ruleSet) probe(written, rule string, field Field, custom map[string]validator.Func) (err error) {
	name, _, _ := strings.Cut(written, "=")
	defer func() {
		switch cause := recover(); {
		case cause == nil:
		case strings.Contains(fmt.Sprint(cause), "Undefined validation"):
			err = fmt.Errorf("unknown rule %q%s", name, problem.Suggest(name, slices.AppendSeq(slices.Clone(commonRules), maps.Keys(custom))))
		case custom[name] == nil: // a user's rule may expect more than a zero
			err = fmt.Errorf("rule %s does not work on a %s: %v", written, field.Kind, cause)
		}
	}()
	fields := []reflect.StructField{{Name: "Probe", Type: holderType(field), Tag: reflect.StructTag("validate:" + strconv.Quote(rule))}}
	if fieldArguments(name) != noField {
		for i, other := range s.t.Fields {
			fields = append(fields, reflect.StructField{Name: "F" + strconv.Itoa(i), Type: holderType(other)})
		}
	}
	sample := reflect.New(reflect.StructOf(fields))
	for _, cell := range sample.Elem().Fields() {
		if cell.Kind() == reflect.Slice {
			cell.Set(reflect.MakeSlice(cell.Type(), 1, 1))
		} else {
			cell.Set(reflect.New(cell.Type().Elem()))
		}
	}
	_ = s.validate.Struct(sample.Interface()) // only a panic matters
	return nil
}
