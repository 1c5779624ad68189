// Package draft writes a first pipeline from one page and a few of its values.
package draft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/outline"
	"github.com/crawlgate/crawlgate/internal/crawl/page"
	"github.com/crawlgate/crawlgate/internal/repair/search"
	"github.com/crawlgate/crawlgate/items"
)

// ErrNoTopic is the error for a page on which, without examples, nothing stands out.
var ErrNoTopic = errors.New("neither schema.org data nor a list stands out on the page")

// Draft is what a pipeline says about its one kind of page.
type Draft struct {
	Start    string // the list's first page, which the example's need not be
	Rows     *extract.Selector
	Paginate string // as the file has it, or ""
	Chapter  string // the page that is called the next, but is not more of the list
	Count    int    // of the rows on the page
	Fields   []Field
}

// Field is a field with its selector, and the value that this gives.
type Field struct {
	items.Field
	Selector extract.Selector
	Value    items.Value
	Blanks   int // the rows in which it gives nothing
	isKey    bool
	sought   search.Field
}

// ParseExamples reads NAME=VALUE. A name that is given several times is a list.
func ParseExamples(written []string) (examples []search.Guess, err error) {
	for _, each := range written {
		name, text, _ := strings.Cut(each, "=")
		if strings.TrimSpace(text) == "" {
			return nil, fmt.Errorf("--example takes a field's name and its value on the page, such as title=Dune, not %q", each)
		} else if err := items.CheckName(name); err != nil {
			return nil, fmt.Errorf("--example: %w", err)
		}
		at := slices.IndexFunc(examples, func(other search.Guess) bool { return strings.EqualFold(other.Name, name) })
		if at < 0 {
			at, examples = len(examples), append(examples, search.Guess{Name: name})
		}
		examples[at].Texts = append(examples[at].Texts, extract.Collapse(text))
	}
	return examples, nil
}

// Fetch gets a page. Any answer but a success is an error.
type Fetch func(address string) (page.Snapshot, error)

func (fetch Fetch) parsed(address string) (*search.Page, error) {
	snapshot, err := fetch(address)
	if err != nil {
		return nil, err
	}
	return search.Parse(snapshot, extract.Either, "")
}

// Of finds selectors that give the examples. Without any, it takes the page's schema.org data or its main list.
// For a list, it may fetch a few of the pages beside that one.
func Of(ctx context.Context, fetch Fetch, address string, examples []search.Guess) (*Draft, error) {
	p, err := fetch.parsed(address)
	if err != nil {
		return nil, err
	}
	d, isGuessed, own := &Draft{Start: address}, examples == nil, 0
	if guesser := (search.Guesser{Page: p}); !isGuessed {
		d.Rows, own = guesser.RowsAround(ctx, valuesOn(ctx, p, examples))
	} else if examples = guesser.Topic(); examples == nil {
		d.Rows, examples = guesser.MainList()
	}
	rows := p.Rows(d.Rows)
	for _, example := range examples {
		if isGuessed {
			example.Name = d.freeName(example.Name)
		}
		field, found := find(ctx, example, rows, own)
		if found {
			d.Fields = append(d.Fields, field)
		} else if !isGuessed {
			return nil, notFound(p, example)
		}
	}
	if len(d.Fields) == 0 {
		return nil, ErrNoTopic
	}
	d.Count = len(rows)
	if d.Rows != nil {
		d.Paginate = pager{d, fetch}.paginate(ctx, p)
	} else if !isGuessed {
		if err := d.checkWhole(ctx, search.Guesser{Page: p}); err != nil {
			return nil, err
		}
	}
	return d, ctx.Err()
}

func notFound(p *search.Page, example search.Guess) error {
	why := "copy it from the page as it stands there; if a script adds it, use the URL that the script loads"
	if heading := p.Heading(); heading != nil && outline.Refuses(p.Root().At(heading).Text()) {
		why = "the site has sent a captcha or a ban in its place"
	}
	return fmt.Errorf("the value %q of %s is not on the page: %s", items.Excerpt(strings.Join(example.Texts, ", ")), example.Name, why)
}

