package extract_test

import (
	"net/http"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/items"
)

type selectors = map[string]selector

// show returns a selector's matches with | between them, each default in brackets and each refusal after a !.
func show(t *testing.T, body string, s selector, use extract.Use) string {
	t.Helper()
	query, page := compile(t, s, use), &extract.Document{Header: http.Header{"Content-Type": {"text/html; charset=utf-8"}}}
	if err := page.Parse([]byte(body), query.Needs(), ""); err != nil {
		t.Fatal(err)
	}
	found, _ := query.Find(page.Root(), nil)
	if page.Err() != nil {
		return "lost: " + page.Err().Error()
	}
	var texts []string
	for _, match := range found {
		switch {
		case match.Refusal != "":
			match.Text = "!" + match.Refusal
		case match.Default:
			match.Text = "(" + match.Text + ")"
		}
		texts = append(texts, match.Text)
	}
	return strings.Join(texts, "|")
}

type sourceCase struct {
	body string
	selector
	use  extract.Use
	want string // it may end in … for any rest
}

func check(t *testing.T, cases []sourceCase) {
	t.Helper()
	for _, c := range cases {
		got := show(t, c.body, c.selector, c.use)
		if start, isStart := strings.CutSuffix(c.want, "…"); got != c.want && (!isStart || !strings.HasPrefix(got, start)) {
			t.Errorf("%s on %.300s\n got %s\nwant %s", c.Source(), c.body, got, c.want)
		}
	}
}

// each makes a list with a field x for each row.
func each(rows, x selector) selector { return selector{Rows: &rows, Fields: selectors{"x": x}} }

func xs(values ...string) string { return `[{"x":"` + strings.Join(values, `"},{"x":"`) + `"}]` }

var ownText = selector{CSS: "::text"}

func TestFirst(t *testing.T) {
	first := func(all ...selector) selector { return selector{First: all} }
	const page = `<b> </b><i>5 left</i><i>6</i><u><del>12</del> <ins>10</ins></u><img src="data:," data-src="/a.png"><script type="application/ld+json">{"@type":"Product",</script>`
	check(t, []sourceCase{
		{page, first(selector{CSS: "s"}, selector{CSS: "b"}, selector{CSS: "i"}), extract.One, "5 left"},
		{page, first(selector{CSS: "b"}, selector{CSS: "i"}), extract.List, "5 left|6"},
		{page, first(selector{CSS: "s"}, selector{Value: "0"}), extract.One, "(0)"},
		{page, first(selector{CSS: "s", Default: new("0")}, selector{CSS: "i"}), extract.One, "5 left"},
		{page, selector{First: []selector{{CSS: "u"}, {CSS: "i"}}, Regex: `(\d) left`}, extract.One, "5"},
		{page, selector{First: []selector{{CSS: "s"}}, Default: new("no")}, extract.One, "(no)"},
		{page, first(selector{CSS: "u"}, selector{CSS: "i"}), extract.Number, "!joins the digits…"},
		{page, first(selector{CSS: "img::attr(src)"}, selector{CSS: "img::attr(data-src)"}), extract.URL, "/a.png"},
		{page, first(selector{Schema: "Product", JSON: "$.name"}, selector{CSS: "i"}), extract.One, "5 left"},
		{page, first(selector{Schema: "Product", JSON: "$.name"}, selector{CSS: "s"}), extract.One, "lost: …"},
		{page, each(first(selector{CSS: "li"}, selector{CSS: "i"}), ownText), extract.Whole, xs("5 left", "6")},
	})
	if _, matched := compile(t, first(selector{CSS: "h1"}, selector{From: "url"}), extract.One).Find(parse(t, "text/html", page).Root(), nil); matched {
		t.Error("the URL passed for a match on the page")
	}
}

