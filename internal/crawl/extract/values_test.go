package extract_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
	"github.com/crawlgate/crawlgate/items"
)

func parse(t *testing.T, contentType, body string) *extract.Document {
	t.Helper()
	page := &extract.Document{Header: http.Header{"Content-Type": {contentType}}}
	if err := page.Parse([]byte(body), extract.Markup, ""); err != nil {
		t.Fatalf("%s: %v", body, err)
	}
	return page
}

func compile(t *testing.T, s selector, use extract.Use) *extract.Query {
	t.Helper()
	query, err := extract.Compile(s, use)
	if err != nil {
		t.Fatal(err)
	}
	return query
}

func TestReplaceEscapesAGroupForItsPlace(t *testing.T) {
	for _, c := range [][4]string{ // text, regex, replace, want
		{"R&D #1", ".+", "/s?dept=$0", "/s?dept=R%26D%20%231"},
		{"C++ 50%", ".+", "/s?a=1&q=$0&b=2", "/s?a=1&q=C%2B%2B%2050%25&b=2"},
		{"ab+c/d==", ".+", "?after=$0", "?after=ab%2Bc/d=="},
		{"/old?q=R%26D+x&p=2", `q=([^&]+)`, "/s?dept=$1", "/s?dept=R%26D+x"},
		{"/old?q=a&p=2", `\?(.+)`, "/s?$1", "/s?q=a&p=2"},
		{"/tag/c++%20&x", `/tag/(?P<tag>.+)`, "/s?q=${tag}", "/s?q=c%2B%2B%20%26x"},
		{"/old?q=a+b", `q=(.+)`, "/tag/$1", "/tag/a%20b"},
		{"https://a.example/p?a=1&b=%20", ".+", "/get?url=$0", "/get?url=https://a.example/p?a=1%26b=%2520"},
		{"C# or F#?", ".+", "/tag/$0/all", "/tag/C%23%20or%20F%23%3F/all"},
		{"C#", ".+", "/$0", "/C%23"},
		{"AC/DC", ".+", "/band/$0", "/band/AC%2FDC"},
		{"100%", ".+", "/tag/$0", "/tag/100%25"},
		{"caf%C3%A9", ".+", "/tag/$0", "/tag/caf%C3%A9"},
		{"Owner/Repo", ".+", "https://a.example/$0", "https://a.example/Owner/Repo"},
		{"2026/03/Title", ".+", "/blog/$0", "/blog/2026/03/Title"},
		{"img/A.jpg", ".+", "/static/$0", "/static/img/A.jpg"},
		{"/p/1?x=1#top", ".+", "https://a.example$0", "https://a.example/p/1?x=1#top"},
		{"https://a.example/a b?x=1&y=2", ".+", "$0&z=3", "https://a.example/a b?x=1&y=2&z=3"},
		{"go('item.php?id=3&x=1')", `'(.+)'`, "/shop/$1", "/shop/item.php?id=3&x=1"},
		{"/en/A/B?x=1", `/en/(.+)`, "/de/$1", "/de/A/B?x=1"},
		{"5", ".+", "/p?$$top=$0", "/p?$top=5"},
	} {
		for _, use := range []extract.Use{extract.Links, extract.URL, extract.URLs} {
			if got := find(t, "", "", selector{Value: c[0], Regex: c[1], Replace: &c[2]}, use); len(got) != 1 || got[0] != c[3] {
				t.Errorf("%q gave %q", c, got)
			}
		}
	}
	if got := find(t, "", "", selector{Value: "R&D #1", Regex: ".+", Replace: new("/s?d=$0")}, extract.One); got[0] != "/s?d=R&D #1" {
		t.Errorf("text was escaped: %q", got)
	}
}