// valuesOn returns the first value of each example, as the others may be from other rows. It returns nil if the page lacks one.
func valuesOn(ctx context.Context, p *search.Page, examples []search.Guess) (values []search.Sought) {
	for _, example := range examples {
		example.Texts = example.Texts[:1]
		all := readings(example, p)
		at := slices.IndexFunc(all, func(sought search.Sought) bool { return p.Whole().Holds(ctx, sought) })
		if at < 0 {
			return nil
		}
		values = append(values, all[at])
	}
	return values
}

// checkWhole refuses a draft of the page as one item, if a field is one entry of a long list.
func (d *Draft) checkWhole(ctx context.Context, p search.Guesser) error {
	const longList = 10 // a shorter one may be a thing's features
	isAboutOne := slices.ContainsFunc(d.Fields, func(field Field) bool { return p.IsAbout(ctx, field.example()) })
	for _, field := range d.Fields {
		if field.List || isAboutOne && !strings.Contains(field.Selector.CSS, ":nth-") {
			continue
		}
		list, _ := p.RowsAround(ctx, []search.Sought{field.example()})
		if rows := p.Rows(list); len(rows) >= longList {
			return fmt.Errorf("the value %q of %s is in one of a list's %d entries, but no entry has all the examples: "+
				"take them all from one entry or, if the page is one item, leave %[2]s out and add its selector to the file",
				items.Excerpt(field.Value.String()), field.Name, len(rows))
		}
	}
	return nil
}

func (f Field) example() search.Sought { return search.Sought{Field: f.sought, Want: f.Value} }

// find takes the first type as which an example is found, but prefers a format to a regex that rewrites the value.
func find(ctx context.Context, example search.Guess, rows []search.Scope, own int) (best Field, found bool) {
	const mostRows = 40
	for _, sought := range readings(example, rows[own].Page) {
		if found && (best.Selector.Replace == nil || sought.Kind != best.Kind) {
			break
		}
		known := []search.Example{{Scope: rows[own], Want: sought.Want}}
		for n := range min(len(rows), mostRows) {
			if i := n * len(rows) / min(len(rows), mostRows); i != own {
				known = append(known, search.Example{Scope: rows[i], IsNew: true})
			}
		}
		result, err := search.Value(ctx, sought.Field, known)
		if err != nil || found && result.Selector.Replace != nil {
			continue
		}
		result.Selector = avoidingCut(ctx, sought, avoidingStruck(ctx, sought, result.Selector, known), known)
		result.Selector = search.InItsColumn(result.Selector, rows[own], rows)
		field := Field{Field: sought.Field.Field, Selector: result.Selector, Value: sought.Read(result.Selector, rows[own]), sought: sought.Field}
		values, unreadable := map[string]bool{}, 0
		for _, row := range rows {
			value := sought.Read(result.Selector, row)
			values[value.String()] = true
			if value.String() == "" {
				field.Blanks++
			}
			if value.IsNull() && sought.Finds(result.Selector, row) {
				unreadable++
			}
		}
		// The other rows show whether the type is right: 4 may stand beside 4.5, and 1984 beside Dune.
		if unreadable*20 <= len(rows) || sought.Kind == items.String {
			field.isKey = len(rows) > 1 && len(values) == len(rows) && !values[""] && !field.List && keyName.MatchString(field.Name)
			best, found = field, true
		}
	}
	if !found && len(example.Texts) > 1 && len(rows) > 1 {
		return find(ctx, search.Guess{Name: example.Name, Texts: example.Texts[:1]}, rows, own)
	}
	return best, found
}

// avoidingCut searches again if some rows show their text cut short, and have the whole of it elsewhere.
func avoidingCut(ctx context.Context, sought search.Sought, selector extract.Selector, rows []search.Example) extract.Selector {
	if sought.Kind != items.String || sought.List {
		return selector
	}
	var given []search.Example
	isCut := false
	for _, row := range rows {
		if shown := sought.Read(selector, row.Scope).Text(); shown != "" {
			whole := row.Uncut(shown)
			given, isCut = append(given, search.Example{Scope: row.Scope, Want: items.TextValue(whole)}), isCut || whole != shown
		}
	}
	if !isCut {
		return selector
	}
	if found, err := search.Value(ctx, sought.Field, given); err == nil && found.Same == len(given) {
		return found.Selector
	}
	return selector
}