func TestLabel(t *testing.T) {
	for body, want := range map[string]string{
		`<table><tr><th>Title<td>A<tr><th> isbn: <td>1</table>`: "1", `<table><tr><td><b>ISBN</b> <i class=icon></i><td>:<td>1</table>`: "1", `<dl><dt>ISBN<dd>1<dd>2<dt>B<dd>3</dl>`: "1|2",
		`<dl><div><dt><span>ISBN</span><dd>1</div></dl>`: "1", `<p><b>ISBN:</b> 1 <a>x</a><br>more`: "1 x", `<p><b>ISBN</b>: 1 | <b>Pages</b>: 2`: "1", `<li>ISBN: 1<li>Pages: 2`: "1",
		`<p>Pages: 2<br>ISBN&nbsp;: <i>1</i><br>Year: 3`: "1", `<p><b>ISBN</b><br>1<br>2`: "1", `<div><span class=a>ISBN</span><span class=b>1</span></div>`: "1",
		`<div><div>ISBN</div><div>1</div></div>`: "1", `<h3>ISBN</h3><p>1<p>2`: "1", `<p><b>IS</b>BN:</p><p>1`: "1", `<li><b>ISBN &rlm; : &lrm;</b> <span>1</span>`: "1", `<p><b>ISBN：</b>1`: "1",
		`<p><span>ISBN</span> <span>of the month</span><table><tr><th>ISBN<td>1</table>`: "1",
		`<aside><h4>ISBN</h4><p>any</aside><table><tr><th>ISBN<td>1</table>`:             "1", `<h4>ISBN</h4><p>any<dl><dt>ISBN<dd>1</dl>`: "1", `<aside><b>ISBN:</b> 1</aside>`: "1",
		`<p>Pages: 2 | ISBN: 1 | Year: 3`: "1", `<p>Pages: 2 · ISBN: <i>1</i> · Year: 3`: "1", `<p><b>ISBN:</b> 1 | Year: 3`: "1", `<p>ISBN: 1 | 2`: "1 | 2",
		// A value that is missing is not taken from next door.
		`<table><tr><th>ISBN<td><tr><th>Pages<td>2</table>`: "", `<table><tr><th>ISBN<th>Pages<tr><td>1<td>2</table>`: "", `<dl><dt>ISBN<dt>Pages<dd>2</dl>`: "",
		`<ul><li><b>ISBN:</b><li>2</ul>`: "", `<p><b>ISBN:</b> <br><b>Pages:</b> 2`: "", `<p>ISBN:<br>Pages: 2`: "", `<p><b>ISBN:</b></p><p><b>Pages:</b> 2`: "",
		`<p><b>ISBN-13:</b> 1`: "", `<p><b>Old ISBN:</b> 1`: "", `<nav><a>ISBN</a><a>Title</a></nav>`: "", `<script>ISBN: 1</script>`: "", `<select><option>ISBN<option>Title</select>`: "",
	} {
		check(t, []sourceCase{{body, selector{Label: "ISBN"}, extract.List, want}})
	}
	const page = `<p><b>Site:</b> see <a href=/a>here</a><table><tr><th>Price <small>(net)</small><td><b>19</b><b>99</b></table>`
	check(t, []sourceCase{
		{page, selector{Label: "Site"}, extract.URL, "/a"}, {page, selector{Label: "Site"}, extract.Links, "/a"}, {page, selector{Label: "Site", Attr: "href"}, extract.One, "/a"},
		{page, selector{Label: "Site", CSS: "a"}, extract.One, "here"}, {page, selector{Label: "Price (net)"}, extract.Number, "!joins the digits…"},
		{`<li><b>A:</b> 1<li><b>B:</b> 2<li><b>A:</b> 3`, each(selector{CSS: "li"}, selector{Label: "A"}), extract.Whole, xs("1", "3")},
	})
}

