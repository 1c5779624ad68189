package repair_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/crawlgate/crawlgate/crawler"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/page"
	"github.com/crawlgate/crawlgate/internal/crawl/rows"
	"github.com/crawlgate/crawlgate/internal/repair"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
	"github.com/crawlgate/crawlgate/items"
)

const origin, booksPerList = "https://shop.example", 12

type book struct {
	ID, Cents, WasCents, Stock   int
	Title, Author, SKU, Subtitle string
	Published                    time.Time
	Tags                         []string
	Others                       []*book
	Before                       *book // as it was last night
}

func money(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }

func (b book) Price() string { return money(b.Cents) }
func (b book) Was() string   { return money(b.WasCents) }
func (b book) Comma() string { return strings.Replace(b.Price(), ".", ",", 1) }
func (b book) OnSale() bool  { return b.Cents != b.WasCents }
func (b book) Day() string   { return b.Published.Format("2 January 2006") }
func (b book) ISO() string   { return b.Published.Format(time.DateOnly) }
func (b book) Slug() string  { return strings.ToLower(strings.ReplaceAll(b.Title, " ", "-")) }
func (b book) Pounds() int   { return b.Cents / 100 }
func (b book) Pence() int    { return b.Cents % 100 }
func (b book) Scarce() bool  { return b.Stock%3 == 0 }
func (b book) City() string  { return []string{"Leeds", "York", "Bath"}[b.Stock%3] }
func (b book) Odd() bool     { return b.ID%2 == 1 }

// twoNights returns a shop's books before and after a night in which a tenth of each field's values changed, and a few books came and went.
func twoNights(seed uint64) (before, after []*book) {
	random := rand.New(rand.NewPCG(seed, 1))
	pick := func(words string) string {
		choices := strings.Fields(words)
		return choices[random.IntN(len(choices))]
	}
	newBook := func(id int) *book {
		b := &book{
			ID: id, Cents: 399 + 50*random.IntN(90), Stock: random.IntN(30), SKU: fmt.Sprint("SK-", 10000+id*17),
			Title:     pick("Silent Last Hidden Northern Paper Broken Golden Distant Quiet Iron") + " " + pick("Harbour Orchard Atlas Winter Signal Library Café Crossing") + " " + pick("Tales Letters Days Songs Maps Years"),
			Author:    pick("Ada Bo Cleo Dev Edith") + " " + pick("Marsh Okafor Lindqvist Tanaka"),
			Published: time.Date(1990, 1, 1+random.IntN(12000), 0, 0, 0, 0, time.UTC),
			Tags:      []string{pick("fiction history travel science poetry"), pick("paperback hardback"), pick("gift classic signed")}[:1+random.IntN(3)],
		}
		if b.WasCents, b.Before = b.Cents, b; random.IntN(3) == 0 {
			b.Subtitle = "A story of " + pick("salt rain exile bees") + " and " + pick("ash glass luck")
		}
		return b
	}
	for id := 101; id <= 160; id++ {
		before = append(before, newBook(id))
	}
	after = []*book{newBook(161), newBook(162)}
	for i, old := range before {
		b, other := *old, newBook(0)
		switch i % 10 {
		case 1:
			b.Cents -= 120
		case 3:
			b.Title = other.Title
		case 5:
			b.Stock, b.Tags = b.Stock+1, other.Tags
		case 7:
			b.Author, b.Published = other.Author, other.Published
		}
		if i != 20 {
			after = append(after, &b)
		}
	}
	for _, books := range [][]*book{before, after} {
		for i, b := range books {
			b.Others = []*book{books[(i+7)%len(books)], books[(i+31)%len(books)]}
		}
	}
	return before, after
}

const design = `
{{define "top"}}<!DOCTYPE html><html lang="en"><head><title>{{.}} | Fine Books</title></head><body><header><a href="/">Fine Books</a><a href="/help">Help</a></header>{{end}}
{{define "end"}}<footer>Prices in GBP. Open 7 days. <a href="/terms">Terms</a></footer></body></html>{{end}}
{{define "list"}}{{template "top" "Books"}}<main><h1>All books</h1><ul class="books">{{range .Books}}<li class="book"><a class="link" href="/books/{{.ID}}">{{.Title}}</a>
<span class="code">{{.SKU}}</span><span class="cost">£{{.Price}}</span><span class="by">{{.Author}}</span></li>{{end}}</ul>
<div class="pager">{{if .Prev}}<a href="/?page={{.Prev}}">Previous</a>{{end}}{{if .Next}}<a class="next" href="/?page={{.Next}}">Next</a>{{end}}</div></main>{{template "end"}}{{end}}
{{define "book"}}{{template "top" .Title}}<main><article class="product"><h1 class="title">{{.Title}}</h1>{{with .Subtitle}}<p class="subtitle">{{.}}</p>{{end}}
<p class="author">{{.Author}}</p><p class="price">£{{.Price}}</p><p class="stock">In stock ({{.Stock}} available)</p><p class="sku">{{.SKU}}</p>
<p class="date">{{.Day}}</p><img class="cover" src="/img/{{.ID}}.jpg"><ul class="tags">{{range .Tags}}<li>{{.}}</li>{{end}}</ul><p class="city">{{.City}}</p><p class="scarce">{{.Scarce}}</p></article></main>{{template "end"}}{{end}}
{{define "api"}}{"next": {{if .Next}}"/api?page={{.Next}}"{{else}}null{{end}}, "next_cursor": {{with .Next}}"bW9yZQ-{{.}}"{{else}}null{{end}}, "data": [{{range $i, $b := .Books}}{{if $i}},{{end}}
{"sku": "{{.SKU}}", "title": "{{.Title}}", "price": {{.Price}}, "writer": {"name": "{{.Author}}"}}{{end}}]}{{end}}
{{define "feed"}}<?xml version="1.0"?><rss><channel>{{range .All}}<item><guid>{{.SKU}}</guid><title>{{.Title}}</title><price>{{.Price}}</price><author>{{.Author}}</author></item>{{end}}</channel></rss>{{end}}`

