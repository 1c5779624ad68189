package draft

import (
	"testing"

	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/crawl/page"
)

// Whatever the page, a draft is a pipeline file without mistakes.
func FuzzDraft(f *testing.F) {
	titles := []string{"Dune", "1984", "Emma", "Ulysses"}
	for _, body := range []string{
		`<h1>Shop</h1><ol>` + repeated(`<li class="pod"><a href="/b/§">VALUE</a><del>£9.99</del><p class="price">£§.99</p></li>`, titles...) + `</ol><a rel=next href="?page=2">next</a>`,
		`<table><tr><th>Name</th><th>Rating</th></tr>` + repeated(`<tr><td>VALUE</td><td>§.5</td></tr>`, titles...) + `</table>`,
		`<dl>` + repeated(`<dt>VALUE</dt><dd>§ pages</dd>`, titles...) + `</dl>`,
		`<h1>Emma</h1><script type="application/ld+json">{"@type": "Book", "name": "Emma", "offers": {"price": 6.99}}</script>`,
		`{"next_cursor": "a", "data": [` + repeated(`{"id": §, "title": "VALUE"},`, titles...) + `{"id": 1}]}`,
		`<?xml version="1.0"?><rss><channel>` + repeated(`<item><title>VALUE</title><dc:date>2026-03-0§</dc:date></item>`, titles...) + `</channel></rss>`,
	} {
		f.Add(body, "")
		f.Add(body, "title=Emma")
	}
	f.Fuzz(func(t *testing.T, body, example string) {
		examples, _ := ParseExamples([]string{example}) // without any, it guesses
		d, err := Of(t.Context(), func(asked string) (page.Snapshot, error) { return page.Snapshot{URL: asked, Body: []byte(body)}, nil }, "http://shop.test/", examples)
		if err != nil || d.Paginate == Unfinished {
			return
		}
		file, err := new(config.File).WithText(d.Text("shop"))
		if err == nil {
			_, err = file.Resolve(config.Values{})
		}
		if err != nil {
			t.Errorf("%v\n%s", err, d.Text("shop"))
		}
	})
}