func TestColumn(t *testing.T) {
	const spans = `<table><thead><tr><th rowspan=2>Name<th colspan=2>Price<tr><th>Net ▲<th>Gross<tbody><tr><th rowspan=2>a<td>1<td>2<tr><td colspan=2>3` +
		`<tr><td>b<td rowspan=0>4<td>5 <table><tr><td>x<td>y</table><tr><td>c<td>6<tbody><tr><td>d</table>`
	const plain = `<table><tr><td colspan=2>Title<tr><td>Name<td>Net<tr><td><a href=/a>a</a><td>1<tr><td>Name<td>Net<tr><td>b<td>2</table><table><tr><th>Net<th>Name<tr><td>3<td>c</table>`
	const years = `<table><tr><th rowspan=2>Name<sup>[1]</sup><th>2025<th colspan=2>2026<tr><th>Q1<th>Q1<th>Q2<tr><td>a<td>2<td>3<td>4<tr><td colspan=4>Ad` +
		`<tr><td>b<td>5<td>6<td>7<tr><td colspan=4><table><tr><td>1<td>Next</table></table>`
	rows := func(name string) selector { return each(selector{CSS: "tr"}, selector{Column: name}) }
	check(t, []sourceCase{
		{spans, rows("Name"), extract.Whole, xs("a", "a", "b", "c", "d")}, {spans, rows("net"), extract.Whole, xs("1", "3", "4", "4")},
		{spans, rows("Gross"), extract.Whole, `[{"x":"2"},{"x":"3"},{"x":"5 x y"},{"x":"6"}]`}, {spans, selector{Column: "Price"}, extract.List, "1|2|3|4|5 x y|4|6"},
		{years, rows("2026 Q1"), extract.Whole, xs("3", "6")}, {years, rows("Name"), extract.Whole, xs("a", "b")},
		{plain, rows("Net"), extract.Whole, xs("1", "2", "3")}, {plain, selector{Column: "Name"}, extract.Links, "/a"}, {plain, rows("Tax"), extract.Whole, "([])"},
		{plain, each(selector{Column: "Name"}, selector{Column: "Net"}), extract.Whole, xs("1", "2", "3")},
		{`<table><tr><th colspan=99999999 rowspan=99999999>A<th>B<tr><td>1</table>`, selector{Column: "B"}, extract.List, ""},
	})
}

