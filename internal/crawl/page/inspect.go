package page

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/outline"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
)

// inspection is a second reading of a whole page, for the few pages that need one.
type inspection struct {
	reader   *Reader
	kind     *Kind
	request  journal.Request
	address  string
	snapshot Snapshot
	document *extract.Document // nil until it is needed
}

func (reader *Reader) inspection(request journal.Request, address string, snapshot Snapshot) *inspection {
	return &inspection{reader: reader, kind: reader.Kinds[request.Page], request: request, address: address, snapshot: snapshot}
}

func (in *inspection) parse() *extract.Document {
	if in.document == nil {
		format := cmp.Or(in.kind.Format(), extract.Markup)
		in.document = &extract.Document{Header: in.snapshot.Header}
		_ = in.document.Parse(in.snapshot.Body, format, in.reader.Encoding) // what only a callback can read has a blank outline
	}
	return in.document
}

// addTo adds to a yield what only the whole page, beside others of its kind, can show.
func (in *inspection) addTo(found *Yield, known *Models) error {
	p, body := in.kind, extract.WithoutReplies(in.snapshot.Body)
	barren, models := p.empties().isBarren(found), known.of(p.name)
	if found.Entries > 0 && outline.AnyClosed(models) && outline.IsCutOff(body) {
		return cutOff
	}
	if found.Entries == 0 && p.format == extract.Markup && isTextFile(in.address, in.snapshot.Header.Get("Content-Type")) {
		found.Outline = &outline.Outline{Verdict: outline.Stated}
	}
	switch suspect := !barren && isSuspect(found, body, in.snapshot.Redirected, models); {
	case found.Outline != nil || p.format == extract.JSON || found.isJSON:
	case suspect:
		found.Outline = in.outline(false)
		judgeSuspect(found, models)
	case barren:
		found.Outline = in.outline(false)
		found.IsShell = !p.IsRendered() && found.Outline.IsShell(body)
	case in.request.IsProbe || !found.Poor && len(models) < modelsPerKind:
		found.Outline = in.outline(true)
		known.add(p.name, found.Outline)
	}
	p.empties().addVerdict(found, models)
	if p.paginate != nil && p.paginate.next != nil && found.Next == nil && found.hasEntries() && found.Doubt == "" {
		found.Doubt = in.reader.Secrets.Hide(in.unmatched(found))
	}
	return nil
}

// outline takes the page's entries for rows only if it had some.
func (in *inspection) outline(hadEntries bool) *outline.Outline {
	root := in.parse().Root()
	elements := func(queries []*extract.Query) (found []*html.Node) {
		for _, query := range queries {
			found = append(found, query.Elements(root)...)
		}
		return found
	}
	entries, aside := in.kind.listing()
	if !hadEntries {
		entries = nil
	}
	rows, links := elements(entries), elements(aside)
	o := outline.Of(extract.WithoutReplies(in.snapshot.Body), in.document.Tree(), rows, links)
	if hadEntries {
		o.Rows = max(1, o.Rows)
	}
	return o
}

// unmatched says how a page, on which next matched nothing, shows that more follows; or else it returns "".
func (in *inspection) unmatched(found *Yield) string {
	next := in.kind.paginate.next
	selector := next.Source()
	if in.parse().IsJSON() {
		envelope := outline.EnvelopeOf(in.document.Root().JSON())
		if container, _ := next.Container(in.document.Root()); container.IsNull {
			envelope.Next = ""
		}
		if member := cmp.Or(envelope.More, envelope.Next); member != "" {
			return fmt.Sprintf("next: %q matches nothing, though the reply has %q", selector, member)
		}
		return ""
	}
	if label := furtherControl(in.document.Tree(), in.request.Position, in.kind.paginate.form != nil); label != "" {
		return fmt.Sprintf("next: %q leads nowhere, though the page has the control %q, which sends a form; paginate takes that as form and next", selector, label)
	}
	for _, href := range outline.FurtherLinks(in.document.Tree(), in.address, in.request.Position) {
		target, err := weburl.ResolveLink(in.document.Base(in.address), href)
		followed := slices.ContainsFunc(found.Links, func(link Link) bool { return link.URL == target })
		if err == nil && !followed && target != in.address && weburl.Host(target) == weburl.Host(in.address) && !strings.HasPrefix(href, "#") {
			return fmt.Sprintf("next: %q matches nothing, though the page links to %s", selector, target)
		}
	}
	return ""
}

// isSuspect reports whether a page that is one item may be a wall on which a selector such as h1 has matched. It costs little.
func isSuspect(found *Yield, body []byte, redirected bool, models []*outline.Outline) bool {
	if !found.Poor || len(models) == 0 {
		return found.Poor || found.Refuses
	}
	smallest := slices.MinFunc(models, func(a, b *outline.Outline) int { return a.Bytes - b.Bytes })
	return redirected || len(body) < smallest.Bytes*3/5 || !slices.Contains(smallest.Refusals, outline.PasswordField) && bytes.Contains(body, []byte("password"))
}

// judgeSuspect takes the item from a page that is plainly a wall. Of any other only the shape counts, as an article may have any words.
func judgeSuspect(found *Yield, models []*outline.Outline) {
	o := found.Outline
	switch {
	case o.AsksForLogin(models), found.Refuses && len(models) > 0 && !o.HasFrameOf(models):
		found.Rows, found.Entries, found.Skipped = nil, 0, 0
	case found.Poor:
		o.Refusals, o.Notices = nil, nil
	default:
		found.Outline = nil
	}
}

var pageExtension = regexp.MustCompile(`(?i)^(\.(\d+|s?html?|php\d?|aspx?|jsp|cfm|cgi|do|xml))?$`)

// isTextFile reports whether a link has led to a download, such as source code, and not to a page.
func isTextFile(address, contentType string) bool {
	_, file := weburl.Split(weburl.WithoutQuery(address))
	return strings.HasPrefix(contentType, "text/") && !strings.Contains(contentType, "ml") && !pageExtension.MatchString(path.Ext(file))
}

var cutOff = &fetch.Failure{Reason: "truncated", Retry: true, Err: errors.New("the page ends before </body>, unlike the others of its kind")}
