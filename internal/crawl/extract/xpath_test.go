package extract

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/crawlgate/crawlgate/internal/crawl/xpath"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// xpathMaker writes documents in which every text and attribute differs, and expressions for them.
type xpathMaker struct {
	*rand.Rand
	count    int
	elements []int
}

func (m *xpathMaker) oneOf(choices ...string) string { return choices[m.IntN(len(choices))] }

func (m *xpathMaker) unique() string {
	m.count++
	return fmt.Sprintf(m.oneOf("%d", "%d", "%d.25", "-%d", "w%d", " x  %d "), m.count)
}

func (m *xpathMaker) element(depth int) string {
	m.count++
	m.elements = append(m.elements, m.count)
	name := m.oneOf("a", "b", "div", "p:c")
	text := fmt.Sprintf(`<%s n="e%d"`, name, m.count)
	if m.IntN(2) == 0 {
		text += fmt.Sprintf(` k="%s"`, m.unique())
	}
	if m.IntN(8) == 0 {
		text += fmt.Sprintf(` xml:lang="%s-%d"`, m.oneOf("de", "EN"), m.count)
	}
	text += ">"
	// libxml2 sorts text wrongly if it follows an element that has elements inside, so none does.
	for n := range min(depth*2, 1+m.IntN(4)) {
		if (n == 0 || depth == 1) && m.IntN(2) == 0 {
			text += m.unique()
		}
		text += m.element(depth - 1)
	}
	if depth <= 1 && m.IntN(3) > 0 {
		text += m.unique()
	}
	return text + "</" + name + ">"
}

// fill replaces each of N, S, F and B, between braces, by a node set, a string, a number or a boolean. V is any of them.
func (m *xpathMaker) fill(depth int, pattern string) string {
	return placeholder.ReplaceAllStringFunc(pattern, func(found string) string {
		choices := xpathGrammar[found[1]]
		if depth <= 0 {
			return m.fill(0, m.oneOf(choices[0]...))
		}
		return m.fill(depth-m.IntN(2), m.oneOf(choices[min(1, m.IntN(4))]...))
	})
}

var placeholder = regexp.MustCompile(`\{[A-Z]\}`)

// Each rule has its simple forms, and then those that nest. T is a step, A an axis, E a node test and P a predicate.
var xpathGrammar = map[byte][2][]string{
	'V': {{"{N}", "{S}", "{F}", "{B}"}, {"{N}", "{S}", "{F}", "{B}"}},
	'N': {{"{T}", "//{E}", ".", "{T}/{T}"}, {"{T}", "{T}/{T}", "//{T}", ".//{T}", "/r/{T}", "{T}//{T}", "({N} | {N})", "({N})[{P}]", "({N})/{T}", "({N})[{P}][{P}]", "../{T}", "{T}/@*", "{T}/@k"}},
	'T': {{"{E}", "{A}::{E}"}, {"{A}::{E}", "{A}::{E}[{P}]", "{A}::{E}[{P}]", "{E}[{P}]", "{A}::{E}[{P}][{P}]", "@k", "@*[{P}]", ".."}},
	'A': {xpathAxes, xpathAxes},
	'E': {{"*", "node()", "a", "div"}, {"*", "*", "node()", "text()", "a", "b", "div", "p:c", "p:*"}},
	'P': {{"1", "2", "last()", "@k"}, {"1", "2", "last()", "last()-1", "position()<3", "position() mod 2=0", "position()=last()", "{V}", "{B}", "{N}", "position()>{F}"}},
	'S': {{"'1'", "'w'", "''", "' '", "name()", "string(@k)"}, {"string({V})", "concat({V},'|',{V})", "substring({V},{F})", "substring({V},{F},{F})", "substring-before({V},{S})",
		"substring-after({V},{S})", "normalize-space({V})", "normalize-space()", "translate({V},'12w1','ab')", "name({N})", "local-name({N})", "namespace-uri({N})"}},
	'F': {{"0", "1", "2", "3", "1.5", ".1", "7"}, {"count({N})", "count({N})", "sum({N})", "number({V})", "number()", "string-length({V})", "floor({F})", "ceiling({F})", "round({F})", "- {F}",
		"{F} + {F}", "{F} - {F}", "{F} * {F}", "{F} div {F}", "({F}) mod {F}", "({V}) + ({V})"}},
	'B': {{"true()", "false()", "lang('en')"}, {"not({V})", "boolean({V})", "({V} = {V})", "({V} != {V})", "({V} < {V})", "({V} >= {V})", "({V} > {V})", "({V} <= {V})", "({V} and {V})", "({V} or {V} and {V})",
		"contains({V},{S})", "starts-with({V},{S})"}},
}