func TestSchema(t *testing.T) {
	ld := func(texts ...string) string {
		return `<script type="application/ld+json">` + strings.Join(texts, `</script><script type="application/ld+json">`) + `</script>`
	}
	product := func(path string) selector { return selector{Schema: "Product", JSON: path} }
	graph := ld(`{"@graph": [{"@type": "Brand", "@id": "#b", "name": "Acme"}, {"@type": ["Thing", "https://schema.org/Product"], "name": "Tom&#039;s &quot;A&quot; &amp; B",
		"url": "/?a=1&copy=2&notify;", "brand": {"@id": "#b"}, "sku": {"@value": "s"}, "image": ["a", "b"], "offers": [{"price": "5.50"}, {"price": 6}]}]}`)
	related := ld(`{"@type": "ItemList", "itemListElement": [{"@type": "Product", "name": "b", "sku": "2"}]}`,
		`[{"@type": "Product", "name": "a", "offers": {"price": 1}}, {"@type": "Product", "name": "c", "sku": "3"}]`, `{"@type": "Product", "name": "A", "color": "red"}`, `{broken}`)
	const micro = `<div itemscope itemtype="http://schema.org/Product" itemref=more><a itemprop=name href=/x> A  b</a><img itemprop=image src=a><img itemprop=image src=b>` +
		`<p itemprop=offers itemscope itemtype="http://schema.org/Offer"><span itemprop=price content=5.50>5,50</span><b itemprop=name>sale</b></div><p id=more itemprop=sku>s`
	check(t, []sourceCase{
		{graph, product("$.name"), extract.One, `Tom's "A" & B`}, {graph, selector{CSS: "script", JSON: "$..[?@.url].name"}, extract.One, "Tom&#039;s…"},
		{graph, product("$.url"), extract.One, "/?a=1&copy=2&notify;"}, {graph, product("$.brand.name"), extract.One, "Acme"}, {graph, product("$.sku"), extract.One, "s"},
		{graph, product("$.offers.price"), extract.One, "5.50"}, {graph, product("$.offers.price"), extract.List, "5.50|6"}, {graph, product("$.image"), extract.One, "a"},
		{graph, product("$.image"), extract.Whole, `["a", "b"]`}, {graph, each(product("$.offers"), selector{JSON: "$.price"}), extract.Whole, `[{"x":"5.50"},{"x":6}]`},
		{related, product("$.offers[0].price"), extract.One, "1"}, {related, product("$.offers[*].price"), extract.One, "1"}, {related, product("$.sku"), extract.One, ""},
		{related, product("$.color"), extract.One, "red"}, {related, each(selector{Schema: "Product"}, selector{JSON: "$.name"}), extract.Whole, xs("b", "a", "c", "A")},
		{`<aside><p itemscope itemtype=Product><b itemprop=name>related</b></aside>` + micro, product("$.name"), extract.One, "A b"},
		{micro, product("$.name"), extract.One, "A b"}, {micro, product("$.offers.price"), extract.Number, "5.50"}, {micro, product("$.image"), extract.List, "a|b"},
		{micro, product("$.sku"), extract.One, "s"}, {micro, selector{Schema: "Offer", JSON: "$.name"}, extract.One, "sale"},
		{`<html lang=de>` + micro, each(selector{Schema: "Product"}, selector{JSON: "$.offers.name"}), extract.Whole, xs("sale")},
		{`<html lang=de>` + micro, each(product("$.offers"), selector{JSON: "$.name"}), extract.Whole, xs("sale")},
		{ld(`{"@type": "Product", "name": "A b"}`) + micro, product("$.sku"), extract.One, "s"},
		{ld(`{"@type": "Product", "name": "A b"}`) + micro, each(selector{Schema: "Product"}, selector{JSON: "$.name"}), extract.Whole, xs("A b")},
		{ld(`[{"@type": "MusicEvent", "name": "a"}, {"@type": "Event", "name": "b"}]`), selector{Schema: "Event", JSON: "$.name"}, extract.List, "a|b"},
		{ld(`{"@type": "Product", "name": 'a'}`), product("$.name"), extract.One, "lost: …"},
		{`<p itemscope itemtype=Product itemref=a><p id=a itemprop=a itemscope itemref="b b"><p id=b itemprop=b itemscope itemref="a a">`, product("$.name"), extract.One, "lost: …"},
	})
	for _, s := range []selector{product("$.p"), product("$.offers.price")} {
		page := parse(t, "text/html", `<html lang=de><div itemscope itemtype=Product><b itemprop=p>1.299</b><p itemprop=offers itemscope><b itemprop=price>1.299`)
		if found, _ := compile(t, s, extract.Number).Find(page.Root(), nil); found[0].Origin != items.FromCommaPage {
			t.Errorf("%+v has lost the page's language", found)
		}
	}
}

func TestScript(t *testing.T) {
	const page = `<script>var stores = [];</script><script>stores = [{id: 1, html: '<b>a</b>', at: now()}, {id: 2}]; more = [{id: 1}, ...rest]; late = load()</script>` +
		`<script id=__DATA__ type=application/json>{"id": 3}</script>`
	check(t, []sourceCase{
		{page, selector{Script: "stores", JSON: "$[*].id"}, extract.List, "1|2"}, {page, selector{Script: "window.stores", JSON: "$[0].html", CSS: "b"}, extract.One, "a"},
		{page, each(selector{Script: "stores"}, selector{JSON: "$.id"}), extract.Whole, `[{"x":1},{"x":2}]`}, {page, selector{Script: "__DATA__", JSON: "$.id"}, extract.One, "3"},
		{page, selector{Script: "stores", JSON: "$[0].at"}, extract.One, "!is computed…"}, {page, selector{Script: "stores"}, extract.Whole, "!is computed…"},
		{page, each(selector{Script: "more", JSON: "$[*]"}, selector{JSON: "$.id"}), extract.Whole, "!is computed…"},
		{`<script>all = []</script><script>all.push(1)</script><script>all.push(2)</script>`, selector{Script: "all"}, extract.List, "1|2"},
		{page, selector{Script: "late"}, extract.One, "lost: the text of late cannot be read from its script…"}, {page, selector{Script: "absent"}, extract.One, ""},
	})
}