// avoidingStruck searches again, as a repair does, if other rows than the example's, which is the first, have a crossed-out price.
func avoidingStruck(ctx context.Context, sought search.Sought, selector extract.Selector, rows []search.Example) extract.Selector {
	if !sought.Kind.IsNumber() || !slices.ContainsFunc(rows[1:], func(row search.Example) bool { return sought.IsOnSale(row.Scope) }) {
		return selector
	}
	// An element that holds both prices is no number, so its first one stands in.
	first := selector
	first.Regex = cmp.Or(first.Regex, `\d[\d.,]*`)
	var given []search.Example
	for _, row := range rows {
		value := sought.Read(selector, row.Scope)
		if value.IsNull() {
			value = sought.Read(first, row.Scope)
		}
		at := len(given)
		if sought.IsOnSale(row.Scope) { // the search learns from the first rows, and these may be few
			at = 0
		}
		given = slices.Insert(given, at, search.Example{Scope: row.Scope, Want: value, IsNew: value.IsNull()})
	}
	sought.IsTrusted = false
	found, err := search.Value(ctx, sought.Field, given)
	if err == nil && sought.Read(found.Selector, rows[0].Scope).Equal(sought.Want) {
		return found.Selector
	}
	return selector
}

var (
	keyName   = regexp.MustCompile(`(?i)^(id|sku|isbn|url|link|guid)$`)
	moneyName = regexp.MustCompile(`(?i)price|cost|amount|total|fee|salary|rating|score`)
	textName  = regexp.MustCompile(`(?i)title|name|headline|isbn|sku|gtin|\bean|mpn|zip|postal|code|phone|version|yield`)
	// A leading zero or a dozen digits make a code, with which nobody counts.
	codeLike = regexp.MustCompile(`^(0\d|\+|\d{12})`)
	nameGap  = regexp.MustCompile(`(\p{Ll})(\p{Lu})|[^\pL\pN]+`)
)

// readings returns the types that an example may have, the most exact first, each with the value that it is then.
func readings(example search.Guess, on *search.Page) (found []search.Sought) {
	var types []items.Field
	first := example.Texts[0]
	switch {
	case strings.HasPrefix(first, "http://") || strings.HasPrefix(first, "https://") || strings.HasPrefix(first, "/") && !strings.Contains(first, " "):
		types = []items.Field{{Kind: items.URL}}
	case first == "true" || first == "false":
		types = []items.Field{{Kind: items.Bool}}
	case !textName.MatchString(example.Name):
		if strings.Contains(first, ":") {
			types = append(types, items.Field{Kind: items.DateTime})
		}
		if strings.Trim(first, "0123456789,") == "" && !moneyName.MatchString(example.Name) && !codeLike.MatchString(first) {
			types = append(types, items.Field{Kind: items.Int})
		}
		if !codeLike.MatchString(first) {
			types = append(types, items.Field{Kind: items.Decimal}, items.Field{Kind: items.Decimal, Format: "1.234,56"}, items.Field{Kind: items.Date})
		}
	}
	for _, field := range append(types, items.Field{Kind: items.String}) {
		field.Name, field.List = example.Name, len(example.Texts) > 1
		validator, err := items.NewValidator(&items.Type{Name: "example", Fields: []items.Field{field}}, items.Options{})
		if err != nil {
			continue
		}
		sought := search.Sought{Field: search.Field{Field: field, Convert: search.Converter(validator, 0), IsTrusted: true}}
		var raw items.Raw
		for _, text := range example.Texts {
			if field.Kind == items.URL {
				text = on.Resolve(text)
			}
			raw = append(raw, items.Match{Text: text})
		}
		var valid bool
		// A person may type 8.99 for a page that says 8,99.
		if last := len(found) - 1; field.Format != "" && last >= 0 && found[last].Kind == field.Kind {
			sought.Want, valid = found[last].Want, true
		} else {
			sought.Want, valid = sought.Convert(raw)
		}
		if valid {
			found = append(found, sought)
		}
	}
	return found
}

// freeName makes a page's word for a field fit a warehouse.
func (d *Draft) freeName(word string) string {
	stem := strings.ToLower(strings.Trim(nameGap.ReplaceAllString(word, "${1}_$2"), "_"))
	if items.CheckName(stem+"_99") != nil || items.CheckName(stem) != nil {
		stem = "text"
	}
	name := stem
	for n := 2; slices.ContainsFunc(d.Fields, func(field Field) bool { return field.Name == name }); n++ {
		name = fmt.Sprint(stem, "_", n)
	}
	return name
}
