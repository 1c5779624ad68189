package page

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch/robots"
)

// readSitemap reads a sitemap, a sitemap index, a list of URLs, or the Sitemap lines of a robots.txt.
func (reading *Reading) readSitemap(body []byte) *fetch.Failure {
	from := reading.request
	page := &Shared{Page: from.Page, Carry: from.Carry, Headers: from.Headers}
	sitemap := &Shared{Page: from.Page, Carry: from.Carry, Headers: from.Headers, Sitemap: from.Sitemap}
	add := func(address string, isSitemap bool) {
		if address = strings.TrimSpace(address); isSitemap {
			reading.addLink(address, sitemap)
		} else if reading.reader.SitemapFilters[from.Sitemap-1].MatchString(address) {
			reading.addLink(address, page)
		}
		reading.Entries++
	}
	switch body = bytes.TrimLeft(body, "\ufeff \t\r\n"); {
	case strings.HasSuffix(reading.address, "/robots.txt"):
		for _, address := range robots.Parse(body, "").Sitemaps {
			add(address, true)
		}
	case bytes.HasPrefix(body, []byte("http")):
		for line := range strings.Lines(string(body)) {
			add(line, false)
		}
	default:
		if err := readSitemapXML(body, add); err != nil {
			return &fetch.Failure{Reason: "bad_sitemap", Err: err}
		}
	}
	return nil
}

func readSitemapXML(body []byte, add func(address string, isSitemap bool)) error {
	decoder := xml.NewDecoder(bytes.NewReader(body))
	decoder.Strict, decoder.CharsetReader = false, charset.NewReaderLabel
	for root := ""; ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && root != "" {
			return nil
		} else if err != nil {
			return fmt.Errorf("not a sitemap: %w", err)
		}
		element, ok := token.(xml.StartElement)
		switch {
		case !ok:
		case root == "":
			if root = element.Name.Local; root != "urlset" && root != "sitemapindex" {
				return fmt.Errorf("not a sitemap: it starts with <%s>", root)
			}
		default:
			var entry struct {
				Locations []string `xml:"loc"`
			}
			if err := decoder.DecodeElement(&entry, &element); err != nil {
				return fmt.Errorf("broken sitemap: %w", err)
			}
			for _, address := range entry.Locations {
				add(address, root == "sitemapindex")
			}
		}
	}
}
