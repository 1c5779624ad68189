// Package faults_test breaks things under the built binary, and holds it to its promises.
package faults_test

import (
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	file = "shop.yaml"
	// It has keyed and unkeyed items, redirects, repeats, conflicts, rejects, pagination, an import, and each load mode but partition.
	shopPipeline = `name: shop
store: ${STORE:-}
warehouse: ${WAREHOUSE:-}
keep: 3
export: {to: "${TO:-published}"}
crawl:
  start: [{url: "${BASE}/list", page: list}]
  per_host: 8
  timeout: 1s
  retries: 5
  pages:
    list:
      item: mention
      rows: li
      fields: {label: a, edition: i}
      follow: [{css: a, page: product}]
      paginate: {param: page}
    product:
      item: product
      rows: .variant
      fields: {id: .id, price: .price, edition: i}
imports: [{item: stock, csv: "${BASE}/stock.csv"}]
items:
  mention:
    fields: {label: string, edition: int}
  product:
    key: id
    fields: {id: int, price: {type: decimal, validate: "required,gte=0"}, edition: int}
    checks: [{range: price, min: 0}]
  stock:
    key: id
    fields: {id: int, units: {type: int, validate: required}, edition: int}
    load: {mode: merge}
load:
  after:
    - create table if not exists total (edition bigint, price decimal(18, 2))
    - delete from total
    - insert into total select edition, sum(price) from product group by edition
`
	listPages, perList, variants, stockRows = 6, 10, 5, 1200
)

// shop is a site whose every value depends on its edition, so that old and new data can be told apart.
type shop struct {
	edition      atomic.Int64
	needsBrowser bool
	// While misdeed is set, it answers the first request for each of the next few URLs.
	mu      sync.Mutex
	misdeed func(w http.ResponseWriter, r *http.Request, page string)
	spoiled map[string]bool
}

func (s *shop) misbehave(misdeed func(http.ResponseWriter, *http.Request, string)) (stop func() bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.misdeed, s.spoiled = misdeed, map[string]bool{}
	return func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.misdeed = nil
		return len(s.spoiled) > 0
	}
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var page strings.Builder
	edition := int(s.edition.Load())
	product := "/product/"
	if s.needsBrowser {
		product = "/shell/"
	}
	kind, rest, _ := strings.Cut(r.URL.Path[1:], "/")
	switch n, _ := strconv.Atoi(rest + r.FormValue("page")); kind {
	case "go":
		http.Redirect(w, r, product+rest, http.StatusFound)
		return
	case "list":
		page.WriteString("<html><ul>")
		for id := (n - 1) * perList; n <= listPages && id < n*perList; id++ {
			// Products are reached directly, by a redirect, by both, and under two URLs.
			for _, link := range [][]string{{product + "%d"}, {"/go/%d"}, {"/go/%d", product + "%d"}, {product + "%d", product + "%d?again"}}[id%4] {
				fmt.Fprintf(&page, `<li><a href="`+link+`">same %d</a><i>%d</i>`, id, id%3, edition)
			}
		}
	case "product":
		page.WriteString("<html>")
		for id := n * variants; id < (n+1)*variants; id++ {
			price := amount(id, edition)
			if r.URL.RawQuery == "again" && id%variants == 1 { // the two URLs conflict
				price = "1"
			}
			fmt.Fprintf(&page, `<p class=variant><b class=id>%d</b><b class=price>%s</b><i>%d</i><img src=/photo/%d>`, id, price, edition, n)
		}
	case "shell":
		fmt.Fprintf(&page, `<html><body>Loading…<script>fetch("/product/%d"+location.search).then(r => r.text()).then(t => document.body.innerHTML = t)</script>`, n)
	case "photo":
		fmt.Fprintf(&page, "\x00%d of edition %d%s", n, edition, strings.Repeat(".", 8<<10))
	case "stock.csv":
		page.WriteString("id,units,edition\n")
		for row := range stockRows {
			id := row % (stockRows - 20)
			fmt.Fprintf(&page, "%d,%s,%d\n", id, amount(id, edition), edition)
		}
	default:
		http.NotFound(w, r)
		return
	}
	s.mu.Lock()
	misdeed := s.misdeed
	if misdeed != nil && len(s.spoiled) < 4 && !s.spoiled[r.RequestURI] {
		s.spoiled[r.RequestURI] = true
	} else {
		misdeed = nil
	}
	s.mu.Unlock()
	if misdeed != nil {
		misdeed(w, r, page.String())
		return
	}
	time.Sleep(2 * time.Millisecond) // so that a crawl has a middle
	fmt.Fprint(w, page.String())
}

func amount(id, edition int) string {
	if id%50 == 7 {
		return "n/a"
	}
	return strconv.Itoa(id*3 + edition)
}

// sendHalf promises a whole page, and sends half of it.
func sendHalf(w http.ResponseWriter, _ *http.Request, page string) {
	w.Header().Set("Content-Length", strconv.Itoa(len(page)))
	fmt.Fprint(w, page[:len(page)/2])
	_ = http.NewResponseController(w).Flush() // the client may have gone
}

func stall(w http.ResponseWriter, r *http.Request, page string) {
	sendHalf(w, r, page)
	select {
	case <-r.Context().Done():
	case <-time.After(2 * time.Second): // an import is given longer than a page
	}
}

func reset(w http.ResponseWriter, r *http.Request, page string) {
	sendHalf(w, r, page)
	conn, _, _ := http.NewResponseController(w).Hijack()
	if tcp, ok := conn.(*net.TCPConn); ok {
		_, _ = tcp.SetLinger(0), tcp.Close() // the client may have gone
	}
}