func TestTemplatesAreSeenOnlyByName(t *testing.T) {
	const body = `<ul><li class=template>a<template><b class=sold>{{ x }}</b></template></li><template id=t><li>{{ name }}<a href="/{{ id }}"></a></li></template></ul>` +
		`<p><template shadowrootmode=open><i>shown</i></template></p>`
	page := parse(t, "text/html", body)
	for range 2 { // in any order
		for s, want := range map[*selector]string{
			{CSS: "li"}: "a", {CSS: "li.template b"}: "", {CSS: "li:has(.sold)"}: "", {CSS: "[class='a template b'], b"}: "", {CSS: "a::attr(href)"}: "", {CSS: "i"}: "shown",
			{CSS: "template li"}: "{{ name }}", {CSS: "ul>template#t"}: "{{ name }}", {XPath: "//li"}: "a", {XPath: "string(//ul)"}: "a", {XPath: "//li/following::a/@href"}: "",
			{XPath: "//template/li | //li[@class='template']"}: "a|{{ name }}",
		} {
			var got []string
			found, _ := compile(t, *s, extract.List).Find(page.Root(), nil)
			for _, match := range found {
				got = append(got, match.Text)
			}
			if strings.Join(got, "|") != want {
				t.Errorf("%s%s gave %q, want %q", s.CSS, s.XPath, got, want)
			}
		}
	}
	for _, css := range []string{"template li", "template#t"} {
		rows := compile(t, selector{CSS: css}, extract.Rows).Rows(page.Root(), nil)
		if found, _ := compile(t, selector{CSS: "a::attr(href)"}, extract.One).Find(rows[0], nil); len(found) != 1 {
			t.Errorf("a row of %s has no link", css)
		}
	}
}

func TestLazyImages(t *testing.T) {
	const pixel = `<img src="data:image/gif;base64,R0lGOD"`
	for body, want := range map[string]string{
		pixel + ` data-srcset="a.jpg 1x" data-src=a.jpg>`: "data-src of <img>", pixel + ` data-lazy-srcset="a.jpg 1x">`: "data-lazy-srcset", pixel + ` data-echo=/a.png>`: "data-echo",
		`<picture><source srcset=a.webp>` + pixel + `></picture>`: "srcset of <source>", pixel + `> <noscript><img src=a.jpg></noscript>`: "<noscript>",
		`<img src=/img/blank.gif data-original=a.jpg>`: "data-original", `<img src=a.jpg data-src=large.jpg>`: "", `<img src=/img/placeholder.png>`: "", pixel + ` alt="a.png">`: "",
	} {
		for _, s := range []selector{{CSS: "img::attr(src)"}, {XPath: "//img/@src"}} {
			found, _ := compile(t, s, extract.URL).Find(parse(t, "text/html", body).Root(), nil)
			if got := found[0].Refusal; !strings.Contains(got, want) || (got == "") != (want == "") {
				t.Errorf("%s: the refusal is %q, want %q", body, got, want)
			}
		}
	}
}

func TestJSONInAPage(t *testing.T) {
	const good, other, brokenOther = `{"@type":"Product","price":5}`, `{"@type":"Crumbs"}`, `{"@type":"Shop","name":"A "B""}`
	for _, c := range []struct {
		blocks []string
		want   string // the price, or part of the error
	}{
		{[]string{good + ";\n"}, "5"}, {[]string{"//<![CDATA[\n" + good + "\n//]]>"}, "5"}, {[]string{"//<![CDATA[ " + good + " //]]>"}, "5"},
		{[]string{"/*<![CDATA[*/" + good + ";/*]]>*/"}, "5"}, {[]string{"<!-- " + good + " -->"}, "5"}, {[]string{"{\"a\":\"\\\"\n\b\",\"b\":NaN,\"price\":5};"}, "5"},
		{[]string{brokenOther, good}, "5"}, {[]string{brokenOther, other}, ""}, {[]string{" "}, ""}, {[]string{"track();", "var price = 1"}, ""},
		{[]string{"{\n \"price\": 5 \"a\": 1}"}, "line 2, column 13"}, {[]string{other, `{"price":5,}`}, "match 2 of 2, line 1"}, {[]string{`{"name":"cut`}, "unexpected EOF"},
		{[]string{other + good}, "after the value"}, {[]string{`track({"price":1});`, good}, "5"}, {[]string{"nothing"}, "cannot be read as JSON"},
	} {
		page := parse(t, "text/html", "<script>"+strings.Join(c.blocks, "</script><script>")+"</script>")
		found, _ := compile(t, selector{CSS: "script", JSON: "$.price"}, extract.One).Find(page.Root(), nil)
		if got := append(found, items.Match{})[0].Text; len(c.want) <= 1 && (got != c.want || page.Err() != nil) ||
			len(c.want) > 1 && (page.Err() == nil || !strings.Contains(page.Err().Error(), c.want)) {
			t.Errorf("%q gave %q, %v; want %q", c.blocks, got, page.Err(), c.want)
		}
	}
}

