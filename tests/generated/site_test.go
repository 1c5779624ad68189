package generated

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

type product struct {
	ID      int    `json:"id"`
	Name    string `json:"name"`
	Price   string `json:"price"`
	Stocked bool   `json:"stocked"`
	URL     string `json:"url"`
}

// place is a page of the site: the home page, a page of a category from 0, or a product's page.
type place struct{ category, page, product int }

var home = place{category: -1}

func (at place) isList() bool { return at != home && at.product == 0 }

// site serves a plan's shop as it stands on one night.
type site struct {
	plan
	mu         sync.Mutex
	categories [][]*product // newest first
	products   map[int]*product
	lastID     int

	night  night
	faulty place
	banned bool
}

func newSite(p plan) *site {
	s := &site{plan: p, categories: make([][]*product, len(p.Categories)), products: map[int]*product{}}
	for category, size := range p.Categories {
		for range size {
			s.add(category)
		}
	}
	if last := len(s.categories) - 1; p.Repeats && last > 0 {
		s.categories[last] = append(s.categories[last], s.categories[0][1])
	}
	return s
}

func (s *site) add(category int) {
	s.lastID++
	id := s.lastID
	p := &product{id, fmt.Sprint("Kettle ", id), fmt.Sprintf("%d.50", id), !s.Sifted || id/(3*s.PerPage)%2 == 0, fmt.Sprint("/p/", id)}
	if s.Equal && id%29 > 0 {
		p.Price = "9.99"
	}
	if s.Redirects {
		p.URL = fmt.Sprint("/go/", id)
	}
	s.products[id], s.categories[category] = p, slices.Insert(s.categories[category], 0, p)
}

// begin changes the shop for a night.
func (s *site) begin(n night) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for range n.Added {
		s.add(0)
		s.products[s.lastID].Stocked = true
	}
	for i := range n.Removed {
		older := s.categories[0][n.Added:] // or the night might have nothing new, which warns
		gone := older[(n.At+7*i)%len(older)]
		delete(s.products, gone.ID)
		for c := range s.categories {
			s.categories[c] = slices.DeleteFunc(s.categories[c], func(p *product) bool { return p == gone })
		}
	}
	for i := range n.Repriced {
		if s.Mode != untilKnown { // which sees no edit
			s.categories[0][(n.At+5*i)%len(s.categories[0])].Price = fmt.Sprintf("%d.25", n.At)
		}
	}
	s.night, s.banned = n, false
	if places := slices.DeleteFunc(s.places(), func(at place) bool { return !s.canHave(n, at) }); len(places) > 0 {
		// Lists are few, and as likely to be picked as products.
		if lists := slices.DeleteFunc(slices.Clone(places), func(at place) bool { return at.product > 0 }); len(lists) > 0 && n.At%2 == 0 {
			places = lists
		}
		s.faulty = places[n.At/2%len(places)]
	} else {
		s.night.Fault = ""
	}
}

func (s *site) heal() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.night.Fault = ""
}

func (s *site) pagesOf(category int) int {
	return max(1, (len(s.categories[category])+s.PerPage-1)/s.PerPage)
}

func (s *site) places() []place {
	places := []place{home}
	for category, products := range s.categories {
		for page := range s.pagesOf(category) {
			places = append(places, place{category: category, page: page})
		}
		for _, p := range products {
			if s.Detail != listOnly && p.Stocked {
				places = append(places, place{product: p.ID})
			}
		}
	}
	return places
}

