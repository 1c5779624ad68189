package crawler

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"

	"github.com/zeebo/xxh3"

	"github.com/crawlgate/crawlgate/internal/secret"
)

// A larger yield is not kept, and its page is fetched whole each time.
const maxCacheEntry = 8 << 20

// cachedPage is what revalidate keeps of a page.
type cachedPage struct {
	Key      uint64 `json:"key"` // of all that made the yield, apart from the request's ID
	ETag     string `json:"etag,omitempty"`
	Modified string `json:"modified,omitempty"`
	Yield    yield  `json:"yield"`
}

// extractionDigest changes with whatever could make the same request yield something else.
// A request's ID has only the names of its secrets, and no header.
func (c *Crawler) extractionDigest() uint64 {
	var sitemapFilters []string
	for _, s := range c.starts {
		sitemapFilters = append(sitemapFilters, s.Match)
	}
	s := &c.spider
	settings, _ := json.Marshal([]any{s.Pages, s.Items, s.Encoding, s.Hosts, s.MaxDepth, sitemapFilters, s.UserAgent, s.CredentialHosts, s.Variant}) // plain data
	var sent []string
	s.Credentials(func(_, value string) { sent = append(sent, value) })
	visitor, _ := json.Marshal([]any{s.Headers, s.Login, s.Proxy})
	settings = append(settings, secret.Digest(string(settings), append(sent, string(visitor)))...)
	// Callbacks cannot be compared, so any other build of the program starts afresh.
	if program, err := os.Executable(); err == nil {
		if file, err := os.Stat(program); err == nil {
			settings = fmt.Append(settings, file.Size(), file.ModTime().UnixNano())
		}
	}
	return xxh3.Hash(settings)
}

// makeConditional adds the earlier run's validators to a request, and returns what a 304 would reuse.
func (w *Worker) makeConditional(t *task, header http.Header) *cachedPage {
	var cached cachedPage
	if t.Cached == nil || t.hops > 0 || t.proof != nil || json.Unmarshal(t.Cached, &cached) != nil || cached.Key != w.cacheKey {
		return nil
	}
	if cached.ETag != "" {
		header.Set("If-None-Match", cached.ETag)
	} else {
		header.Set("If-Modified-Since", cached.Modified)
	}
	return &cached
}

// cacheEntry returns what to keep of a page for later runs, or nil.
func (w *Worker) cacheEntry(t *task, header http.Header, found *yield) []byte {
	if !w.spider.Revalidate || t.hops > 0 || t.proof != nil || t.body != "" {
		return nil
	}
	cached := cachedPage{Key: w.cacheKey, ETag: header.Get("ETag"), Modified: header.Get("Last-Modified"), Yield: *found}
	if w.secrets.Hide(cached.ETag) != cached.ETag {
		cached.ETag = ""
	}
	// A page may change again within the second in which it was fetched, and keep its date.
	if cached.ETag == "" && (cached.Modified == "" || cached.Modified == header.Get("Date")) {
		return nil
	}
	if entry, err := json.Marshal(cached); err == nil && len(entry) <= maxCacheEntry {
		return entry
	}
	return nil
}
