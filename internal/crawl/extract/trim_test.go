package extract

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// selection is the selectors of one kind of page.
type selection struct{ rows, field, link string }

// compare extracts from a page with and without trimming, and reports whether it was trimmed.
func (s selection) compare(t *testing.T, body []byte) bool {
	compile := func(css string, use Use) *Query {
		query, err := Compile(Selector{CSS: css, Whitespace: map[Use]string{List: "keep", Links: "keep"}[use]}, use)
		if err != nil {
			t.Fatal(err)
		}
		return query
	}
	var rows *Query
	if s.rows != "" {
		rows = compile(s.rows, Rows)
	}
	field, link := compile(s.field, List), compile(s.link, Links)
	trimmer := NewTrimmer(rows, []*Query{field}, []*Query{link})
	if trimmer.parse(body) == nil {
		return false
	}
	yield := func(trimmer *Trimmer) string {
		page := &Document{Header: http.Header{"Content-Type": {"text/html; charset=utf-8"}}, Trimmer: trimmer}
		if err := page.Parse(body, Markup, ""); err != nil {
			t.Skip(err) // only the whole page is too deep
		}
		nodes := []Node{page.Root()}
		if rows != nil {
			nodes = rows.Rows(page.Root(), nil)
		}
		links, _ := link.Find(page.Root(), nil)
		text := fmt.Sprintf("%q %v", page.Base("http://site.test/"), links)
		for _, node := range nodes {
			found, _ := field.Find(node, nil)
			text += fmt.Sprint("\n", found)
		}
		return text
	}
	if trimmed, whole := yield(trimmer), yield(nil); trimmed != whole {
		t.Fatalf("%+v on %.2000q\ntrimmed: %.500s\nwhole: %.500s", s, body, trimmed, whole)
	}
	return true
}

func randomSelection(random *rand.Rand, name func() string) selection {
	selector := func() string {
		forms := []string{".A", ".A", ".A", "#A", ".A a", ".A > *", ".A .B", "div .A", "body.B .A", "b .A", ".A, .B", ".A:first-child", ".A:last-child", ".A + *", ".A[href]", "p", "div:last-child p", "::text",
			"body > .A", "li .A", "p .A", "a .A", "h1 > .A", ".A:nth-child(2)", "div > div > .A"}
		return strings.NewReplacer("A", name(), "B", name()).Replace(forms[random.IntN(len(forms))])
	}
	s := selection{field: selector(), link: selector()}
	if random.IntN(2) == 0 {
		s.rows = strings.Replace(selector(), "::text", "li", 1)
	}
	return s
}

// malformed makes tag soup in which the wanted classes come early and the troublemakers anywhere.
func malformed(random *rand.Rand) []byte {
	tags := strings.Fields("div div div p p span li ul a a b i font nobr table tr td caption select option svg math template form h1 button object " +
		"script style textarea title noscript head body html frameset base br img plaintext my-tag")
	oddities := []string{"text", " ", "<!--", "-->", "<", ">", `"`, "&amp;", "\x00", "<![CDATA[", "]]>", "<!DOCTYPE html>", `<i class="&#120;">`, `<i class="q&#32x">`, `<i CLASS=y>`, `<i class="z&lowbar;z">`}
	var page strings.Builder
	var open []string
	for n, length := 0, 4+random.IntN(40); n < length; n++ {
		tag := tags[random.IntN(len(tags))]
		if random.IntN(2) == 0 {
			tag = tags[random.IntN(12)]
		}
		switch kind := random.IntN(20); {
		case kind < 8:
			attribute := ""
			if n < length/2 || tag == "body" && random.IntN(4) == 0 {
				attribute = fmt.Sprintf(" %s=%s", []string{"class", "class", "id"}[random.IntN(3)], []string{"x", "y", "z_z", `"x y"`}[random.IntN(4)])
			}
			fmt.Fprintf(&page, "<%s href=%d%s>%[2]d", tag, n, attribute)
			open = append(open, tag)
		case kind < 16 && len(open) > 0:
			fmt.Fprintf(&page, "</%s>", open[len(open)-1])
			open = open[:len(open)-1]
		case kind < 19:
			fmt.Fprintf(&page, "</%s>", tag)
		default:
			page.WriteString(oddities[random.IntN(len(oddities))])
		}
	}
	return []byte(page.String() + strings.Repeat(" filler", 30))
}