var (
	xpathAxes = strings.Fields("child descendant descendant-or-self self parent ancestor ancestor-or-self following following-sibling preceding preceding-sibling")
	// In its shell xmllint numbers the nodes of a set, and shows the text of each, or that of its first attribute.
	shownNode = regexp.MustCompile(`(?m)^\d+ +(?:/|(?s:.*?)content=(.*))$`)
	exponent  = regexp.MustCompile(`\de[-+]\d`)
)

func describeNodes(nodes []xpath.Node) (shown string) {
	for _, node := range nodes {
		switch {
		case node.Attribute != nil:
			shown += node.Attribute.Val
		case node.Tree.Type == html.ElementNode:
			shown += node.Tree.Attr[0].Val
		default:
			shown += node.Tree.Data
		}
		shown += ";"
	}
	return shown
}

func TestXPathAgreesWithLibxml2(t *testing.T) {
	xmllint, file := testenv.Program(t, "xmllint"), filepath.Join(t.TempDir(), "page.xml")
	const seeds = 20
	telling := 0
	for seed := range uint64(seeds) {
		m := &xpathMaker{Rand: rand.New(rand.NewPCG(seed, 1))}
		body := `<r n="e0" xmlns:p="urn:p">` + m.element(2) + m.element(3) + m.element(1) + "</r>"
		page := &Document{Header: http.Header{"Content-Type": {"text/xml"}}}
		if err := page.Parse([]byte(body), Markup, ""); err != nil || os.WriteFile(file, []byte(body), 0o600) != nil {
			t.Fatal("cannot set the page up:", err)
		}
		var sources, results []string
		script := "setns p=urn:p\n"
		for len(sources) < 600 {
			source := m.fill(1+m.IntN(3), m.oneOf("{N}", "{N}", "string({S})", "string({F})", "string({B})"))
			if len(source) > 300 { // the shell cuts long lines
				continue
			}
			compiled, err := xpath.Compile(source)
			if err != nil {
				t.Fatalf("%s: %v", source, err)
			}
			for range 3 { // the second and third meet what the first left on the page
				row := fmt.Sprintf("//*[@n='e%d']", m.elements[m.IntN(len(m.elements))])
				rows, _ := Compile(Selector{XPath: row}, Rows)
				result := compiled.Evaluate(page.xpathView(), xpath.Node{Tree: rows.Rows(page.Root(), nil)[0].element})
				if nodes, isSet := result.([]xpath.Node); isSet {
					result = describeNodes(nodes)
				} else if text := fmt.Sprint(result); len(text) >= 40 {
					result = text[:40] + "..."
				}
				sources, results = append(sources, source+" in "+row), append(results, fmt.Sprint(result))
				script += "cd " + row + "\nxpath " + source + "\n"
			}
		}
		shell := exec.Command(xmllint, "--shell", file)
		shell.Stdin = strings.NewReader(script)
		output, err := shell.Output()
		answers := strings.Split(string(output), "Object is ")[1:]
		if err != nil || len(answers) != len(sources) {
			t.Fatalf("xmllint gave %d answers to %d questions: %v", len(answers), len(sources), err)
		}
		for i, answer := range answers {
			want, isText := strings.CutPrefix(answer, "a string : ")
			if want, _, _ = strings.Cut(want, "\n"); !isText {
				want = ""
				for _, node := range shownNode.FindAllStringSubmatch(answer, -1) {
					want += node[1] + ";"
				}
			}
			if want != "" {
				telling++
			}
			if results[i] != want && !exponent.MatchString(want) {
				t.Errorf("seed %d: %s\n got %q\nwant %q", seed, sources[i], results[i], want)
			}
		}
	}
	if telling < seeds*300 {
		t.Errorf("only %d answers were not empty", telling)
	}
}