// canHave leaves out the faults that no crawler could tell from a healthy site.
func (s *site) canHave(n night, at place) bool {
	isLast := at.isList() && at.page == s.pagesOf(at.category)-1
	// Nothing follows the page that would show it to be a hole.
	looksLikeEnd := func(like end) bool { return at.isList() && s.isNumbered() && s.End == like && (isLast || n.Ban) }
	switch n.Fault {
	case "":
		return false
	case missing: // a product's 404 says that it has been removed
		return !looksLikeEnd(notFound) && (at.product == 0 || !n.Ban) && (!n.Ban || !s.isNumbered())
	case blank:
		return !looksLikeEnd(blankEnd) && (s.Look != fragment || at.product > 0 || at.page > 0)
	case foreign: // a fragment has no frame that a stranger could lack
		return s.Look != fragment
	case framed:
		return s.Look == fullPage
	case cutOff: // only a page with neighbours shows how it should end
		return s.Look == api || s.Look == fullPage && !n.Ban && (at.product > 0 || at.page > 0)
	case renamedNext:
		return s.Paging == byNext && at.isList() && !isLast && !n.Ban
	case hollow, stale:
		return s.isNumbered() && at.isList() && at.page > 0 && !isLast && !n.Ban && !s.Sifted && !s.Keyless
	case renamed: // one row of a fragment is no list
		return s.Look != fragment || !at.isList() || len(s.listed(at)) > 1
	}
	return true
}

// truth returns the products that a night's run should yield.
func (s *site) truth() (products []product) {
	for _, p := range s.products {
		if p.Stocked && (s.night.Fault != missing || s.faulty.product != p.ID) {
			products = append(products, *p)
		}
	}
	return products
}

func (s *site) listed(at place) []*product {
	products := s.categories[at.category]
	return products[min(len(products), at.page*s.PerPage):min(len(products), (at.page+1)*s.PerPage)]
}

func (s *site) link(category, page int) string {
	switch {
	case page == 0:
		return fmt.Sprint("/c/", category)
	case s.Paging == byOffset:
		return fmt.Sprintf("/c/%d?offset=%d", category, page*s.PerPage)
	}
	return fmt.Sprintf("/c/%d?page=%d", category, page+1)
}

func (s *site) placeOf(r *http.Request) (at place, found bool) {
	number := func(text string) int { n, _ := strconv.Atoi(text); return n }
	if id, ok := strings.CutPrefix(r.URL.Path, "/p/"); ok {
		return place{product: number(id)}, s.products[number(id)] != nil
	}
	category, ok := strings.CutPrefix(r.URL.Path, "/c/")
	if !ok {
		return home, r.URL.Path == "/"
	}
	page := max(number(r.FormValue("page"))-1, number(r.FormValue("offset"))/s.PerPage, number(r.FormValue("after")))
	return place{category: number(category), page: page}, true
}

