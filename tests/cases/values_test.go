package cases

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// valuePipeline reads one page, with these settings, into the table t, whose one field x has this type.
func valuePipeline(page, field string) string {
	return fmt.Sprintf("name: values\ncrawl:\n  start: {url: \"${BASE}/\"}\n  pages:\n    page: {item: t, %s}\nitems:\n  t:\n    fields: {x: %s}\n", page, field)
}

// valuePage serves a body at /.
func valuePage(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", contentType)
		fmt.Fprint(w, body)
	}
}

const (
	valuesOfT    = "SELECT string_agg(x::VARCHAR, '|' ORDER BY x) FROM t"
	valueAsUTF8  = "text/html; charset=utf-8"
	valueInP     = "rows: p, fields: {x: '::text'}"
	valueInLD    = "fields: {x: {css: script, json: $.price}}"
	valueInRSS   = "rows: item, fields: {x: title}"
	valueInReply = "rows: {json: '$.rows[*]'}"
)

func TestValuesThatAreRead(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, page, field, contentType, body, want string }{
		{"XPath arguments", `rows: div, fields: {x: {xpath: "concat(p/span[1], ' ', span)"}}`, "string", valueAsUTF8, "<div><p><span>in</span></p><span>out</span></div>", "in out"},
		{"XPath order", "rows: p, fields: {x: {xpath: '(preceding::h2)[1]'}}", "string", valueAsUTF8, "<h2>first</h2><h2>second</h2><p>a</p>", "first"},
		{"template", valueInP, "string", valueAsUTF8, "<p>kettle</p><template><p>{{ name }}</p></template>", "kettle"},
		{"JSON-LD with a semicolon", valueInLD, "int", valueAsUTF8, `<script>{"price": 5};</script>`, "5"},
		{"JSON-LD in CDATA", valueInLD, "int", valueAsUTF8, "<script>{\"name\": 'x'}</script><script>//<![CDATA[\n{\"price\": 5}\n//]]></script>", "5"},
		{"RSS as XHTML", valueInRSS, "string", "application/xhtml+xml", `<?xml version="1.0"?><rss><item><title><![CDATA[kettle]]></title></item></rss>`, "kettle"},
		{"backspace in a feed", valueInRSS, "string", "text/xml", "<rss><item><title>a\bb</title></item><item><title>c</title></item></rss>", "ab|c"},
		{"NaN in an unused member", valueInReply, "int", "application/json", `{"score": NaN, "rows": [{"x": 1}, {"x": 2}]}`, "1|2"},
		{"JSONP", valueInReply, "int", "application/javascript", `done({"rows": [{"x": 1}]});`, "1"},
		{"guarded JSON", valueInReply, "int", "application/json", ")]}'\n" + `{"rows": [{"x": 1}]}`, "1"},
		{"replace in a url field", "fields: {x: {css: p, regex: .+, replace: 'https://a.example/s?dept=$0'}}", "url", valueAsUTF8, "<p>R&amp;D #1", "https://a.example/s?dept=R%26D%20%231"},
		{"xml:base in a url field", "rows: entry, fields: {x: 'link::attr(href)'}", "url", "text/xml",
			`<feed xml:base="https://a.example/blog/"><entry xml:base="2026/"><link href="a"/></entry></feed>`, "https://a.example/blog/2026/a"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newProject(t, valuePipeline(c.page, c.field), valuePage(c.contentType, c.body))
			p.passes()
			p.expect(valuesOfT, c.want)
		})
	}
}