// shop serves books in a design, which is the first one with pairs of old and new text.
type shop struct {
	books []*book
	pages *template.Template
}

func newShop(t *testing.T, books []*book, changes ...string) shop {
	t.Helper()
	text := design
	for i := 0; i < len(changes); i += 2 {
		if !strings.Contains(text, changes[i]) {
			t.Fatalf("the design has no %s", changes[i])
		}
		text = strings.ReplaceAll(text, changes[i], changes[i+1])
	}
	return shop{books, template.Must(template.New("").Parse(text))}
}

func (s shop) get(request journal.Request) page.Snapshot {
	snapshot := page.Snapshot{URL: request.URL, Page: request.Page, Carry: request.Carry, Status: http.StatusOK, Header: http.Header{"Content-Type": {"text/html; charset=utf-8"}}}
	path := strings.TrimPrefix(request.URL, origin)
	number, _ := strconv.Atoi(path[strings.LastIndexAny(path, "=/-")+1:])
	var body strings.Builder
	if at := slices.IndexFunc(s.books, func(b *book) bool { return b.ID == number }); at >= 0 {
		_ = s.pages.ExecuteTemplate(&body, "book", s.books[at])
	} else {
		number = max(number, 1)
		list := map[string]any{"All": s.books, "Books": s.books[min(len(s.books), (number-1)*booksPerList):min(len(s.books), number*booksPerList)], "Prev": number - 1, "Page": number}
		if number*booksPerList < len(s.books) {
			list["Next"] = number + 1
		}
		name, _, _ := strings.Cut(path[1:], "?")
		_ = s.pages.ExecuteTemplate(&body, cmp.Or(map[string]string{"api": "api", "feed": "feed"}[name], "list"), list)
	}
	snapshot.Body = []byte(body.String())
	return snapshot
}

// night is a crawl by the real reader, without a network or a store.
type night struct {
	reader *page.Reader
	pages  []repair.Kept
	items  []rows.Pending
}

func (s shop) crawl(t *testing.T, spider crawler.Spider) (n night) {
	t.Helper()
	compiled, err := crawler.New(spider)
	testenv.Must(t, err)
	n.reader = compiled.Reader
	queue, seen := []journal.Request{n.reader.Identify(journal.Request{URL: spider.Start[0].URL, Page: spider.Start[0].Page, Via: journal.ViaStart})}, map[journal.ID]bool{}
	for models := new(page.Models); len(queue) > 0 && len(seen) < 500; queue = queue[1:] {
		request := queue[0]
		if seen[request.ID] {
			continue
		}
		snapshot, result := s.get(request), page.NewResult(request)
		seen[request.ID], n.pages = true, append(n.pages, repair.Kept{Request: request, URL: request.URL, Status: snapshot.Status, Read: func() (page.Snapshot, error) { return snapshot, nil }})
		if found, err := n.reader.Read(request, request.URL, snapshot, models); err == nil {
			testenv.Must(t, n.reader.CountVisit(t.Context(), page.Visit{Request: request, Last: fetch.Request{URL: request.URL}, Found: found}, models, nil, result))
			queue, n.items = slices.AppendSeq(queue, result.Links.All), append(n.items, result.Items...)
		}
	}
	return n
}

func (n night) kept(visit func(repair.Kept)) error {
	for _, kept := range n.pages {
		visit(kept)
	}
	return nil
}

func (n night) table() (table []string) {
	for _, item := range n.items {
		table = append(table, fmt.Sprint(item.Row))
	}
	slices.Sort(table)
	return slices.Compact(table)
}

func propose(t *testing.T, spider crawler.Spider, loaded night, tonight shop, suspects ...repair.ItemField) repair.Outcome {
	t.Helper()
	broken := tonight.crawl(t, spider)
	outcome, err := repair.Propose(t.Context(), repair.Input{
		Pages: spider.Pages, Reader: broken.reader, Kept: broken.kept, Suspects: suspects,
		Fetch: func(requests []journal.Request) (pages []page.Snapshot) {
			for _, request := range requests {
				pages = append(pages, tonight.get(request))
			}
			return pages
		},
		Loaded: repair.Loaded{
			Kept: loaded.kept,
			Requests: func(visit func(journal.Request) error) error {
				return loaded.kept(func(kept repair.Kept) { testenv.Must(t, visit(kept.Request)) })
			},
			Items: func(wanted func(journal.ID) bool, visit func(*items.Type, journal.Item)) error {
				for _, item := range loaded.items {
					if wanted(item.Page) {
						visit(item.Type.Type, item.Item)
					}
				}
				return nil
			},
		},
	})
	testenv.Must(t, err)
	return outcome
}

