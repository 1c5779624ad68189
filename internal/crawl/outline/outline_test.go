package outline

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/tidwall/gjson"
)

func framed(content string) string {
	return `<!doctype html><title>Shop</title><header class="top"><a href="/">Shop</a><b class="cart">0 items</b></header><main>` + content +
		`</main><footer class="end"><p class="legal">Protected by reCAPTCHA</p></footer>`
}

func list(class string, rows int) string {
	return framed(`<ul class="list">` + strings.Repeat(fmt.Sprintf(`<li class="%s"><a href="/p">Kettle</a><i class="price">9</i></li>`, class), rows) + `</ul>`)
}

func parse(t *testing.T, text string) *goquery.Document {
	t.Helper()
	page, err := goquery.NewDocumentFromReader(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func outlineOf(t *testing.T, text string) *Outline {
	page := parse(t, text)
	return Decode(Of([]byte(text), page.Get(0), page.Find("li.product.open").Nodes, nil).Encode())
}

func TestVerdicts(t *testing.T) {
	models := []*Outline{outlineOf(t, list("product open", 3))}
	for text, want := range map[string]Verdict{
		list("", 0): Stated,
		framed(`<p class="note">No products found</p>`): Stated,
		`<p>No more results</p>`:                        Stated,
		list("product closed", 2):                       Sifted,
		framed(`<p class="note">Sin novedad</p>`):       Unclear,
		list("item", 3):                                 Foreign,
		framed(`<div class="g-recaptcha"></div>`):       Foreign,
		framed(`<h1>Too many requests</h1>`):            Foreign,
		`<html><h1>Zugriff verweigert</h1>`:             Foreign,
		``:                                              Foreign,
	} {
		if got, why := outlineOf(t, text).Judge(models, true); got != want {
			t.Errorf("%s: %s (%s), want %s", text, got, why, want)
		}
	}
}

func TestWithoutAModelNoPhraseCounts(t *testing.T) {
	if got, _ := outlineOf(t, framed("")).Judge(nil, false); got != Unclear {
		t.Errorf("the site's own frame gave the verdict %s", got)
	}
}

func TestFurtherLinks(t *testing.T) {
	for text, further := range map[string]bool{
		`<a href="?page=4">4</a>`:                           true,
		`<a href="/list/page/4/">4</a>`:                     true,
		`<a href="/list/4.html">4</a>`:                      true,
		`<a href="?after=x">Next »</a>`:                     true,
		`<link rel="next" href="?after=x">`:                 true,
		`<a href="?page=2">2</a><a href="?page=3">Next</a>`: false,
		`<li class="disabled"><a href="?page=4">Next</a>`:   false,
		`<a href="/reviews">4</a>`:                          false,
		`<a href="/p/1">Next level kettle</a>`:              false,
	} {
		if got := FurtherLinks(parse(t, text).Get(0), "http://shop.invalid/list?page=3", 2); len(got) > 0 != further {
			t.Errorf("%s: %q", text, got)
		}
	}
}

func TestWhatAReplySays(t *testing.T) {
	complaints := []string{`{"error": "quota"}`, `{"errors": [{}]}`, `{"success": false}`, `{"status": "FAILED"}`, `{"message": "Rate limit reached"}`}
	promises := []string{`{"nextCursor": "a"}`, `{"meta": {"has_more": true}}`}
	neither := []string{`{"error": null, "errors": [], "message": "ok"}`, `{"error": "No results found"}`, `{"success": false, "message": "No more data"}`, `{"error": {"code": 0}}`,
		`{"next": "a", "has_more": false}`, `{"data": [{"next": 1}]}`, `[]`}
	for _, text := range slices.Concat(complaints, promises, neither) {
		reply := gjson.Parse(text)
		complaint, envelope := Complaint(reply), EnvelopeOf(reply)
		if complaint != "" != slices.Contains(complaints, text) || envelope.Next+envelope.More != "" != slices.Contains(promises, text) {
			t.Errorf("%s: complaint %q, envelope %+v", text, complaint, envelope)
		}
	}
}

func TestPromised(t *testing.T) {
	for text, want := range map[string]int64{
		`<a href="?page=4">4</a><a href='/list?sort=a&amp;page=9'>last</a>`: 9,
		`<a href="?page=2">2</a><a href="?page=999">last</a>`:               0,
		`<a href="/reviews?page=4">4</a><a href="?per_page=4">4</a>`:        0,
		`<a href="http://shop.invalid/list?page=4">on</a> page=`:            4,
	} {
		if got := Promised([]byte(text), "/list", "page", 4); got != want {
			t.Errorf("%s: %d, want %d", text, got, want)
		}
	}
}

func FuzzOutline(f *testing.F) {
	f.Add(list("product open", 3), list("", 0))
	f.Add(list("product open", 1), framed(`<h1>Are you a robot?</h1><input type=password><a rel=next href="?page=2">2</a>`))
	f.Fuzz(func(t *testing.T, withRows, without string) {
		var outlines, stored []*Outline
		for _, text := range []string{withRows, without} {
			page, err := goquery.NewDocumentFromReader(strings.NewReader(strings.ToValidUTF8(text, "")))
			if err != nil {
				return // it nests too deep
			}
			o := Of([]byte(text), page.Get(0), page.Find("li").Nodes, page.Find("a").Nodes)
			outlines, stored = append(outlines, o), append(stored, Decode(o.Encode()))
			if own := []*Outline{o}; !o.Like(o, own) || !o.HasFrameOf(own) || o.AddsTo(own) || o.Refusal(own) != "" {
				t.Errorf("%q is not like itself", text)
			}
			if highest := Promised([]byte(text), "/", "page", 2); highest != 0 && highest < 2 || slices.ContainsFunc(FurtherLinks(page.Get(0), "http://shop.test/", 0), func(href string) bool { return PageNumber(href) > 2 }) {
				t.Errorf("the pager of %q is misread", text)
			}
		}
		fresh, _ := outlines[1].Judge(outlines[:1], true)
		if resumed, _ := stored[1].Judge(stored[:1], true); resumed != fresh {
			t.Errorf("the verdict is %s, and after a resume %s", fresh, resumed)
		}
	})
}

// What a reply says does not depend on its layout.
func FuzzReply(f *testing.F) {
	f.Add(`{"errors": [ ], "meta": {"total": 9, "next": { }, "has_more": true}}`)
	f.Add(`{"code": 500, "message": "Too many requests", "timed_out": true}`)
	f.Fuzz(func(t *testing.T, text string) {
		says := func(body []byte) string {
			return fmt.Sprint(EnvelopeOf(gjson.ParseBytes(body)), Complaint(gjson.ParseBytes(body)) != "", Fault(body) != "")
		}
		var indented bytes.Buffer
		if json.Indent(&indented, []byte(text), "", " ") == nil && says([]byte(text)) != says(indented.Bytes()) {
			t.Errorf("%s says %s, and indented %s", text, says([]byte(text)), says(indented.Bytes()))
		}
	})
}