// withMenus puts menus, most of them plainly nested, at the start of the soup or into it.
func withMenus(random *rand.Rand, soup []byte) []byte {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var element func(tag string, depth int) string
	element = func(tag string, depth int) string {
		text := "<" + tag + pick("", "", "", ` title="a"`, ` alt=""`, " b='c'", "/") + ">"
		if random.IntN(40) == 0 {
			text = "<" + tag + pick(` b="c>`, " b= 'c>", ` b=c"d e="f>`, " b=c <div>", " b <ul>", ` class="&#120;">`, "><!--", "></div>", "></li>", "\t>")
		}
		for range random.IntN(min(depth+1, 4)) {
			inner := pick("a", "span", "i", "b")
			if tag == "ul" && random.IntN(9) > 0 {
				inner = "li"
			} else if random.IntN(3) == 0 {
				inner = pick("div", "div", "ul", "ul", "p", "li", "h1", "h2", "button", "nav", "input", "form", "table")
			}
			text += element(inner, depth-1)
		}
		if tag == "div" || tag == "ul" {
			text += strings.Repeat(".", shortestMenu)
		}
		return text + "</" + tag + ">"
	}
	page := pick("<body>", "<body>", "<body class=x>", "<html class=y><body>", "<!--<body>")
	for range 1 + random.IntN(3) {
		page += pick("", "", "", "<div>", "<ul><li>", "<li><div>", "<p>", "<h1>", "<a>", "<b>", "<p><b></p>", "<button>", "<table>", "<div><table ", "<svg>", "<select>", "<script>", "<p ")
		page += element(pick("div", "ul"), 3)
	}
	return append([]byte(page), soup...)
}

func TestLeavingMenusOutChangesNothing(t *testing.T) {
	// The inner </h1> closes the outer heading, as <h2> has closed its own.
	selection{field: "h1 .x", link: ".x"}.compare(t, []byte("<body><h1><div>"+strings.Repeat(".", shortestMenu)+"<h1><h2></h2></h1></div><p class=x>x</p>"))
	random, shortened := rand.New(rand.NewPCG(1, 1)), 0
	for range 20_000 {
		body := withMenus(random, malformed(random))
		if soupSelection(random).compare(t, body) && findMenus(body, 0) != nil {
			shortened++
		}
	}
	if t.Logf("%d had menus and were trimmed", shortened); shortened < 1000 {
		t.Error("too few were trimmed to tell")
	}
}

func soupSelection(random *rand.Rand) selection {
	return randomSelection(random, func() string { return []string{"x", "y", "z_z"}[random.IntN(3)] })
}

func TestTrimmingChangesNothingOnMalformedPages(t *testing.T) {
	random, trimmed := rand.New(rand.NewPCG(1, 1)), 0
	for range 40_000 {
		if soupSelection(random).compare(t, malformed(random)) {
			trimmed++
		}
	}
	if t.Logf("%d were trimmed", trimmed); trimmed < 3000 {
		t.Error("too few were trimmed to tell")
	}
}

func FuzzTrimmingChangesNothing(f *testing.F) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 2))
		f.Add(seed, malformed(random))
		f.Add(seed, withMenus(random, malformed(random)))
	}
	f.Fuzz(func(t *testing.T, seed uint64, body []byte) {
		soupSelection(rand.New(rand.NewPCG(seed, 3))).compare(t, body)
	})
}

func TestTrimmingChangesNothingOnDebianPages(t *testing.T) {
	className := regexp.MustCompile(`class="([a-zA-Z][\w-]*)`)
	random, trimmed := rand.New(rand.NewPCG(1, 1)), 0
	for _, root := range []string{"/usr/share/doc/postgresql-doc-15/html/", "/usr/share/doc/python3.11/html/"} {
		if err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".html" {
				return err
			}
			body, err := os.ReadFile(path)
			names := className.FindAllSubmatch(body, 200)
			for i := 0; i < 6 && names != nil; i++ {
				if randomSelection(random, func() string { return string(names[random.IntN(len(names))][1]) }).compare(t, body) {
					trimmed++
				}
			}
			return err
		}); err != nil {
			testenv.Unavailable(t, err)
		}
	}
	if t.Logf("%d were trimmed", trimmed); trimmed < 300 {
		t.Error("too few were trimmed to tell")
	}
}