// reply is a page before it is sent.
type reply struct {
	status     int
	body, next string
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if id, ok := strings.CutPrefix(r.URL.Path, "/go/"); ok {
		http.Redirect(w, r, "/p/"+id, http.StatusFound)
		return
	}
	s.mu.Lock()
	at, found := s.placeOf(r)
	answer := reply{status: http.StatusNotFound}
	if found {
		answer = s.page(at)
	}
	hit := found && s.night.Fault != "" && (at == s.faulty || s.banned)
	stalls := hit && s.night.Fault == stall
	if hit {
		s.banned, answer = s.night.Ban, s.spoil(answer, at)
	}
	s.mu.Unlock()
	if stalls {
		<-r.Context().Done()
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if answer.next != "" {
		w.Header().Set("Link", "<"+answer.next+`>; rel="next"`)
	}
	w.WriteHeader(answer.status)
	fmt.Fprint(w, answer.body)
}

var contentClass = regexp.MustCompile(`class="(product|more|name|price|category)`)

func (s *site) spoil(page reply, at place) reply {
	spoilt := reply{status: http.StatusOK}
	switch s.night.Fault {
	case captcha:
		spoilt.body = `<html><body><h1>Are you a robot?</h1><form><input name="answer"></form></body></html>`
	case framed:
		spoilt.body = s.frame(`<h1>One more step</h1><div class="g-recaptcha"></div>`)
	case foreign:
		spoilt.body = `<html><body><h1>Zugriff verweigert</h1></body></html>`
		if s.Look == api {
			spoilt.body = `{"Meldung": "Zugriff verweigert"}`
		}
	case missing:
		spoilt.status = http.StatusNotFound
	case broken:
		spoilt.status = http.StatusInternalServerError
	case renamed:
		page.body = contentClass.ReplaceAllString(page.body, `class="new-$1`)
		page.body = strings.NewReplacer(`"data"`, `"items"`, `"categories"`, `"groups"`, `"name"`, `"title"`, `"price"`, `"cost"`).Replace(page.body)
		return page
	case renamedNext:
		page.body = strings.NewReplacer(`class="onward"`, `class="forward"`, `"next":`, `"next_url":`).Replace(page.body)
		return page
	case cutOff:
		page.body = page.body[:len(page.body)*3/5]
		return page
	case hollow:
		return s.list(at, nil)
	case stale:
		return s.page(place{category: at.category, page: at.page - 1})
	}
	return spoilt
}

func asJSON(members map[string]any) reply {
	body, _ := json.Marshal(members) // plain data
	return reply{status: http.StatusOK, body: string(body)}
}

func (s *site) frame(content string) string {
	if s.Look == fragment {
		return content
	}
	return `<!doctype html><html><head><title>Kettles</title></head><body><header class="top"><a class="logo" href="/">Kettles</a><span class="cart">0 items</span></header>` +
		`<main>` + content + `</main><footer><p class="legal">Protected by reCAPTCHA? Not here.</p></footer></body></html>`
}

func (s *site) page(at place) reply {
	switch {
	case at == home:
		var links []string
		for category := range s.categories {
			links = append(links, s.link(category, 0))
		}
		if s.Look == api {
			return asJSON(map[string]any{"categories": links})
		}
		return reply{status: http.StatusOK, body: s.frame(`<a class="category" href="` + strings.Join(links, `">more</a><a class="category" href="`) + `">more</a>`)}
	case at.product > 0:
		p := s.products[at.product]
		if s.Look == api {
			return asJSON(map[string]any{"name": p.Name, "price": p.Price})
		}
		return reply{status: http.StatusOK, body: s.frame(fmt.Sprintf(`<h1 class="name">%s</h1><p class="price">%s</p>`, p.Name, p.Price))}
	case at.page < s.pagesOf(at.category) && (s.End != notice || len(s.listed(at)) > 0):
		return s.list(at, s.listed(at))
	}
	switch s.End {
	case notice:
		return reply{status: http.StatusOK, body: s.frame(`<p class="note">No products found.</p>`)}
	case notFound:
		return reply{status: http.StatusNotFound}
	case lastAgain:
		return s.page(place{category: at.category, page: s.pagesOf(at.category) - 1})
	case firstPage:
		return s.page(place{category: at.category})
	case blankEnd:
		return reply{status: http.StatusOK}
	case nullList:
		return asJSON(map[string]any{"data": nil})
	}
	return s.list(at, nil)
}

func (s *site) list(at place, products []*product) reply {
	pages, next := s.pagesOf(at.category), ""
	if at.page+1 < pages {
		next = s.link(at.category, at.page+1)
	}
	if s.Look == api {
		members := map[string]any{"data": append([]*product{}, products...)}
		switch {
		case s.Paging == byNext && next != "":
			members["next"] = next
		case s.Paging == byCursor && next != "":
			members["next"] = at.page + 1
		}
		answer := asJSON(members)
		if s.Paging == linkHeader {
			answer.next = next
		}
		return answer
	}
	text := `<ul class="list">`
	for _, p := range products {
		stock := map[bool]string{true: "stocked", false: "sold"}[p.Stocked]
		text += fmt.Sprintf(`<li class="product %s" data-id="%d"><a class="more" href="%s"><b class="name">%s</b></a><i class="price">%s</i></li>`, stock, p.ID, p.URL, p.Name, p.Price)
	}
	text += `</ul><div class="pager">`
	if s.Paging == byPager {
		for page := max(0, at.page-2); page < min(pages, at.page+3); page++ {
			text += fmt.Sprintf(`<a href="%s">%d</a>`, s.link(at.category, page), page+1)
		}
	} else if next != "" && s.Paging == byNext {
		text += `<a class="onward" href="` + next + `">Next</a>`
	}
	return reply{status: http.StatusOK, body: s.frame(text + `</div>`)}
}