func TestUnreadableJSONCostsTheRowOrThePage(t *testing.T) {
	page := parse(t, "text/html", `<p data-a='{"n":[1]}'></p><p data-a='{"n":[2'></p>`)
	rows := compile(t, selector{CSS: "p"}, extract.Rows).Rows(page.Root(), nil)
	found, _ := compile(t, selector{Attr: "data-a", JSON: "$.n", Default: new("0")}, extract.One).Find(rows[1], nil)
	derived, _ := compile(t, selector{From: "n", Regex: "x"}, extract.One).Find(rows[1], fields{"n": found})
	if len(derived) != 1 || derived[0].Refusal == "" || page.Err() != nil {
		t.Errorf("in a row: %v, %v", derived, page.Err())
	}
	if _ = compile(t, selector{CSS: "p::attr(data-a)", JSON: "$.n[*]"}, extract.Rows).Rows(page.Root(), nil); page.Err() == nil {
		t.Error("rows were lost without an error")
	}
}

func TestJSONReplies(t *testing.T) {
	const value = `{"n":"NaN é"}`
	for _, body := range []string{"cb(" + value + ");", "/**/ typeof a.b === 'function' && a.b(" + value + ")\n", ")]}'\n" + value, ")]}',\n" + value, "while(1);" + value,
		`{"a":NaN,"b":[-Infinity,Infinity],"c":{"d":NaN},"n":"NaN é"}`, "{\"a\":\"\b\",\"n\":\"NaN \\u00e9\"}"} {
		if got := find(t, "application/json", body, selector{JSON: "$.n"}, extract.One); len(got) != 1 || got[0] != "NaN é" {
			t.Errorf("%s gave %q", body, got)
		}
	}
	if got := find(t, "", "[NaN,-Infinity,1,\"a\\\"\nb\"]", selector{JSON: "$[*]"}, extract.List); strings.Join(got, "|") != "NaN|-Infinity|1|a\"\nb" {
		t.Errorf("got %q", got)
	}
	for _, body := range []string{"", "NaN", "cb(" + value, value + ")", value + value, "[1NaN]", "<html>", "alert('blocked')", `{"n":[1,`} {
		if (&extract.Document{}).Parse([]byte(body), extract.JSON, "") == nil {
			t.Errorf("%q was read", body)
		}
	}
}

func TestFeedsAndXHTML(t *testing.T) {
	const item = "<channel><item><title><![CDATA[kettle &#8;]]>\b&#8;&#x1B;&#33;</title><link>/a.html</link></item></channel></rss>"
	for _, start := range []string{`<?xml version="1.0"?><rss>`, `<?xml version="1.0"?><!-- html --><rss>`, "\n<rss>"} {
		for _, contentType := range []string{"application/xhtml+xml", "text/html", "text/plain", "text/xml"} {
			if got := find(t, contentType, start+item, selector{CSS: "title"}, extract.One); len(got) != 1 || got[0] != "kettle &#8;!" {
				t.Errorf("%s as %s gave %q", start, contentType, got)
			}
		}
	}
	if got := find(t, "application/xhtml+xml", `<?xml version="1.0"?><!DOCTYPE html><html><p>a<br>b`, selector{CSS: "p"}, extract.One); got[0] != "a b" {
		t.Errorf("XHTML gave %q", got)
	}
	if got := parse(t, "text/xml", `<?xml version="1.0" encoding="GB2312"?><a/>`).Encoding(); got != "gbk" {
		t.Errorf("the encoding is %q", got)
	}
}

func TestABaseInATemplateDoesNotCount(t *testing.T) {
	page := &extract.Document{Header: http.Header{}}
	testenv.Must(t, page.Parse([]byte(`<template><base href="/unused/"></template><base href="/shop/">`), extract.Markup, ""))
	if got := page.Base("http://site.test/"); got != "http://site.test/shop/" {
		t.Errorf("got %s", got)
	}
}

func TestXMLBase(t *testing.T) {
	const feed = `<feed xml:base="https://a.example/x/y"><entry xml:base="2026/"><link href="a"/><link xml:base="/z/" href="b"/><link href="/c"/><link href="?d"/>` +
		`<link href="//b.example/e"/></entry><entry><link href="f"/></entry></feed>`
	const want = "https://a.example/x/2026/a https://a.example/z/b https://a.example/c https://a.example/x/2026/?d https://b.example/e https://a.example/x/f"
	for s, use := range map[*selector]extract.Use{{CSS: "link"}: extract.Links, {XPath: "//@href"}: extract.URLs, {CSS: "link", Attr: "href", Regex: "^[^h]+"}: extract.URLs} {
		if got := strings.Join(find(t, "text/xml", feed, *s, use), " "); got != want {
			t.Errorf("%+v gave %s", s, got)
		}
	}
}

