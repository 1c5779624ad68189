package draft

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/outline"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
	"github.com/crawlgate/crawlgate/internal/repair"
	"github.com/crawlgate/crawlgate/internal/repair/search"
	"github.com/crawlgate/crawlgate/items"
)

// Unfinished is the Paginate of a list that goes on in a way that was not found. A run refuses it, and so cannot load the first page as the whole.
const Unfinished = "{}"

// UnfinishedAdvice says what to do about that.
const UnfinishedAdvice = "the list has other pages: start at its first and give paginate a param or a next, or remove paginate to take this page alone"

var (
	offsetName   = regexp.MustCompile(`(?i)^_?(offset|skip|start)$`)
	notPage      = regexp.MustCompile(`(?i)per|size|limit|len|count|id$`)
	pageInPath   = regexp.MustCompile(`(?i)^([^?]*)(/page[/_-]?)\d+([^?]*)`)
	endsInNumber = regexp.MustCompile(`[/_=-]\d+(?:/|\.\w+)?$`)
	longWord     = regexp.MustCompile(`\pL{2,}`)
	nextPrefix   = regexp.MustCompile(`^(?:next|end)_?([A-Za-z])`)
)

// pager works out how a list goes from page to page. It tries each guess on the site.
type pager struct {
	*Draft
	fetch Fetch
}

// rowsOf returns the values of each of a page's rows, which may be nil.
func (l pager) rowsOf(p *search.Page) (rows []string) {
	if p == nil {
		return nil
	}
	for _, row := range p.Rows(l.Rows) {
		text := ""
		for _, field := range l.Fields {
			text += field.sought.Read(field.Selector, row).String() + "\x00"
		}
		rows = append(rows, text)
	}
	return rows
}

// otherThan fetches a page, and returns it if most of its rows are not those of a known one, which may be nil.
func (l pager) otherThan(known *search.Page, address string) *search.Page {
	p, _ := l.fetch.parsed(address) // a wrong guess may get any answer
	seen, rows := l.rowsOf(known), l.rowsOf(p)
	if all := len(rows); len(slices.DeleteFunc(rows, func(row string) bool { return slices.Contains(seen, row) }))*2 <= all {
		return nil
	}
	return p
}

// rewind moves Start back from a URL that names a later page, an offset or a cursor. It returns the first page, or nil if that is not found.
func (l pager) rewind(p *search.Page) *search.Page {
	var earlier []string // the nearest first, as pages may be counted from 1 or from 0
	example, isLater := l.Start, true
	path, _, _ := p.Cursor()
	if name, number := pageParam(example, p); name != "" {
		earlier, isLater = []string{withParam(example, name, "1"), withParam(example, name, "0")}[2-min(number, 2):], number > 1
	} else if name, number := numberIn(example, offsetName.MatchString); number > 0 {
		earlier = []string{withParam(example, name, "0")}
	} else if name := cursorParam(example); name != "" && path != "" {
		earlier = []string{withParam(example, name, "")}
	} else if isLater = outline.PageNumber(weburl.WithoutQuery(example)) > 1; isLater {
		earlier = []string{pageInPath.ReplaceAllString(example, "$1${2}1$3"), pageInPath.ReplaceAllString(example, "$1/")}
	}
	for _, each := range earlier {
		// A page 0 that is only another name for the last one links to no further page.
		if other := l.otherThan(p, each); other != nil && (other.NextLink(0) != "" || p.NextLink(0) == "") {
			l.Start, p = each, other
		}
	}
	if isLater && l.Start == example {
		return nil
	}
	return p
}

// paginate returns that setting for the list of which p is a page, or "" if nothing shows that there are others.
func (l pager) paginate(ctx context.Context, p *search.Page) string {
	given := cursorParam(l.Start)
	if p = l.rewind(p); p == nil {
		return Unfinished
	}
	param := func(name string) string { return "param: " + repair.Quoted(name) }
	rows, link := p.Rows(l.Rows), p.NextLink(0)
	byOffset := func(name string) string { return fmt.Sprintf("{%s, start: 0, step: %d}", param(name), len(rows)) }
	if link != "" && l.isAnotherChapter(p, link) {
		l.Chapter = link
		return ""
	} else if link != "" {
		next := search.Field{Field: items.Field{Name: "next", Kind: items.URL}, Convert: search.Text, IsNext: true}
		if found, err := search.Value(ctx, next, []search.Example{{Scope: p.Whole(), Want: items.TextValue(link)}}); err == nil {
			return "{next: " + repair.Written(found.Selector) + "}"
		}
	}
	if path, member, cursor := p.Cursor(); path != "" {
		for _, name := range slices.Compact([]string{given, paramFor(member), "cursor", "after"}) {
			if name != "" && l.otherThan(p, withParam(l.Start, name, cursor)) != nil {
				return "{next: " + repair.Written(extract.Selector{JSON: path}) + ", " + param(name) + "}"
			}
		}
		return Unfinished
	}
	// A list that has one page today may have two tomorrow, so a parameter of its own URL needs no proof.
	if name, _ := pageParam(p.ShownURL, p); name != "" {
		return "{" + param(name) + "}"
	} else if name, _ := numberIn(p.ShownURL, offsetName.MatchString); name != "" {
		return byOffset(name)
	} else if !p.HasMore(rows) {
		return ""
	}
	name, _ := numberIn(link, func(name string) bool { return isPageName(name) && !strings.Contains(p.ShownURL, name+"=") })
	if name = cmp.Or(name, "page"); l.otherThan(p, withParam(l.Start, name, "1")) != nil {
		return "{" + param(name) + ", start: 0}"
	} else if l.otherThan(p, withParam(l.Start, name, "2")) != nil {
		return "{" + param(name) + "}"
	}
	for _, name := range []string{"offset", "skip", "start"} {
		if l.otherThan(p, withParam(l.Start, name, strconv.Itoa(len(rows)))) != nil {
			return byOffset(name)
		}
	}
	return Unfinished
}

