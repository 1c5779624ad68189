//go:build linux

package faults_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/rig"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// capped runs a command that the system kills at 2 GiB of data or 20 s of processor time.
func capped(t *testing.T, pipeline, command string) clitest.Result {
	f := clitest.NewFolder(t)
	f.Write(file, pipeline)
	binary := f.Program
	f.Program = testenv.Program(t, "prlimit")
	return f.Run("--data=2147483648", "--cpu=20", binary, command, file, "--json")
}

func onePage(address, page string) string {
	return "name: limits\ncrawl: {robots: false, retries: 0, start: [{page: p, url: '" + address + "'}], pages: {p: {item: row, " + page + "}}}\nitems: {row: {fields: {text: string}}}\n"
}

func TestPipelineOverALimit(t *testing.T) {
	t.Parallel()
	// Nothing here is fetched.
	sound := onePage("http://127.0.0.1/", "fields: {text: p}")
	aliases := sound + "imports:\n- item: row\n  mongodb: mongodb://127.0.0.1/db\n  collection: c\n  filter:\n    a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1, 1, 1]\n"
	for n := 1; n < 10; n++ {
		aliases += fmt.Sprintf("    a%d: &a%[1]d [%s]\n", n, strings.Repeat(fmt.Sprintf("*a%d, ", n-1), 10))
	}
	for name, c := range map[string]struct{ pipeline, message string }{
		"size":    {sound + strings.Repeat("#", 4<<20+1-len(sound)), "over 4 MiB"},
		"aliases": {aliases, "aliases"},
		"nesting": {sound + "owner: " + strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000), file},
		"range":   {onePage("http://127.0.0.1/{1..10000001}", "fields: {text: p}"), "more than 10000000 URLs"},
		"ranges":  {onePage("http://127.0.0.1/{1..4294967296}/{1..4294967296}", "fields: {text: p}"), "more than 10000000 URLs"},
	} {
		t.Run(name, func(t *testing.T) { capped(t, c.pipeline, "lint").Expect(2, c.message) })
	}
}

func TestPageOverALimit(t *testing.T) {
	t.Parallel()
	const markup, lost = "fields: {text: p}", stat.LostReason + "/"
	send := func(contentType string, parts ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			for _, part := range parts {
				_, _ = io.WriteString(w, part) // the client may have had enough
			}
		}
	}
	nested := func(open, inner, shut string, depth int) string {
		return strings.Repeat(open, depth) + inner + strings.Repeat(shut, depth)
	}
	redirects := func(hops int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if len(r.URL.Path) <= hops {
				http.Redirect(w, r, r.URL.Path+"x", http.StatusFound)
			}
			fmt.Fprint(w, "<p>here")
		}
	}
	mebibyte := strings.Repeat("x", 1<<20)
	for name, c := range map[string]struct {
		site       http.HandlerFunc
		page, stat string // the stat must be 1
	}{
		"size": {send("text/html", append(slices.Repeat([]string{mebibyte}, 64), "x")...), markup, lost + "too_large"},
		"unpacked size": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html")
			w.Header().Set("Content-Encoding", "gzip")
			packer, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
			_, _ = io.WriteString(packer, strings.Repeat(mebibyte, 64)+"x") // the client may have had enough
			_ = packer.Close()
		}, markup, lost + "too_large"},
		"HTML nesting":    {send("text/html", nested("<div>", "<p>x", "</div>", 513)), markup, lost + "bad_markup"},
		"XML nesting":     {send("application/xml", `<?xml version="1.0"?>`, nested("<a>", "<p>x</p>", "</a>", 512)), "fields: {text: {xpath: //p}}", lost + "bad_markup"},
		"JSON nesting":    {send("application/json", nested("[", `{"text": "x"}`, "]", 10_000)), "fields: {text: {json: $..text}}", lost + "bad_json"},
		"20 redirects":    {redirects(20), markup, stat.Scraped},
		"21 redirects":    {redirects(21), markup, lost + "redirect_loop"},
		"URL length":      {send("text/html", `<p>x<a href="/`, mebibyte[:8192], `">`), markup + ", follow: [{css: a, page: p}]", stat.LinksTooLong},
		"the largest row": {send("text/html", "<p>", strings.Repeat(mebibyte, 15)), markup, stat.Scraped},
		"row size":        {send("text/html", "<p>x", strings.Repeat(mebibyte, 15)), markup, stat.Dropped},
	} {
		t.Run(name, func(t *testing.T) {
			result := capped(t, onePage(rig.Serve(t, c.site)+"/", c.page), "crawl")
			if stats := result.Report().Stats; stats.Get(c.stat) != 1 || result.Code > 1 {
				t.Errorf("exit %d, and %s is %v, want 1\n%.2000s", result.Code, c.stat, stats.Get(c.stat), result.Stdout)
			}
		})
	}
}