func TestPagesThatWriteTheDecimalComma(t *testing.T) {
	for start, want := range map[string]bool{
		"<html lang=de>": true, "<html lang=no>": true, "<html lang=no-NO>": true, "<html lang=cz>": true, "<html lang=de_DE.UTF-8>": true, "<html lang=deu>": true, "<html lang=pt_BR>": true, "<body lang=vi>": true, "<meta http-equiv=Content-Language content=fr>": true,
		"<html lang=en>": false, "<html lang=de-CH>": false, "<html lang=es-MX>": false, "<html lang='{{ lang }}'>": false, "": false,
	} {
		root := parse(t, "text/html", start+"<p data-n=1.299>ab 1.299").Root()
		text, _ := compile(t, selector{CSS: "p", Regex: `[\d.]+`}, extract.One).Find(root, nil)
		attribute, _ := compile(t, selector{CSS: "p", Attr: "data-n"}, extract.One).Find(root, nil)
		if (text[0].Origin == items.FromCommaPage) != want || attribute[0].Origin != items.FromText {
			t.Errorf("%s gave %v and %v", start, text, attribute)
		}
	}
}

func TestNumbersAreNeitherJoinedNorCut(t *testing.T) {
	v, _ := items.NewValidator(&items.Type{Name: "t", Fields: []items.Field{{Name: "x", Kind: items.Decimal}}}, items.Options{})
	const joined, cut, misread = "two elements", "only a part", "could be misread"
	for _, c := range [][3]string{ // markup, regex, the value or part of the refusal
		{"<del>120</del> <ins>100</ins>", "", joined}, {"<div>120</div><div>100</div>", "", joined}, {"<span>$19</span><span>99</span>", "", joined},
		{"19<small>99</small>", `\d+`, joined}, {"120<br>100", "", joined}, {"<b>120</b><script>x</script><b>100</b>", "", joined},
		{"1 234", "", "1234"}, {"<b>1</b>,299", "", "1299"}, {"1<i>&nbsp;</i>234", "", "1234"}, {"1<!-- -->234", "", "1234"}, {"<b>19.</b><b>99</b>", "", "19.99"},
		{"<del>120</del> <ins>100</ins>", `\d+$`, "100"}, {"<del>120</del> <ins>100</ins>", `\d+`, "120"},
		{"$1,299.00", `[\d.]+`, cut}, {"1 299,00 €", `[\d,]+`, cut}, {"1,299 reviews", `(\d+) reviews`, cut}, {"4.5 12 votes", `\d+`, cut}, {"1'299", `\d+`, cut},
		{"$1,299.00", `\d[\d.,]*`, "1299"}, {"$1,299.00", `[\d,]+`, "1299"}, {"4.5", `(\d+)\.`, "4"}, {"04.03.2026", `\d+$`, "2026"}, {"20260304", `\d{4}`, "2026"},
		{"1,2,3", `\d+`, "1"}, {"4.5 120 reviews", `(\d+) reviews`, "120"}, {"5, 6", `\d+`, "5"},
		{"Preis: 1.299 €*", `[\d.,]+`, misread}, {"ab EUR 1.299", `[\d.,]+`, misread}, {"1,659 €/l", `([\d.,]+) €`, misread},
		{"from $1,299", `[\d.,]+`, "1299"}, {"about 3.141 kg", `[\d.,]+`, "3.141"},
	} {
		found, _ := compile(t, selector{CSS: "main", Regex: c[1]}, extract.Number).Find(parse(t, "text/html; charset=utf-8", "<main>"+c[0]).Root(), nil)
		if row, failures := v.Row([]items.Raw{found}); row[0].String() != c[2] && (failures == nil || !strings.Contains(c[2], " ") || !strings.Contains(failures[0].Message, c[2])) {
			t.Errorf("%q gave %s, %v", c, row[0], failures)
		}
	}
}

func TestDigitsThatStandApart(t *testing.T) {
	const body = `<p><del>20</del><ins>15</ins><p><span style="display:none">0012</span>12<p>1<b hidden>9</b>5<p>19<sup><i>99</i></sup><p><b>1</b>5<p>a<s>b</s>`
	if got := strings.Join(find(t, "text/html", body, selector{CSS: "p"}, extract.List), "|"); got != "20 15|0012 12|1 9 5|19 99|15|ab" {
		t.Errorf("got %q", got)
	}
}

// fields is a row that has these matches.
type fields map[string]items.Raw

func (f fields) Field(name string) items.Raw                { return f[name] }
func (fields) Finish(_ items.Kind, raw items.Raw) items.Raw { return raw }