func TestKindsOfRows(t *testing.T) {
	const page = `<h3>2018</h3><div><p>Jan. 16 <a href=/a>Minutes<br></a>Feb. 9 <a href=/b><b>Agenda</b></a><br> <br></p><font>May 1<br>June 2</font></div><h3>2017</h3><div>July 3</div>`
	lines := selector{CSS: "div", Split: "br"}
	check(t, []sourceCase{
		{page, lines, extract.List, "Jan. 16 Minutes|Feb. 9 Agenda|May 1|June 2|July 3"}, {page, each(lines, ownText), extract.Whole, xs("Jan. 16", "Feb. 9", "May 1", "June 2", "July 3")},
		{page, each(lines, selector{CSS: "a::attr(href)"}), extract.Whole, xs("/a", "/b")}, {page, each(lines, selector{XPath: ".//a"}), extract.Whole, xs("Minutes", "Agenda")},
		{page, each(lines, selector{XPath: "preceding::h3[1]"}), extract.Whole, xs("2018", "2018", "2018", "2018", "2017")},
		{page, each(selector{CSS: "p::text"}, ownText), extract.Whole, xs("Jan. 16", "Feb. 9")}, {page, each(selector{CSS: "font ::text"}, selector{XPath: "."}), extract.Whole, xs("May 1", "June 2")},
		{page, each(selector{XPath: "//p/text()"}, selector{XPath: "following-sibling::a[1]/@href"}), extract.Whole, xs("/a", "/b")},
		{page, each(selector{CSS: "a::attr(href)"}, ownText), extract.Whole, xs("/a", "/b")}, {page, each(selector{XPath: "//@href"}, selector{XPath: "concat(., ' ', ..)"}), extract.Whole, xs("/a Minutes", "/b Agenda")},
		{page, each(selector{CSS: "font", Regex: `\w+ \d`}, ownText), extract.Whole, xs("May 1", "June 2")}, {page, each(selector{CSS: "a"}, ownText), extract.Whole, xs("Minutes", "Agenda")},
		{page, each(selector{Expr: `["a", "b"]`}, ownText), extract.Whole, xs("a", "b")}, {page, selector{Rows: &selector{CSS: "h3"}}, extract.Whole, `["2018","2017"]`},
	})
}

func TestNested(t *testing.T) {
	const page = `<h1>T</h1><ul><li><b>a</b><i>1</i><i>2</i><li><b>b"</b><li></ul>`
	list := selector{Rows: &selector{CSS: "li"}, Fields: selectors{"name": {CSS: "b"}, "all": {Rows: &selector{CSS: "i"}}, "n": {Expr: "len(all)"}}}
	some := list
	some.Where = `name == "a"`
	check(t, []sourceCase{
		{page, list, extract.Whole, `[{"all":["1","2"],"n":2,"name":"a"},{"all":[],"n":0,"name":"b\""}]`}, {page, some, extract.List, `{"all":["1","2"],"n":2,"name":"a"}`},
		{page, selector{Fields: selectors{"a": {CSS: "h1"}, "b": {CSS: "h2"}, "c": {From: "a"}}}, extract.Whole, `{"a":"T","b":null,"c":"T"}`},
		{page, selector{Fields: selectors{"a": {CSS: "h2"}}}, extract.Whole, ""}, {page, selector{Fields: selectors{"a": {CSS: "h2"}, "b": {Value: "x"}}}, extract.Whole, `({"a":null,"b":"x"})`},
		{page, selector{Fields: selectors{"a": {CSS: "h2"}, "b": {Expr: `a + "x"`}}}, extract.Whole, "!cannot be computed: a is blank…"},
	})
}

