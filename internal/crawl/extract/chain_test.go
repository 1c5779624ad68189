package extract

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

func TestChainsMatchWhatCascadiaDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	oneOf := func(all ...string) string { return all[random.IntN(len(all))] }
	step := func() string {
		return oneOf("div", "p", "*", ".a", "[class~=b]", `[title="x > y, z"]`) +
			oneOf("", "", ":first-child", ":nth-child(2n + 1)", ":has(p, i)", ":not(.a ~ p)", `:contains("1 ")`, ":matches(^[ 12]+)", ":empty")
	}
	chained := 0
	for range 200 {
		var body strings.Builder
		for n := range 60 {
			fmt.Fprint(&body, oneOf(`<div class=a>`, `<div class="b a">`, `<p title="x > y, z">`, `<p>`, `<i></i>`, `<!---->`, `<template>`, `</template>`, `</div>`, `</p>`), n, " ")
		}
		page := &Document{Header: http.Header{}}
		testenv.Must(t, page.Parse([]byte("<!doctype html>"+body.String()), Markup, ""))
		for range 20 {
			css := oneOf("", " ") + step()
			for range 1 + random.IntN(3) {
				css += oneOf(" ", "\n ", ">", " > ", "+", " + ", "~", " ~ ", ",", " , ") + step()
			}
			group, plain := chainsOf(css+oneOf("", " ")), cascadia.MustCompile(css)
			if group == nil {
				continue
			}
			chained++
			for _, shown := range []bool{true, false} {
				page.templates.show(shown)
				for node := range page.root.Descendants() {
					if node.Type == html.ElementNode && group.match(page, node) != plain(node) {
						t.Fatalf("%s in %s: cascadia says %t of %v", css, &body, plain(node), node)
					}
				}
			}
		}
	}
	if chained < 2000 {
		t.Errorf("only %d selectors were chained", chained)
	}
}

func TestAnEarlierStepIsTriedOnceOnEachElement(t *testing.T) {
	const rows = 200
	for _, css := range []string{"table:contains(x) tr", "table:has(td) > * > tr", "tr:first-child ~ tr"} {
		page := &Document{Header: http.Header{}}
		testenv.Must(t, page.Parse([]byte("<table>"+strings.Repeat("<tr><td>x", rows)), Markup, ""))
		query, err := Compile(Selector{CSS: css}, List)
		testenv.Must(t, err)
		first := query.source.(cssSource).chains[0]
		for first.earlier != nil {
			first = first.earlier
		}
		step, tries := first.step, map[*html.Node]int{}
		first.step = cascadia.Selector(func(node *html.Node) bool {
			if tries[node]++; tries[node] > 1 {
				t.Fatalf("%s: tried twice on a %s", css, node.Data)
			}
			return step.Match(node)
		})
		if found, _ := query.Find(page.Root(), nil); len(found) < rows-1 || len(tries) == 0 {
			t.Errorf("%s: %d matches after %d tries", css, len(found), len(tries))
		}
	}
}