type selectors = map[string]crawler.Selector

var css = crawler.CSS

func spiderOf(start, key string, pages map[string]crawler.Page) crawler.Spider {
	books, names := &items.Type{Name: "books", Key: strings.Fields(key)}, map[string]bool{"sku": true, "title": true, "price": true}
	for _, p := range pages {
		for name := range p.Fields {
			names[name] = !strings.HasPrefix(name, "raw")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		kind := map[string]items.Kind{"id": items.Int, "stock": items.Int, "price": items.Decimal, "published": items.Date, "image": items.URL, "scarce": items.Bool}[name]
		if names[name] {
			books.Fields = append(books.Fields, items.Field{Name: name, Kind: cmp.Or(kind, items.String), List: name == "tags"})
		}
	}
	return crawler.Spider{Start: []crawler.Start{{URL: origin + start, Page: "list"}}, Pages: pages, Items: []*items.Type{books}}
}

var (
	pager      = &crawler.Paginate{Next: new(css("a.next"))}
	listFields = selectors{"sku": css(".code"), "title": css(".link"), "price": css(".cost"), "author": css(".by")}
	spiders    = map[string]crawler.Spider{
		"detail": spiderOf("/", "id", map[string]crawler.Page{
			"list": {Follow: []crawler.Follow{{Selector: css("a.link"), Page: "book"}}, Paginate: pager},
			"book": {Item: "books", Rows: new(css("article.product")), Fields: selectors{
				"id": {From: "url", Regex: `/books/(\d+)`}, "title": css(".title"), "subtitle": css(".subtitle"), "author": css(".author"), "price": css(".price"),
				"stock": {CSS: ".stock", Regex: `\d+`}, "sku": css(".sku"), "published": css(".date"), "image": {CSS: ".cover", Attr: "src"}, "tags": css(".tags li"),
			}},
		}),
		"whole": spiderOf("/", "sku", map[string]crawler.Page{
			"list": {Follow: []crawler.Follow{{Selector: css("a.link"), Page: "book"}}, Paginate: pager},
			"book": {Item: "books", Fields: selectors{
				"title": css("h1"), "price": css(".price"), "sku": css(".sku"), "rawStock": css(".stock"), "stock": {From: "rawStock", Regex: `\d+`}, "tags": css(".tags li"),
			}},
		}),
		"facts": spiderOf("/", "sku", map[string]crawler.Page{
			"list": {Follow: []crawler.Follow{{Selector: css("a.link"), Page: "book"}}, Paginate: pager},
			"book": {Item: "books", Fields: selectors{"sku": css(".sku"), "city": css(".city"), "scarce": css(".scarce")}},
		}),
		"everything": spiderOf("/", "", map[string]crawler.Page{"list": {Item: "books", Fields: selectors{"title": css("h1")}, Follow: []crawler.Follow{{Selector: css("a")}}}}),
		"list":       spiderOf("/", "sku", map[string]crawler.Page{"list": {Item: "books", Rows: new(css("li.book")), Fields: listFields, Paginate: pager}}),
		"keyless":    spiderOf("/", "", map[string]crawler.Page{"list": {Item: "books", Rows: new(css("li.book")), Fields: listFields, Paginate: pager}}),
		"carry": spiderOf("/", "sku", map[string]crawler.Page{
			"list": {
				Rows: new(css("li.book")), Fields: selectors{"price": css(".cost"), "author": css(".by")}, Paginate: pager,
				Follow: []crawler.Follow{{Selector: css("a.link"), Page: "book", Carry: []string{"price", "author"}}},
			},
			"book": {Item: "books", Fields: selectors{"title": css("h1"), "sku": css(".sku")}},
		}),
		"api": spiderOf("/api", "sku", map[string]crawler.Page{"list": {
			Item: "books", Rows: &crawler.Selector{JSON: "$.data[*]"}, Fields: selectors{"author": {JSON: "$.writer.name"}}, Paginate: &crawler.Paginate{Next: &crawler.Selector{JSON: "$.next"}},
		}}),
		"cursor": spiderOf("/api", "sku", map[string]crawler.Page{"list": {
			Item: "books", Rows: &crawler.Selector{JSON: "$.data[*]"}, Paginate: &crawler.Paginate{Next: &crawler.Selector{JSON: "$.next_cursor"}, Param: "after"},
		}}),
		"feed": spiderOf("/feed", "sku", map[string]crawler.Page{"list": {
			Item: "books", Rows: new(css("item")), Fields: selectors{"sku": css("guid"), "title": css("title"), "price": css("price"), "author": css("author")},
		}}),
	}
)