func TestValuesThatAreRefused(t *testing.T) {
	t.Parallel()
	const format = `"1.234,56"`
	for _, c := range []struct{ name, page, field, body, want string }{
		{"euros", valueInP, "decimal", "<p>1.299 €", format},
		{"dong", valueInP, "decimal", "<p>45.000 ₫", format},
		{"forints", valueInP, "decimal", "<p>2.490 Ft", format},
		{"fuel", valueInP, "decimal", "<p>1,659 €", format},
		{"German page", valueInP, "decimal", `<html lang="de"><p>1.299`, format},
		{"Norwegian page", valueInP, "decimal", `<html lang="no"><p>1.299`, format},
		{"regex drops the currency", "fields: {x: {css: p, regex: '[0-9.,]+'}}", "decimal", "<p>Preis: 1.299 €", format},
		{"regex cuts a number", "fields: {x: {css: p, regex: '[0-9.]+'}}", "decimal", "<p>$1,299.00", "part of the number 1,299.00"},
		{"two prices", "fields: {x: p}", "decimal", "<p><del>120</del> <ins>100</ins>", "two elements"},
		{"cents", valueInP, "decimal", "<p>99¢", "not a number"},
		{"seconds", valueInP, "{type: datetime, format: unix_ms}", "<p>1772618400", "looks like seconds"},
		{"wrong charset", valueInP, "string", "<p>Ïðèâåò ìèð", "garbled"},
		{"range of times", valueInP, "datetime", "<p>18 October 2018 10:00-12:00", "range of times"},
		{"lazy image", "fields: {x: 'img::attr(src)'}", "url", `<img src="data:image/gif;base64,R0lGOD" data-src="/a.jpg">`, "data-src"},
		{"unreadable JSON-LD", "fields: {x: {css: script, json: $.price, default: 0}}", "int", `<script>{"name": "A "B"", "price": 5}</script>`, "line 1, column 14"},
	} {
		t.Run(c.name, func(t *testing.T) {
			newProject(t, valuePipeline(c.page, c.field), valuePage(valueAsUTF8, c.body)).do("run").Expect(1, c.want)
		})
	}
}

func TestNumberAmongDecimalCommas(t *testing.T) {
	body := "<p>349,00<p>1.299" + strings.Repeat("<p>25", 300)
	newProject(t, valuePipeline(valueInP, "decimal"), valuePage(valueAsUTF8, body)).do("run").Expect(1, "format", "1.234,56")
}

func TestDateFieldOnADayWithoutMidnight(t *testing.T) {
	p := newProject(t, "timezone: America/Santiago\n"+valuePipeline(valueInP, "date"), valuePage(valueAsUTF8, "<p>2026-09-06"))
	p.passes()
	p.expect(valuesOfT, "2026-09-06")
}

func TestZoneThatTheTextNames(t *testing.T) {
	p := newProject(t, "timezone: Asia/Tokyo\n"+valuePipeline(valueInP, `{type: datetime, format: "%Y-%m-%dT%H:%M:%SZ"}`), valuePage(valueAsUTF8, "<p>2026-03-04T10:00:00Z"))
	p.passes()
	p.expect("SELECT epoch(x)::BIGINT::VARCHAR FROM t", "1772618400")
}

func TestZoneNameWithALocalMeaning(t *testing.T) {
	newProject(t, "timezone: Asia/Manila\n"+valuePipeline(valueInP, "datetime"), valuePage(valueAsUTF8, "<p>2026-03-04 10:00:00 PST")).do("run").Expect(1, "zone name PST")
}

func TestSubtotalInsideACSV(t *testing.T) {
	const pipeline = "name: values\nimports: [{item: t, csv: \"${BASE}/\"}]\nitems:\n  t: {fields: {x: string, n: int}}\n"
	newProject(t, pipeline, valuePage("text/csv", "x,n\na,1\nSubtotal,1\nb,2\n")).do("run").Expect(1, "looks like a total")
}

func TestUndeclaredUTF8WithADegreeSign(t *testing.T) {
	body := "<title>" + strings.Repeat("weather ", 200) + "</title><p>20°C"
	newProject(t, valuePipeline(valueInP, "string"), valuePage("text/html", body)).do("run").Expect(1, "garbled")
}

func TestLinksThatAreMadeOrRebased(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, follow, list, target string }{
		{"replace", "css: 'p::text', regex: .+, replace: '/s?dept=$0'", "<p>R&amp;D #1", "/s?dept=R%26D%20%231"},
		{"xml:base", "css: link", `<?xml version="1.0"?><feed xml:base="/blog/"><entry xml:base="2026/"><link href="a"/></entry></feed>`, "/blog/2026/a"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newProject(t, `
name: values
crawl:
  start: {url: "${BASE}/", page: list}
  pages:
    list: {follow: [{`+c.follow+`, page: detail}]}
    detail: {item: t, fields: {x: h1}}
items:
  t: {fields: {x: string}}
`, pages(map[string]string{"/": c.list, c.target: "<h1>found</h1>"}))
			p.passes()
			p.expect(valuesOfT, "found")
		})
	}
}
