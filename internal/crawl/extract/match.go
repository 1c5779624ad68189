package extract

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/crawlgate/crawlgate/items"
)

func (q *Query) search(in Node, row Row) search { return search{in, cmp.Or[Row](row, noRow{}), q} }

// Find returns the query's matches, and whether they came from the page and not from a default. row may be nil.
// A match with a Refusal is the only one.
func (q *Query) Find(in Node, row Row) (found items.Raw, matched bool) {
	found, matched, _ = q.FindChoice(in, row)
	return found, matched
}

// FindChoice is Find, and also says which of a list of selectors found the matches: from 1, or 0 for none.
func (q *Query) FindChoice(in Node, row Row) (found items.Raw, matched bool, choice int) {
	f := q.find(in, row)
	// Inside a row only that row's item is lost.
	if f.isUnreadable && (q.use == Links || q.Reads == nil && in.isPage()) {
		in.page.Fail(q, f.found[0])
		return nil, false, 0
	}
	return f.found, f.matched, f.choice
}

// Choices returns the length of its list of selectors, if it is one.
func (q *Query) Choices() int { return len(q.alternatives) }

// Says reports whether a query that serves as a sign matches, and does not give false.
func (q *Query) Says(in Node, row Row) bool {
	found, matched := q.Find(in, row)
	return matched && (len(found) == 0 || found[0].Text != "false" && found[0].Refusal == "")
}

type finding struct {
	found                 items.Raw
	matched, isUnreadable bool
	choice                int
}

func (q *Query) find(in Node, row Row) (f finding) {
	if q.alternatives != nil {
		f = q.findFirst(in, row)
	} else {
		hits, refused := splitRefused(q.source.hits(q.search(in, row)))
		if in.page.leftOut != nil && in.isPage() {
			hits = slices.DeleteFunc(hits, in.page.isLeftOut)
		}
		found := q.matches(in, hits)
		if refused != nil && (refused.form != unreadable || len(found) == 0 || q.arrays() == Spread) {
			return finding{found: items.Raw{refused.Match}, matched: true, isUnreadable: refused.form == unreadable}
		}
		if len(hits) == 1 && hits[0].Default || q.isDefault {
			for i := range found {
				found[i].Default = true
			}
		}
		f = finding{found: found, matched: found != nil && (len(found) == 0 || !found[0].Default)}
	}
	if q.use.single() && len(f.found) > 1 {
		f.found = f.found[:1]
	}
	if q.Default != nil && (len(f.found) == 0 || f.found[0].Default && q.IsNested()) {
		f = finding{found: items.Raw{q.written(*q.Default)}}
		f.found[0].Default = true
	}
	return f
}

// findFirst goes past a default, what cannot be read and a lazy image's placeholder, and returns the first of them if it finds nothing better.
func (q *Query) findFirst(in Node, row Row) (passed finding) {
	for n, alternative := range q.alternatives {
		own := alternative.find(in, row)
		switch {
		case !slices.ContainsFunc(own.found, func(match items.Match) bool { return strings.TrimSpace(match.Text) != "" }):
		case own.found[0].Default || own.isUnreadable || own.found[0].Refusal != "" && q.use.isURL() && alternative.onMarkup:
			if passed.found == nil {
				passed, passed.choice = own, 0
			}
		default:
			// What was not found on the page is no sign that the page is the right one.
			own.matched, own.choice = own.matched && (alternative.needs != Unparsed || q.needs == Unparsed), n+1
			return own
		}
	}
	return passed
}

func splitRefused(hits []hit) (sound []hit, refused *hit) {
	for i := range hits {
		if hits[i].Refusal != "" {
			return slices.DeleteFunc(slices.Clone(hits), func(other hit) bool { return other.Refusal != "" }), new(hits[i])
		}
	}
	return hits, nil
}

// matches takes hits through the steps.
func (s *steps) matches(in Node, hits []hit) (found items.Raw) {
	isMarkup := len(hits) > 0 && (hits[0].element != nil || hits[0].form == markupText)
	switch {
	case isMarkup && in.page.hasXMLBase && s.use.isURL() && s.Join == nil:
		return s.underXMLBase(in, hits)
	case isMarkup && (s.use.isNumber() || s.isRead) && s.attribute == "" && s.Join == nil:
		return s.numbers(in, hits)
	}
	for i := range hits {
		found = s.appendMatch(found, in, &hits[i])
	}
	// A lone text has no nth element, so there index counts the regex's matches.
	return s.applySteps(found, s.regex != nil && len(hits) == 1 && hits[0].form == plainText && !isMarkup)
}

// underXMLBase takes each hit through the steps alone, as each has its own base.
func (s *steps) underXMLBase(in Node, hits []hit) (found items.Raw) {
	for _, hit := range pick(hits, s.Index) {
		for _, match := range s.translate(s.applyRegex(s.appendMatch(nil, in, &hit), false)) {
			match.Text = underXMLBase(hit.node(), match.Text)
			found = append(found, match)
		}
	}
	return found
}

func pick[T any](all []T, index *int) []T {
	if index == nil {
		return all
	}
	at := *index
	if at < 0 {
		at += len(all)
	}
	if at < 0 || at >= len(all) {
		return nil
	}
	return all[at : at+1]
}

func (s *steps) arrays() Arrays {
	switch {
	case s.use.isList() || s.use == Links || s.use == Rows || s.Index != nil || s.Join != nil:
		return Spread
	case s.use == Whole:
		return Keep
	}
	return Unwrap
}

// Arrays says what a JSON array stands for.
type Arrays int

// The ways to take an array.
const (
	Keep   Arrays = iota // itself
	Unwrap               // its only element, or nothing if it is empty, as Scrapy's loaders write single values
	Spread               // its elements
)

// AppendJSON appends a JSON value as matches. Null is no match.
func AppendJSON(found items.Raw, value gjson.Result, spread Arrays) items.Raw {
	switch {
	case value.Type == gjson.Null:
	case value.IsArray() && (spread == Spread || spread == Unwrap && len(value.Array()) <= 1):
		if found == nil {
			found = items.Raw{}
		}
		for _, element := range value.ForEach {
			found = AppendJSON(found, element, Keep)
		}
	default:
		found = append(found, refuseCode(jsonMatch(value)))
	}
	return found
}

func jsonMatch(value gjson.Result) items.Match {
	if value.Type == gjson.String {
		return items.Match{Text: value.Str, Origin: items.FromJSONString}
	}
	return items.Match{Text: value.Raw, Origin: items.FromJSON}
}

// Fail records that a text which the whole page depends on was refused.
func (d *Document) Fail(q *Query, refused items.Match) {
	for d.outer != nil {
		d = d.outer
	}
	if d.err == nil {
		d.err = fmt.Errorf("the text of %s %s", cmp.Or(q.CSS+q.XPath, q.Source()), refused.Refusal)
	}
}