func TestHTMLInsideJSON(t *testing.T) {
	const reply = `{"html": "<tr><td><a href=\"/a\">a &amp;  b</a><tr><td>c", "list": ["<b>1</b>", "<b>2</b>"], "text": " a \n b "}`
	check(t, []sourceCase{
		{reply, selector{JSON: "$.html", CSS: "td"}, extract.List, "a & b|c"}, {reply, selector{JSON: "$.html", XPath: "//a"}, extract.Links, "/a"},
		{reply, selector{JSON: "$.list", CSS: "b"}, extract.List, "1|2"}, {reply, each(selector{JSON: "$.html", CSS: "tr"}, selector{CSS: "td"}), extract.Whole, xs("a & b", "c")},
		{`<p data-a='{"n": " 1  2"}'>`, selector{CSS: "p::attr(data-a)", JSON: "$.n", Whitespace: "collapse"}, extract.One, "1 2"},
		{reply, selector{JSON: "$.text", Whitespace: "collapse"}, extract.One, "a b"}, {reply, selector{JSON: "$.text"}, extract.One, " a \n b "},
		{`<p title="a  b">`, selector{CSS: "p", Attr: "title", Whitespace: "collapse"}, extract.One, "a b"}, {reply, selector{Expr: `text("<p>a<p>b&amp;")`}, extract.One, "a b&"},
	})
}

func TestSettingsThatWouldDoNothing(t *testing.T) {
	for want, s := range map[string]selector{
		"keep one of them": {CSS: "a::attr(href)", Attr: "title"}, "split parts": {JSON: "$.a", Split: "br"}, "unknown split": {CSS: "a", Split: "hr"}, "label and column": {Label: "a", Column: "b"},
		"where goes with rows": {CSS: "a", Where: "true"}, "takes only where": {Fields: selectors{"a": {CSS: "a"}}, Regex: "a"}, "name of a variable": {Script: "var x"},
		"in a circle": {Fields: selectors{"a": {From: "b"}, "b": {Expr: "a"}}}, "reads JSON and another HTML": {First: []selector{{CSS: "a"}, {JSON: "$.a"}}},
		"the rows are JSON": each(selector{JSON: "$[*]"}, selector{CSS: "a"}), "needs a source": {First: []selector{}}, "quote CSS that starts with [": {CSS: "itemprop=name"},
	} {
		if _, err := extract.Compile(s, extract.One); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", s, err, want)
		}
	}
}

func FuzzSources(f *testing.F) {
	f.Add(`<table><tr><th rowspan=2>a<td><b>a:</b> 1<br><p itemscope itemtype=a itemref=a id=a><i itemprop=a>x</table><script type=ld+json>{"@type":"a","a":[{"@id":"a"}]}</script><script>a=[1]</script>`)
	f.Fuzz(func(t *testing.T, body string) {
		page := &extract.Document{}
		if page.Parse([]byte(body), extract.Markup, "") != nil {
			return
		}
		all := selectors{"l": {Label: "a"}, "c": {Column: "a"}, "s": {Schema: "a", JSON: "$.a[0]"}, "j": {Script: "a"}, "x": {XPath: "preceding::*[1]"}, "b": {Label: "a", Split: "br"}}
		for _, rows := range []selector{{CSS: "*", Split: "br"}, {CSS: "tr"}, {Label: "a"}, {Schema: "a"}, {CSS: "* ::text"}} {
			compile(t, selector{Rows: &rows, Fields: all}, extract.Whole).Find(page.Root(), nil)
		}
	})
}

func FuzzRenderedPagesKeepTheirReplies(f *testing.F) {
	f.Add("<p>a\n-->", "http://h/api?a=-->", "\n--!>", `{"a": ["-->", 1e400]}`)
	f.Fuzz(func(t *testing.T, markup, address, sent, text string) {
		reply := extract.Reply{URL: address, Sent: sent, JSON: extract.ReplyJSON(nil, []byte(text))}
		if reply.JSON == nil || !utf8.ValidString(markup) || !utf8.ValidString(address) || !utf8.ValidString(sent) {
			return
		}
		body, page := extract.Rendered(markup, []extract.Reply{reply}), &extract.Document{}
		if got := string(extract.WithoutReplies(body)); got != markup {
			t.Fatalf("the page is now %q", got)
		}
		if page.Parse(body, extract.Markup, "utf-8") != nil {
			return
		}
		got := page.Replies()
		if len(got) != 1 || got[0].URL != address || got[0].Sent != sent || !reflect.DeepEqual(gjson.ParseBytes(got[0].JSON).Value(), gjson.ParseBytes(reply.JSON).Value()) {
			t.Fatalf("the replies are now %+v", got)
		}
	})
}
