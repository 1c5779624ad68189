package search

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/items"
)

// A crossed-out price is last night's price on just the pages where it has changed, so it would
// agree better than the true one. There the value to find is the price beside it.

var (
	saysFormer = regexp.MustCompile(`(?i)\b(was|were|rrp|msrp|uvp|statt|before|previously|originally|(old|original|previous|list) price)\b[^\pL\d]{0,6}\d(?:[\d.,]*\d)?`)
	saysSaving = regexp.MustCompile(`(?i)%|^\s*[-−]|\b(save|saving|off|discount|sparen|shipping|delivery)\b`)
)

// isPrice reports whether a value is a number, or a short text with one.
func (f Field) isPrice(value items.Value) bool {
	return !f.List && !f.IsNext && (f.Kind.IsNumber() || f.Kind == items.String && len(value.Text()) <= 14 && hasDigit(value.Text()))
}

func isCrossedOut(element *html.Node) bool {
	return element.DataAtom == atom.Del || element.DataAtom == atom.S || element.DataAtom == atom.Strike || strings.Contains(attributeOf(element, "style"), "line-through")
}

// isStruck reports whether an element shows a former price.
func (f *finder) isStruck(element *html.Node) bool {
	if isCrossedOut(element) {
		return true
	}
	for _, attribute := range element.Attr {
		if attribute.Key == "class" || isTestID(attribute.Key) {
			struck, known := f.struckNames[attribute.Val]
			if !known {
				names := wordsOf(attribute.Val)
				struck = names.meets(formerWords) && !strings.Contains(attribute.Val, "has-") && !names.meets(wordsOf("last"))
				f.struckNames[attribute.Val] = struck
			}
			if room := 60; struck && fits(element, &room) {
				return true
			}
		}
	}
	former, rest := formerIn(element)
	return former != "" && !hasDigit(rest)
}

// formerIn splits a short text such as "Now £5, was £7" into the former price and the rest.
func formerIn(element *html.Node) (former, rest string) {
	only := element.FirstChild
	if only == nil || only != element.LastChild || only.Type != html.TextNode || len(only.Data) > 80 || !hasDigit(only.Data) {
		return "", ""
	}
	former = saysFormer.FindString(only.Data)
	return former, strings.Replace(only.Data, former, " ", 1)
}

// isFormer reports whether a spot holds a value that no longer counts, unless that is what the field is for.
func (f *finder) isFormer(at spot, want items.Value) bool {
	if f.wantsFormer || f.IsTrusted {
		return false
	}
	if at.member != nil {
		return at.names().meets(formerWords) && f.isPrice(want)
	}
	for above, n := at.element, 0; above != nil && n < 3; above, n = above.Parent, n+1 {
		if f.isStruck(above) && (f.isPrice(want) || above.DataAtom == atom.Del) {
			return true
		}
	}
	return f.isPrice(want) && wordsOf(at.attribute).meets(formerWords)
}

// mayBeFormer reports whether the name of a spot, or the header of its column, says that it may not hold the present value.
func (f *finder) mayBeFormer(at spot, header string, want items.Value) bool {
	if f.wantsFormer || !f.isPrice(want) {
		return false
	}
	// In a table of quotes, the last price is the present one.
	column := slices.DeleteFunc(wordsOf(header), func(w string) bool { return w == "last" })
	return at.names().meets(listWords) || f.IsTrusted && at.names().meets(formerWords) || f.Kind.IsNumber() && (column.meets(listWords) || column.meets(formerWords))
}

// headerOf returns the header of the column in which an element stands, or "".
func (p *Page) headerOf(cell *html.Node) string {
	for cell != nil && cell.DataAtom != atom.Td {
		cell = cell.Parent
	}
	if cell == nil || cell.Parent.Parent == nil {
		return ""
	}
	column := func(cell *html.Node) (n int) {
		for ; cell != nil; cell = elementBefore(cell) {
			n++
		}
		return n
	}
	for header := range elementsIn(cell.Parent.Parent.Parent) {
		if header.DataAtom == atom.Td {
			break
		} else if header.DataAtom == atom.Th && column(header) == column(cell) {
			return p.text(header)
		}
	}
	return ""
}

