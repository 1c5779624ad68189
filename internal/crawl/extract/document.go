package extract

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"

	"github.com/crawlgate/crawlgate/internal/crawl/jsliteral"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
	"github.com/crawlgate/crawlgate/internal/crawl/xpath"
	"github.com/crawlgate/crawlgate/internal/locale"
	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/items"
)

// Format is how a page's body is read.
type Format int

// The formats.
const (
	Unparsed Format = iota
	Markup          // HTML, or XML where the response says so
	JSON
	Either // JSON if the response is, and else Markup
)

// And returns the format that serves two selectors, and false if none does.
func (f Format) And(other Format) (Format, bool) {
	switch {
	case other == Unparsed || other == f:
		return f, true
	case f == Unparsed || f == Either:
		return other, true
	}
	return f, other == Either
}

// Document is one page. It belongs to one goroutine.
type Document struct {
	ShownURL  string // with any secret hidden
	Header    http.Header
	FetchedAt time.Time
	// Trimmer, if set, leaves the end of an HTML page out where its queries do not need it.
	Trimmer *Trimmer

	root       *html.Node
	value      gjson.Result
	isXML      bool
	encoding   string
	err        error
	xpathViews map[bool]*xpath.Document // by whether templates are shown
	templates  templates
	hasXMLBase bool
	textOrigin items.Origin // of the text that people read
	script     string       // the response itself, if it is JavaScript
	replyLines string       // of a rendered page, until they are read into replies
	replies    []Reply
	outer      *Document // the page in whose JSON this HTML lay
	leftOut    map[place]bool
	room       []hit // for the hits of one query after another
	workedOut
}

// workedOut holds what many selectors or rows of a page need.
type workedOut struct {
	names     names
	chains    map[chainAt]bool
	fragments map[string]*Document
	copies    map[*html.Node]xpath.Span // what the nodes of lines and of labels' values stand for
	tables    map[tableColumn]*cellsUnder
	things    map[*html.Node]*things
	literals  map[scriptName]jsliteral.Literal
}

// remembered returns what a map has under a key, and works that out if it has nothing.
func remembered[K comparable, V any](known *map[K]V, key K, workOut func() V) V {
	value, found := (*known)[key]
	if !found {
		if value = workOut(); *known == nil {
			*known = map[K]V{}
		}
		(*known)[key] = value
	}
	return value
}

var jsonReply = regexp.MustCompile(`^[\s\x{feff}]*(?:\)\]\}',?\s*|for ?\(;;\);|while ?\(1\);|[\w$.]+\()?(?:\{\s*["}]|\[\s*["{\[\]\d])`)

// ErrNotJSON is in the error for a reply that should be JSON.
var ErrNotJSON = errors.New("not JSON")

// Parse reads a body, whose memory it does not keep. encoding, if set,
// overrides the charset that the site declares.
func (d *Document) Parse(body []byte, format Format, encoding string) error {
	if format == Unparsed {
		return nil
	}
	if IsRendered(body) {
		var err error
		if body, err = d.takeReplies(body); err != nil {
			return err
		}
		encoding = "utf-8"
	}
	contentType := d.Header.Get("Content-Type")
	if format == Either {
		format = Markup
		if jsonReply.Match(body[:min(len(body), 1024)]) {
			format = JSON
		}
	}
	d.isXML = format == Markup && isXML(contentType, body)
	if encoding == "" && format == JSON && !strings.Contains(strings.ToLower(contentType), "charset") {
		encoding = "utf-8"
	}
	if encoding != "" {
		contentType = "text/html; charset=" + encoding
	}
	decoding, name, certain := charset.DetermineEncoding(body, contentType)
	if d.isXML && !certain {
		label := declaredEncoding(body)
		decoding, name = charset.Lookup(label)
		if decoding == nil {
			return fmt.Errorf("the XML declares the unknown encoding %q; set encoding", label)
		}
	}
	d.encoding = name
	if name != "utf-8" {
		var err error
		if body, err = decoding.NewDecoder().Bytes(body); err != nil {
			return fmt.Errorf("decode %s: %w", name, err)
		}
	}
	body = bytes.TrimPrefix(body, []byte("\ufeff"))

	var err error
	switch {
	case format == JSON:
		if d.value, err = parseJSONReply(body); err != nil {
			return fmt.Errorf("%w: it starts with %q: %w", ErrNotJSON, prose.Clip(40, items.CleanText(string(body[:min(len(body), 200)]))), err)
		}
		return nil
	case d.isXML:
		d.root, err = parseXML(body)
		d.hasXMLBase = bytes.Contains(body, []byte("xml:base"))
	default:
		if d.root = d.Trimmer.parse(body); d.root == nil {
			d.root, err = parseHTML(bytes.NewReader(body))
		}
		d.templates = findTemplates(d.root)
		if strings.Contains(contentType, "javascript") {
			d.script = string(body)
		}
	}
	if locale.WritesDecimalComma(cmp.Or(declaredLanguage(d.root), d.Header.Get("Content-Language"))) {
		d.textOrigin = items.FromCommaPage
	}
	return err
}

func parseHTML(body io.Reader) (*html.Node, error) {
	return html.ParseWithOptions(body, html.ParseOptionEnableScripting(false))
}

// IsJSON reports whether the page was read as JSON.
func (d *Document) IsJSON() bool { return d.value.Exists() }

// IsMarkup reports whether the page was read as HTML or XML.
func (d *Document) IsMarkup() bool { return d.root != nil }

// Encoding returns the WHATWG name of the charset that the page was read in, such as "gbk", or "" if it was not parsed.
func (d *Document) Encoding() string { return d.encoding }

// Err returns why the queries that were run so far cannot be trusted: the page holds JSON that they need and cannot read.
func (d *Document) Err() error { return d.err }

// Root returns the whole page as a node.
func (d *Document) Root() Node { return Node{page: d, element: d.root, value: d.value} }

// Tree returns the parsed HTML or XML, or nil. The content of templates is in it, until the next query is run.
func (d *Document) Tree() *html.Node {
	d.templates.show(true)
	return d.root
}

// Base returns the URL against which the page's links resolve: that of its first <base> outside a template, or else its own.
func (d *Document) Base(address string) string {
	defer d.templates.show(d.templates.shown) // a callback may be walking the tree
	d.templates.show(false)
	for node := d.root; node != nil; node = nextInside(node, d.root) {
		if node.DataAtom != atom.Base {
			continue
		}
		if href, found := Attribute(node, "href"); found {
			base, _ := weburl.Resolve(address, href) // a bad one is none
			return cmp.Or(base, address)
		}
	}
	return address
}
