package page_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/crawlgate/crawlgate/crawler"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/page"
	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
	"github.com/crawlgate/crawlgate/items"
)

// A sitemap gives only normal web URLs, and one that is cut off is refused.
func FuzzSitemap(f *testing.F) {
	f.Add(`<?xml version="1.0" encoding="ISO-8859-1"?><urlset><url><loc> http://shop.test/a?b=1&amp;c </loc></url><url><loc><![CDATA[/p]]></loc></url></urlset>`, uint8(20))
	f.Add(`<sitemapindex><sitemap><loc>http://shop.test/${KEY}.xml</loc></sitemap></sitemapindex>`, uint8(3))
	f.Add("http://shop.test/a\r\nftp://shop.test/b\n", uint8(0))
	const address = "http://shop.test/sitemap.xml"
	c, err := crawler.New(crawler.Spider{
		Start: []crawler.Start{{Sitemap: address}},
		Pages: map[string]crawler.Page{"page": {Item: "page", Fields: map[string]crawler.Selector{"title": crawler.CSS("title")}}},
		Items: []*items.Type{{Name: "page", Fields: []items.Field{{Name: "title", Kind: items.String}}}},
	})
	testenv.Must(f, err)
	read := func(body string) (*page.Yield, error) {
		return c.Reader.Read(journal.Request{URL: address, Page: "page", Sitemap: 1}, address, page.Snapshot{URL: address, Status: http.StatusOK, Body: []byte(body)}, nil)
	}
	f.Fuzz(func(t *testing.T, body string, cut uint8) {
		whole, err := read(body)
		if err != nil {
			if reason := fetch.AsFailure(err).Reason; reason != "bad_sitemap" {
				t.Errorf("%s: %v", reason, err)
			}
			return
		}
		for _, link := range whole.Links {
			if !prose.IsWebURL(link.URL) || strings.Contains(link.URL, "${") {
				t.Errorf("it gives the link %q", link.URL)
			}
		}
		start := body[:max(0, len(body)-int(cut))]
		isOneSet := body[0] == '<' && strings.Count(body, "urlset") == 2 && strings.HasSuffix(body, "</urlset>") && !strings.Contains(body, "sitemapindex")
		if part, err := read(start); err == nil && part.Entries < whole.Entries && isOneSet {
			t.Errorf("%q passes for a whole sitemap", start)
		}
	})
}