func TestXPathOnHTML(t *testing.T) {
	page := &Document{}
	if err := page.Parse([]byte(`<!DOCTYPE html><h2 id=a>A</h2><h2 id=b>B</h2><div><p><span>in</span></p><span>out</span><!--note--><i>9.95</i></div>`), Markup, ""); err != nil {
		t.Fatal(err)
	}
	divs, _ := Compile(Selector{CSS: "div"}, Rows)
	rows := divs.Rows(page.Root(), nil)
	for source, want := range map[string]string{
		"concat(p/span[1], ' ', span)": "in out", "(preceding::h2)[1]": "A", "preceding::h2[1]": "B", "comment()": "note", "count(/node())": "1", "id('b a')": "A",
		"0.1 + 0.2": "0.3", "i * 1": "9.95", "- 0": "0", "1 div 0": "+Inf", "string(-1 div 0)": "-Infinity", "string(12345678901 + 1)": "12345678902",
		"//h2[matches(@id, '^[b-z]$')]": "B", "matches(span, concat('^', 'o'))": "true", "replace(i, '(9)[.]', '$1x')": "9x95",
		"string-join(.//span, '+')": "in+out", "lower-case(//h2[ends-with(@id, 'b')])": "b", "substring('größe', 3, 2)": "öß", "count(div) * 2 div 1": "0",
	} {
		query, err := Compile(Selector{XPath: source}, One)
		if err != nil {
			t.Fatal(err)
		}
		if found, _ := query.Find(rows[0], nil); len(found) != 1 || found[0].Text != want {
			t.Errorf("%s gave %v, want %s", source, found, want)
		}
	}
	for _, source := range []string{"//", "a[", "a[]", "'a", "count()", "count(1)", "1 | a", "'a'/b", "$x", "up::a", "a b", "concat(a,)", "@", "a/", "not(", "matches(a, '(')", " "} {
		if _, err := xpath.Compile(source); err == nil {
			t.Errorf("%q was compiled", source)
		}
	}
}

func BenchmarkXPathInEachRow(b *testing.B) {
	rows, _ := Compile(Selector{CSS: "div"}, Rows)
	for _, source := range []string{"//h1", "preceding::h2[1]", "preceding::*[2]", "preceding-sibling::h2[1]", "following::h3", "../h2", "count(//div)", "(//div)[last()]"} {
		query, _ := Compile(Selector{XPath: source}, One)
		for _, size := range []int{1000, 10000} {
			body := []byte("<h1>a</h1><h2>b</h2>" + strings.Repeat("<div><b>c</b></div>", size) + "<h3>d</h3>")
			b.Run(fmt.Sprint(source, "/", size), func(b *testing.B) {
				for b.Loop() {
					page := &Document{}
					_ = page.Parse(body, Markup, "")
					found := rows.Rows(page.Root(), nil)
					for _, row := range found {
						query.Find(row, nil)
					}
				}
			})
		}
	}
}

// A page's evaluations share what they have worked out, which must not change a result.
func FuzzXPath(f *testing.F) {
	for _, source := range []string{"//b[2]/preceding::*[1]/@k | ../text()", "concat(name(), substring(., 1 div 0), count(id('a')/..))", "sum(//@k) > -last() and lang('de')"} {
		f.Add(source, "<div lang=de id=a k=1>x<b k=2>3</b><b><!--c--><i>y</i></b></div>")
	}
	f.Fuzz(func(t *testing.T, source, body string) {
		compiled, err := xpath.Compile(source)
		// A computed regex may panic, and each nested path multiplies the time.
		if err != nil || strings.Contains(source, "matches") || strings.Contains(source, "replace") || strings.Count(source, "[") > 3 || len(body) > 200 {
			return
		}
		root, err := html.Parse(strings.NewReader(body))
		if err != nil {
			return
		}
		shared := &xpath.Document{Root: root}
		for node := range root.Descendants() {
			at := xpath.Node{Tree: node}
			if got, alone := fmt.Sprint(compiled.Evaluate(shared, at)), fmt.Sprint(compiled.Evaluate(&xpath.Document{Root: root}, at)); got != alone {
				t.Fatalf("got %s, and alone %s", got, alone)
			}
		}
	})
}
