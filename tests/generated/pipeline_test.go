package generated

import (
	"cmp"
	"fmt"
	"strings"
)

// pipeline returns the file that a user would write for the site. It sets no monitor but
// volume under until: known, where a night's count says nothing.
func (p plan) pipeline() string {
	rows, link, category := "li.product", "css: a.more", "css: a.category"
	fields := map[string]string{"id": `"::attr(data-id)"`, "name": ".name", "price": ".price"}
	if p.Sifted {
		rows += ".stocked"
	}
	if p.Look == api {
		rows, link, category = `{json: "$.data[*]"}`, "json: $.url", `json: "$.categories[*]"`
		fields = map[string]string{"id": "{json: $.id}", "name": "{json: $.name}", "price": "{json: $.price}"}
		if p.Sifted {
			rows = `{json: "$.data[?@.stocked == true]"}`
		}
		if p.Detail == linked {
			link = `json: "$.data[*].url"`
		}
	}
	take := func(names ...string) string {
		for i, name := range names {
			names[i] = name + ": " + fields[name]
		}
		return "{" + strings.Join(names, ", ") + "}"
	}

	var list, follows []string
	product := ""
	key, columns := "key: id, ", "id: int, name: {type: string, validate: required}, price: decimal"
	switch {
	case p.Keyless:
		list, key, columns = []string{"item: products", "rows: " + rows, "fields: " + take("price")}, "", "price: decimal"
	case p.Detail == listOnly:
		list = []string{"item: products", "rows: " + rows, "fields: " + take("id", "name", "price")}
	case p.Detail == linked:
		follows, product = []string{"{" + link + ", page: product}"}, take("name", "price")
	case p.Detail == carried:
		list = []string{"item: products", "rows: " + rows, "fields: " + take("price")}
		follows, product = []string{"{" + link + ", page: product, carry: price}"}, take("name")
	}
	if product != "" {
		product = fmt.Sprintf("    product: {item: products, fields: {id: {from: url, regex: '/p/(\\d+)'}, %s}\n", product[1:])
	}

	paginate := map[paging]string{
		numbered: "param: page", byOffset: fmt.Sprintf("param: offset, start: 0, step: %d", p.PerPage), byNext: "next: a.onward",
		byCursor: "next: {json: $.next}, param: after", linkHeader: "next: {link: next}",
	}[p.Paging]
	if p.Paging == byNext && p.Look == api {
		paginate = "next: {json: $.next}"
	}
	monitors, loadMode := "", p.Mode
	if p.Mode == untilKnown {
		paginate, monitors, loadMode = paginate+", until: known", "monitors: {volume: off}\n", merge
	}
	if p.Paging == byPager {
		follows = append(follows, "{css: .pager a, page: list}")
	} else {
		list = append(list, "paginate: {"+paginate+"}")
	}
	if follows != nil {
		list = append(list, "follow: ["+strings.Join(follows, ", ")+"]")
	}
	timeout := ""
	for _, n := range p.Nights {
		if n.Fault == stall {
			timeout = "3s"
		}
	}
	return fmt.Sprintf(`name: shop
crawl:
  start: {url: "${BASE}/", page: home}
  retries: 0
  timeout: %s
  pages:
    home: {follow: {%s, page: list}}
    list: {%s}
%sitems:
  products: {%sfields: {%s}, load: {mode: %s}}
%s`, cmp.Or(timeout, "30s"), category, strings.Join(list, ", "), product, key, columns, loadMode, monitors)
}
