// Package form submits HTML forms as a browser does, by the "Form submission" section of the HTML standard.
package form

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
)

// Page holds the forms of one page.
type Page struct {
	All []*html.Node // in the page's order

	address, base, charset string
	controls               map[*html.Node][]*html.Node // by form
	owners                 map[*html.Node]*html.Node   // by control
}

// Read finds the forms of a page that was fetched from address, and their controls.
func Read(document *extract.Document, address string) *Page {
	p := &Page{address: address, base: document.Base(address), charset: document.Encoding(), controls: map[*html.Node][]*html.Node{}, owners: map[*html.Node]*html.Node{}}
	var members []*html.Node
	// A form that opens between a table's rows is left empty by the parser, and owns what follows it in the table.
	var walk func(parent, form *html.Node) (loose *html.Node)
	walk = func(parent, form *html.Node) (loose *html.Node) {
		for node := range parent.ChildNodes() {
			inner := cmp.Or(loose, form)
			switch node.DataAtom {
			case atom.Template, atom.Datalist:
				continue
			case atom.Form:
				p.All, inner = append(p.All, node), node
				if slices.Contains([]atom.Atom{atom.Table, atom.Tbody, atom.Thead, atom.Tfoot, atom.Tr}, parent.DataAtom) {
					loose = node
				}
			case atom.Input, atom.Button, atom.Select, atom.Textarea:
				p.owners[node], members = inner, append(members, node)
			}
			if opened := walk(node, inner); node.DataAtom != atom.Table {
				loose = cmp.Or(opened, loose)
			}
		}
		return loose
	}
	if root := document.Tree(); root != nil {
		walk(root, nil)
	}
	byID := map[string]*html.Node{}
	for _, form := range slices.Backward(p.All) {
		byID[attribute(form, "id")] = form
	}
	delete(byID, "")
	for _, control := range members {
		if id, named := extract.Attribute(control, "form"); named {
			p.owners[control] = byID[id]
		}
		p.controls[p.owners[control]] = append(p.controls[p.owners[control]], control)
	}
	return p
}

// Of returns the form that an element is, or belongs to, or nil.
func (p *Page) Of(element *html.Node) *html.Node {
	for ; element != nil; element = element.Parent {
		if owner, isControl := p.owners[element]; isControl {
			return owner
		} else if element.DataAtom == atom.Form {
			return element
		}
	}
	return nil
}

// Has reports whether a form has a control for each of the names.
func (p *Page) Has(form *html.Node, names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return p.named(form, name) == nil })
}

// Takes reports whether a visitor could send some values under a name. ASP.NET's own names are often added by its scripts.
func (p *Page) Takes(form *html.Node, name string, values []string) bool {
	controls := p.named(form, name)
	if controls == nil {
		return strings.HasPrefix(name, "__")
	}
	return !slices.ContainsFunc(values, func(value string) bool {
		control, sent, isSent := choose(controls, value)
		switch kind := typeOf(control); {
		case !isSent || value == "":
			return false
		case kind == "select":
			return !slices.ContainsFunc(optionsOf(control), func(option *html.Node) bool { return valueOf(option) == sent })
		default:
			return (kind == "radio" || kind == "checkbox") && valueOf(control) != sent
		}
	})
}

func (p *Page) named(form *html.Node, name string) (controls []*html.Node) {
	for _, control := range p.controls[form] {
		if attribute(control, "name") == name {
			controls = append(controls, control)
		}
	}
	return controls
}

// Filling is what a visitor does with a form.
type Filling struct {
	// Values are typed or chosen, by the control's name. Only checkboxes and a multiple select take more than the first.
	Values map[string][]string
	// Pressed is what is clicked: a submit button, or one of ASP.NET's links. Anything else submits the form without a button.
	// If it is the form itself, the button that Values name is pressed, or else the first one, as the Enter key does.
	Pressed *html.Node
	// AlwaysPost keeps the values out of the URL, whatever the form's method.
	AlwaysPost bool
}

// Submission is the request that a form makes.
type Submission struct {
	URL, Method, Body string // an empty method is GET
	ContentType       string // empty for a form's usual one
	// Choice, if the request has tokens that change from fetch to fetch, spells the rest of it.
	// HasState is set where one of them also says what the page was showing.
	Choice   string
	HasState bool
}

