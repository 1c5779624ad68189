package crawler_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/crawlgate/crawlgate/crawler"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/items"
)

func TestRepeatsConflictsAndDrops(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("é", 300)
	s := newSite(t, routes{
		"/?page=1": asJSON(`{"data":[{"id":"a","n":0,"sold":false},{"id":"a","n":0,"sold":false},{"id":"b","n":"1,5"},{"n":2},{"id":"` + long + `1"}]}`),
		"/?page=2": asJSON(`{"data":[{"id":"a","n":7,"sold":false},{"id":"` + long + `2"}]}`), "/": asJSON(`{"data":[]}`),
	})
	spider := api(s.URL, &crawler.Paginate{Param: "page"})
	spider.Items = []*items.Type{itemType("*id:string n:int sold:bool")}
	result := crawl(t, spider).rows("a|0|false", long+"1||", long+"2||").stats(
		"item_duplicate_count=2", "item_conflict_count/thing=1", "item_dropped_count/thing=2", "item_dropped_reason_count/thing/n/type=1",
		"item_dropped_reason_count/thing/id/required=1", "field_missing_count/thing/n=2", "field_missing_count/thing/sold=2")
	rejects, _ := json.Marshal(result.Rejects)
	contains(t, string(rejects), `"values":{"id":"b","n":"1,5","sold":null},"errors":[{"field":"n","rule":"type","value":"1,5"`)
	contains(t, string(rejects), `{"field":"n","rule":"conflict","value":"7"`)
}

func TestArraysInSingleFields(t *testing.T) {
	t.Parallel()
	spider := api(newSite(t, routes{"/": asJSON(`{"data":[{"id":["1"],"name":[],"raw":[1]},{"id":2,"name":["a","b"]}]}`)}).URL, nil)
	spider.Items = []*items.Type{itemType("id:int name:string raw:json")}
	contains(t, crawl(t, spider).rows("1||[1]").Rejects[0].Errors[0].Message, "is a list")
}

func TestContracts(t *testing.T) {
	t.Parallel()
	s := newSite(t, routes{"/": asJSON(`{"data":[{"id":1,"owner":{"name":"a"}},{"id":2,"New field":[1]}]}`)})
	under := func(contract items.Contract) outcome {
		spider := api(s.URL, nil)
		spider.Items = []*items.Type{itemType("*id:int name:string")}
		spider.Items[0].Contract = contract
		list := spider.Pages["list"]
		list.Fields = map[string]crawler.Selector{"name": {JSON: "$.owner.name"}}
		spider.Pages["list"] = list
		return crawl(t, spider)
	}
	under("").rows("1|a", "2|").stats("contract/discarded/thing/New_field=1", "contract/discarded/thing/owner=0")
	under(items.DiscardRow).rows("1|a").stats("item_dropped_reason_count/thing/New_field/contract=1")
	contains(t, under(items.Freeze).rows().stats("finish_reason=bad_input").Failure, `undeclared field "New field"`)
	evolved := journal.Summary{Stats: under(items.Evolve).rows("1|a", "2|").Stats}.Evolved(itemType("id:int"))
	equal(t, "columns", evolved.FieldNames(), []string{"id", "New_field"})
}

func TestCarry(t *testing.T) {
	t.Parallel()
	s := newSite(t, routes{
		"/shop/": answer(200, `<li><b>1</b><img src="1.png"><a href="/a">a</a><li><b>2</b><a href="/a">a</a><li><b>3</b>
			<li><b>4</b><a href="http://127.0.0.1:1/">a</a><li><b>5</b><a href="/blank">a</a><li><b>6</b><a href="/gone">a</a>
			<li><b>7</b><a href="/bare">a</a>`), "/a": page("A"), "/blank": answer(200, ""), "/bare": answer(200, "<p>untitled"),
	})
	crawl(t, crawler.Spider{
		Start: []crawler.Start{{URL: s.URL + "/shop/", Page: "list"}}, Items: []*items.Type{itemType("*id:int image:url title:string")},
		Pages: map[string]crawler.Page{
			"list": {
				Item: "thing", Rows: new(crawler.CSS("li")), Fields: map[string]crawler.Selector{"id": crawler.CSS("b"), "image": crawler.CSS("img::attr(src)")},
				Follow: []crawler.Follow{{Selector: crawler.CSS("a"), Page: "detail", Carry: []string{"id", "image"}}},
			},
			"detail": {Item: "thing", Fields: map[string]crawler.Selector{"title": crawler.CSS("h1")}},
		},
	}).rows("1|"+s.URL+"/shop/1.png|A", "2||A", "3||", "4||", "7||").stats("item_duplicate_count=0", "page_empty_count=2", "item_dropped_reason_count/thing/image/page=2")
}

