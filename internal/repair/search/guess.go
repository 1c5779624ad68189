package search

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/items"
)

// Guesser finds what a page is about, and its lists, where no earlier run tells.
type Guesser struct{ *Page }

// Sought is a field with the value that a person says it has.
type Sought struct {
	Field
	Want items.Value
}

// Guess is a field that a page seems to have.
type Guess struct {
	Name  string
	Texts []string // several for a list
}

const mostGuesses = 12

// Topic returns the fields of the thing that a page's schema.org data describes, if there is just one.
func (g Guesser) Topic() (fields []Guess) {
	query, _ := extract.Compile(extract.Selector{Schema: "Thing", JSON: "$"}, extract.List) // it is valid
	raw, _ := query.Find(g.Root(), nil)
	var things []gjson.Result
	kindOf := func(thing gjson.Result) string { return cmp.Or(thing.Get(`\@type.0`).Str, thing.Get(`\@type`).Str) }
	for _, match := range raw {
		if thing := gjson.Parse(match.Text); !wordsOf(kindOf(thing)).meets(frameTypes) {
			things = append(things, thing)
		}
	}
	slices.SortStableFunc(things, func(a, b gjson.Result) int { return schemaCost(kindOf(a)) - schemaCost(kindOf(b)) })
	if len(things) == 0 || len(things) > 1 && kindOf(things[0]) == kindOf(things[1]) {
		return nil
	}
	return guessesIn(things[0])
}

// These say what an object inside a thing is about, such as its author or its offer.
var tellingMembers = []string{"name", "text", "price", "priceCurrency", "availability", "ratingValue", "reviewCount"}

func guessesIn(thing gjson.Result) (fields []Guess) {
	add := func(name string, values ...gjson.Result) {
		guess := Guess{Name: name}
		for _, value := range values {
			if value.Type != gjson.JSON && value.Type != gjson.Null && strings.TrimSpace(value.String()) != "" {
				guess.Texts = append(guess.Texts, value.String())
			}
		}
		if guess.Texts != nil && len(fields) < 2*mostGuesses && !strings.HasPrefix(name, "@") {
			fields = append(fields, guess)
		}
	}
	for name, value := range thing.ForEach {
		add(name.Str, value.Array()...)
		if first := append(value.Array(), gjson.Result{})[0]; first.IsObject() && name.Str != "review" && name.Str != "video" {
			for i, inner := range tellingMembers {
				if i < 2 && first.Get(inner).Exists() {
					var all []gjson.Result
					for _, each := range value.Array() {
						all = append(all, each.Get(inner))
					}
					add(name.Str, all...)
				} else {
					add(inner, first.Get(inner))
				}
			}
		}
	}
	return fields
}

// MainList returns the rows of the page's largest list, and the fields that the first of them seems to have.
func (g Guesser) MainList() (rows *extract.Selector, fields []Guess) {
	if g.Tree() == nil {
		return g.mainJSONList()
	}
	var best *html.Node
	highest := 0
	for parent := range elementsIn(g.Root().Element()) {
		children := slices.DeleteFunc(slices.Collect(parent.ChildNodes()), func(child *html.Node) bool { return !mayBeEntry(child) })
		if len(children) < 3 || g.isAside(parent, nil) {
			continue
		}
		middle, size, twins := children[len(children)/2], 0, 0
		for _, child := range children {
			if room := 600; areTwins(middle, child) && fits(child, &room) { // anything longer is a part of an article
				size, twins = size+min(600-room, 150)*min(len(tagsIn(child))-1, 4), twins+1
			}
		}
		if twins >= 3 && size > highest {
			best, highest = middle, size
		}
	}
	// A list that is a small part of the page is not what the page is for.
	if best == nil || highest*4 < len(g.text(g.Root().Element())) {
		return nil, nil
	}
	list := g.listOf(model{element: best})
	if len(list) < 2 {
		return nil, nil
	}
	return g.selectorOf(list), g.guessesOf(list[0], list[1])
}

func (g Guesser) mainJSONList() (rows *extract.Selector, fields []Guess) {
	var best spot
	g.Whole().spots(0, func(at spot) {
		if at.member.value.IsArray() && at.member.value.Get("0").IsObject() && len(at.Text) > len(best.Text) {
			best = at
		}
	})
	if best.member == nil {
		return nil, guessesIn(g.Root().JSON())
	}
	return &extract.Selector{JSON: best.member.paths(true)[0].text + "[*]"}, guessesIn(best.member.value.Get("0"))
}

var heading = regexp.MustCompile(`^h[1-6]$`)

// guessesOf names the texts of a row, but for those that the next row has too, which are labels and buttons.
func (g Guesser) guessesOf(row, next *html.Node) (fields []Guess) {
	add := func(name, text string) {
		if text != "" && len(fields) < mostGuesses && !slices.ContainsFunc(fields, func(other Guess) bool {
			return other.Texts[0] == text || other.Name == name && (name == "url" || name == "image")
		}) {
			fields = append(fields, Guess{name, []string{text}})
		}
	}
	others := g.scopeOf(next).tokens()
	cell := -1
	for element := range elementsIn(row) {
		if element.Parent == row {
			cell++
		}
		if link := attributeOf(element, "href"); link != "" && prose.IsWebURL(g.Resolve(link)) && !others[token(g.Resolve(link))] {
			add("url", g.Resolve(link))
		} else if image := attributeOf(element, "src"); element.DataAtom == atom.Img && prose.IsWebURL(g.Resolve(image)) {
			add("image", g.Resolve(image))
		}
		text := ownText(element)
		if len(tagsIn(element)) == 1 && element.FirstChild != nil && element.FirstChild == element.LastChild {
			text = g.text(element)
		}
		if token(text) == "" && len(text) < longestToken || others[token(text)] && !hasDigit(text) || element.DataAtom == atom.Script {
			continue
		}
		name := nameOf(element, row)
		if columns := (namer{Scope: g.Whole()}).columns(row); row.DataAtom == atom.Tr && cell < len(columns) && cell >= 0 {
			name = columns[cell].Column
		}
		add(name, text)
	}
	return fields
}

// nameOf names a text after what holds it.
func nameOf(element, row *html.Node) string {
	for at := element; at != row.Parent; at = at.Parent {
		property := attributeOf(at, "itemprop")
		class, _, _ := strings.Cut(strings.TrimSpace(classOf(at)), " ")
		parts := word.FindAllString(class, -1)
		switch {
		case property != "":
			return property
		case at.DataAtom == 0:
			return at.Data
		case heading.MatchString(at.Data):
			return "title"
		case at.DataAtom == atom.Time:
			return "date"
		case at != row && parts != nil && !hashedName.MatchString(class) && !styleName.MatchString(class):
			if at := slices.IndexFunc(parts, func(part string) bool { return slices.Contains([]string{"title", "name", "price"}, part) }); at >= 0 {
				return parts[at]
			}
			return parts[len(parts)-1]
		}
	}
	if element.DataAtom == atom.A {
		return "title"
	}
	return "text"
}

// Holds reports whether a value stands in a scope, or in the siblings that belong to it.
func (s Scope) Holds(ctx context.Context, value Sought) bool {
	return len(s.spotsOf(ctx, value)) > 0 || slices.ContainsFunc(sequelOf(s.Node.Element()), func(sibling *html.Node) bool {
		return len(s.Page.scopeOf(sibling).spotsOf(ctx, value)) > 0
	})
}

func (s Scope) spotsOf(ctx context.Context, value Sought) []standing {
	return newFinder(ctx, value.Field).spotsOf(Example{Scope: s, Want: value.Want}, false)
}