var postBack = regexp.MustCompile(`(?:__doPostBack|WebForm_PostBackOptions)\(\s*\\?['"]([^'"\\]*)\\?['"]\s*,\s*\\?['"]([^'"\\]*)`)

const eventTarget = "__EVENTTARGET"

// Submit returns the request that a browser would send.
func (p *Page) Submit(form *html.Node, filling Filling) (Submission, error) {
	values := map[string][]string{}
	if event := postBackOf(filling.Pressed); event != nil {
		values[eventTarget], values["__EVENTARGUMENT"] = event[1:2], event[2:3]
	}
	maps.Copy(values, filling.Values)
	button := p.submitter(form, filling.Pressed, values)
	setting := func(name string) string {
		if own, has := extract.Attribute(cmp.Or(button, &html.Node{}), "form"+name); has {
			return own
		}
		return attribute(form, name)
	}
	action, err := weburl.ResolveLink(p.base, cmp.Or(weburl.EncodeQuery(strings.TrimSpace(setting("action")), p.charset), p.address))
	if err != nil {
		return Submission{}, fmt.Errorf("the form's action %q is no web URL; crawlgate runs no scripts, so ask for what they load with url and body", setting("action"))
	}
	label := p.charsetOf(form)
	entries := p.fill(form, p.entries(form, button, label), values)
	switch method := strings.ToLower(setting("method")); {
	case method == "dialog":
		return Submission{}, errors.New("the form only closes a dialog")
	case method == "post" || filling.AlwaysPost:
		return post(action, strings.ToLower(setting("enctype")), entries, label)
	}
	action, _, _ = strings.Cut(action, "?")
	return withChoice(Submission{URL: action + "?" + urlEncoded(entries, label)}, action, entries), nil
}

// postBackOf returns the match of the script by which an element that is no submit button sends an ASP.NET form.
func postBackOf(element *html.Node) []string {
	if element == nil || isSubmit(element) {
		return nil
	}
	script := attribute(element, "href")
	if plain, err := url.PathUnescape(script); err == nil {
		script = plain
	}
	return postBack.FindStringSubmatch(script + attribute(element, "onclick"))
}

// CanPress reports whether a form, a button or a link is not disabled. Pagers disable a link by its class.
func CanPress(element *html.Node) bool {
	element = Clicked(element)
	isOff := func(node *html.Node) bool {
		return attribute(node, "aria-disabled") == "true" || slices.ContainsFunc(strings.Fields(attribute(node, "class")), func(class string) bool {
			return class == "disabled" || class == "aspNetDisabled"
		})
	}
	return !isDisabled(element) && (element.DataAtom != atom.A || !isOff(element) && !isOff(element.Parent))
}

// Clicked returns the link or button that an element is, or is inside of, or else the element.
func Clicked(element *html.Node) *html.Node {
	for node := element; node != nil && node.DataAtom != atom.Form; node = node.Parent {
		if node.DataAtom == atom.A || node.DataAtom == atom.Button {
			return node
		}
	}
	return element
}

// submitter returns the button that is sent with the form, or nil.
func (p *Page) submitter(form, pressed *html.Node, values map[string][]string) *html.Node {
	if pressed != nil && isSubmit(pressed) {
		return pressed
	}
	buttons := slices.DeleteFunc(slices.Clone(p.controls[form]), func(control *html.Node) bool { return !isSubmit(control) || isDisabled(control) })
	var named *html.Node
	for _, button := range buttons {
		if wanted := values[attribute(button, "name")]; wanted != nil && (named == nil || slices.Contains(wanted, attribute(button, "value"))) {
			named = button
		}
	}
	if named != nil || pressed != form || len(buttons) == 0 || cmp.Or(values[eventTarget]...) != "" {
		return named
	}
	return buttons[0]
}

func attribute(element *html.Node, name string) string {
	value, _ := extract.Attribute(element, name)
	return value
}

func has(element *html.Node, name string) bool {
	_, found := extract.Attribute(element, name)
	return found
}