func TestACarriedEmptyListIsNotNull(t *testing.T) {
	t.Parallel()
	s := newSite(t, routes{"/": asJSON(`{"data":[{"id":1,"tags":[],"url":"/a"},{"id":2,"url":"/a"},{"id":3,"tags":["x"],"url":"/a"}]}`), "/a": page("A")})
	thing := itemType("*id:int tags:string title:string")
	thing.Fields[1].List = true
	crawl(t, crawler.Spider{
		Start: []crawler.Start{{URL: s.URL + "/", Page: "list"}}, Items: []*items.Type{thing},
		Pages: map[string]crawler.Page{
			"list": {
				Item: "thing", Rows: &crawler.Selector{JSON: "$.data[*]"},
				Follow: []crawler.Follow{{Selector: crawler.Selector{JSON: "$.url"}, Page: "detail", Carry: []string{"id", "tags"}}},
			},
			"detail": {Item: "thing", Fields: map[string]crawler.Selector{"title": crawler.CSS("h1")}},
		},
	}).rows("1|[]|A", "2||A", `3|["x"]|A`)
}

func TestPageOnWhichNothingMatchesIsEmpty(t *testing.T) {
	t.Parallel()
	s := newSite(t, routes{"/1": page("A"), "/2": answer(200, "prove that you are human")})
	crawl(t, crawler.Spider{
		Start: []crawler.Start{{URL: s.URL + "/{1..2}"}}, Items: []*items.Type{itemType("*id:int title:string")},
		Pages: map[string]crawler.Page{"page": {Item: "thing", Fields: map[string]crawler.Selector{"id": {From: "url", Regex: `\d+$`}, "title": crawler.CSS("h1")}}},
	}).rows("1|A").stats("page_empty_count/page=1")
}

func TestCallbacks(t *testing.T) {
	t.Parallel()
	type thing struct {
		Title string `item:",key"`
		From  string `validate:"required"`
	}
	signed := func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Signature") == "of "+r.URL.Path {
			ownPath(w, r)
		}
	}
	s := newSite(t, routes{"*": signed})
	result := crawl(t, crawler.Spider{
		Start: []crawler.Start{{URL: s.URL + "/start"}}, Items: []*items.Type{items.Of[thing]("thing")},
		Prepare: func(r *http.Request) error { r.Header.Set("Signature", "of "+r.URL.Path); return nil },
		Pages: map[string]crawler.Page{"page": {Parse: func(r *crawler.Response) error {
			switch title := r.HTML().Find("h1").Text(); title {
			case "/start":
				for _, next := range []string{"good", "text", "error", "panic", "wrong"} {
					r.Follow(crawler.Link{URL: next, Page: "page", Carry: map[string]string{"from": title}})
				}
				r.Emit(thing{Title: title})
			case "/good":
				r.Emit(&thing{title, r.Carried("from")})
			case "/text":
				r.EmitText("thing", map[string]string{"title": title, "from": "text"})
			case "/error":
				return errors.New("no luck")
			case "/wrong":
				r.Emit(42)
			default:
				panic("oh")
			}
			return nil
		}}},
	})
	result.rows("/good|/start", "/text|text").stats("page_lost_reason_count/callback=3", "item_dropped_reason_count/thing/from/required=1")
}

func TestALinkedTextFileIsNoUnreadablePage(t *testing.T) {
	t.Parallel()
	text := answer(200, "Too many requests", "Content-Type", "text/plain")
	s := newSite(t, routes{"/": page("home", "/example.py", "/next"), "*": text})
	crawl(t, headings(s.URL)).rows("home").stats("page_unreadable_count/page=1")
}