// isAnotherChapter reports whether a next link leads, as in a manual, to a page with a name and a title of its own.
func (l pager) isAnotherChapter(p *search.Page, link string) bool {
	if outline.PageNumber(link) > 0 || endsInNumber.MatchString(link) && l.otherThan(p, link) != nil || slices.Equal(stemOf(weburl.WithoutQuery(link)), stemOf(weburl.WithoutQuery(p.ShownURL))) {
		return false
	}
	next, err := l.fetch.parsed(link)
	if err != nil {
		return false
	}
	titleOf := func(p *search.Page) string {
		return search.Field{Convert: search.Text}.Read(extract.Selector{CSS: "title"}, p.Whole()).Text()
	}
	own, other := stemOf(titleOf(p)), stemOf(titleOf(next))
	return len(own) > 0 && len(other) > 0 && !slices.Equal(own, other) && !outline.Refuses(titleOf(next))
}

// stemOf returns the words of a title or a URL, without the numbers and single letters that tell one page of a list from the next.
func stemOf(text string) []string {
	return longWord.FindAllString(text, -1)
}

// paramFor returns the parameter that a cursor's member suggests, such as pageToken for nextPageToken.
func paramFor(member string) string {
	return nextPrefix.ReplaceAllStringFunc(member, func(prefix string) string { return strings.ToLower(prefix[len(prefix)-1:]) })
}

// pageParam returns the parameter that numbers a page. If links have two, as in ?p=12&page=2, the one that they leave as it is names the list.
func pageParam(address string, p *search.Page) (name string, number int) {
	links := p.Whole().Links(extract.Selector{CSS: "a"})
	return numberIn(address, func(name string) bool {
		numbers := func(address string) (own, other int) {
			_, own = numberIn(address, func(each string) bool { return each == name })
			_, other = numberIn(address, func(each string) bool { return each != name && isPageName(each) })
			return own, other
		}
		own, other := numbers(address)
		return isPageName(name) && !slices.ContainsFunc(links, func(link string) bool {
			linked, linkedOther := numbers(link)
			return linked == own && linkedOther > other
		})
	})
}

func cursorParam(address string) string {
	name, _ := paramOf(address, func(name, _ string) bool { return search.NamesCursor(name) })
	return name
}

// isPageName is false for per_page, pageSize and page_id.
func isPageName(name string) bool {
	return outline.PageNumber("?"+name+"=1") == 1 && !notPage.MatchString(name)
}

// paramOf returns the first parameter of a URL that fits, or "".
func paramOf(address string, fits func(name, value string) bool) (name, value string) {
	_, query, _ := strings.Cut(weburl.WithoutFragment(address), "?")
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, _ = strings.Cut(pair, "="); fits(name, value) {
			return name, value
		}
	}
	return "", ""
}

// numberIn returns the first parameter of a URL that has such a name and a number, or "".
func numberIn(address string, isName func(string) bool) (name string, number int) {
	name, value := paramOf(address, func(name, value string) bool {
		number, err := strconv.ParseUint(value, 10, 31)
		return err == nil && isName(name) && (number < 1000 || name != "start") // or else it is rather a year or a time
	})
	number, _ = strconv.Atoi(value)
	return name, number
}

// withParam sets a parameter or, for "", removes it. It leaves the others as they are written.
func withParam(address, name, value string) string {
	path, query, _ := strings.Cut(weburl.WithoutFragment(address), "?")
	pairs := slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool { return pair == "" || strings.HasPrefix(pair, name+"=") })
	if value != "" {
		pairs = append(pairs, name+"="+url.QueryEscape(value))
	}
	return strings.TrimSuffix(path+"?"+strings.Join(pairs, "&"), "?")
}
