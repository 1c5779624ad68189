package draft

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/repair"
	"github.com/crawlgate/crawlgate/items"
)

// Text returns the pipeline file.
func (d *Draft) Text(name string) string {
	var text strings.Builder
	line := func(format string, arguments ...any) { fmt.Fprintf(&text, format+"\n", arguments...) }
	fields, kind := d.Fields, "list"
	if d.Rows == nil {
		kind = "page"
		if !slices.ContainsFunc(fields, func(field Field) bool { return strings.EqualFold(field.Name, "url") }) {
			fields = append(slices.Clip(fields), Field{Field: items.Field{Name: "url", Kind: items.URL}, Selector: extract.Selector{From: extract.FromURL}, isKey: true})
		}
	}
	line("# See what a page yields with `crawlgate try`.")
	line("name: %s", name)
	line("store: ${STORE:-}          # mongodb://host/DATABASE; empty means data/%s.sqlite", name)
	line("warehouse: ${WAREHOUSE:-}  # postgres://...; empty means data/%s.duckdb", name)
	line("\ncrawl:\n  start:                   # add more such pages, a range such as {1..50}, or a sitemap")
	line("    - {url: %s, page: %s}", strconv.Quote(d.Start), kind)
	if d.Paginate != "" {
		line("  max_pages: 50            # remove this once the selectors are right")
	}
	line("  pages:\n    %s:\n      item: items", kind)
	if d.Rows != nil {
		line("      rows: %s", repair.Written(*d.Rows))
	}
	line("      fields:")
	for _, field := range fields {
		line("        %s: %s", repair.Quoted(field.Name), repair.Written(field.Selector))
	}
	if d.Paginate == Unfinished {
		line("      # %s", UnfinishedAdvice)
	}
	if d.Paginate != "" {
		line("      paginate: %s", d.Paginate)
	}
	line("\nitems:\n  items:")
	if at := slices.IndexFunc(fields, func(field Field) bool { return field.isKey }); at >= 0 {
		line("    key: %s", fields[at].Name)
	}
	line("    fields:")
	for _, field := range fields {
		declared := string(field.Kind)
		if field.List {
			declared += ", list: true"
		}
		if field.Format != "" {
			declared += ", format: " + strconv.Quote(field.Format)
		}
		if declared != string(field.Kind) {
			declared = "{type: " + declared + "}"
		}
		line("      %s: %s", repair.Quoted(field.Name), declared)
	}
	line("\nalerts:\n  - slack: {webhook: \"${SLACK_WEBHOOK_URL:-}\"}")
	return text.String()
}