// IsOnSale reports whether a field is a plain price, and a row has a crossed-out one.
func (f Field) IsOnSale(row Scope) bool {
	finder := newFinder(context.Background(), f)
	isPlainPrice := !finder.wantsFormer && finder.hints.meets(priceWords) && !finder.hints.meets(saleWords)
	return isPlainPrice && slices.ContainsFunc(slices.Collect(elementsIn(row.Node.Element())), finder.isStruck)
}

// priceIn reads a price that may have words beside it.
func (f *finder) priceIn(in Scope, text string) items.Value {
	for _, each := range []string{text, numberInText.FindString(text)} {
		if value, valid := f.read(in, items.Raw{{Text: each}}); valid && hasDigit(each) {
			return value
		}
	}
	return items.Value{}
}

// withStruck notes an example's crossed-out values. If the known value is one of them, it takes the one beside it.
func (f *finder) withStruck(e Example) Example {
	if f.wantsFormer || f.IsTrusted || e.IsNew || isNothing(e.Want) {
		return e
	}
	for element := range elementsIn(e.Node.Element()) {
		if !f.isPrice(e.Want) { // then the new value is not known, but it is not the old one
			isOld := isCrossedOut(element) || wordsOf(classOf(element)).meets(struckWords)
			if isOld && f.holds(e.Scope, f.usual[0], items.Match{Text: e.Page.text(element)}, e.Want) && e.Page.text(element.Parent) != e.Page.text(element) {
				e.IsNew, e.struck = true, []items.Value{e.Want}
			}
			continue
		}
		var value, live items.Value
		if former, rest := formerIn(element); former != "" && hasDigit(rest) {
			value, live = f.priceIn(e.Scope, former), f.priceIn(e.Scope, rest)
		} else if f.isStruck(element) {
			value = f.priceIn(e.Scope, e.Page.text(element))
			live = f.priceBeside(e.Scope, element, value)
		}
		if value.IsNull() || live.Equal(value) || e.Page.isAside(element, e.Node.Element()) {
			continue
		} else if !live.IsNull() && value.Equal(e.Want) && !e.isReduced {
			e.Want, e.isReduced = live, true
		}
		e.struck = append(e.struck, value)
	}
	return e
}

// styleOf returns what two prices of one shop have in common: the currency's sign or, without one, the form of the number.
func styleOf(price string) string {
	if at := strings.IndexFunc(price, func(r rune) bool { return unicode.Is(unicode.Sc, r) }); at >= 0 {
		return string([]rune(price[at:])[0])
	}
	return shapeOf(numberInText.FindString(price))
}

// priceBeside returns the nearest price that is written as a crossed-out one is. Of several it prefers the same one.
func (f *finder) priceBeside(in Scope, struck *html.Node, former items.Value) items.Value {
	style := styleOf(in.Page.text(struck))
	var prices []items.Value
	var collect func(*html.Node)
	collect = func(element *html.Node) {
		for child := range element.ChildNodes() {
			text := extract.Collapse(child.Data)
			if child.Type == html.ElementNode {
				if f.isStruck(child) || child.DataAtom == atom.Script {
					continue
				}
				collect(child)
				text = in.Page.text(child)
				if contains(child, struck) { // the sign may have an element of its own
					continue
				}
			}
			if value := f.priceIn(in, text); !value.IsNull() && styleOf(text) == style && !saysSaving.MatchString(text) && !saysFormer.MatchString(text) {
				prices = append(prices, value)
			}
		}
	}
	for around := struck.Parent; around != nil && prices == nil; around = around.Parent {
		if room := 200; !fits(around, &room) {
			break
		}
		collect(around)
	}
	if slices.ContainsFunc(prices, former.Equal) {
		return former
	}
	return append(prices, items.Value{})[0]
}
