package xpath

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

type function struct {
	gives        kind
	fewest, most int  // arguments. A single one that is left out is the context node
	takesNodes   bool // as its first argument
	takesRegex   bool // as its second
	reads        reads
	call         func(c context, arguments []expr) any
}

var functions = map[string]function{
	"last":     {gives: number, reads: readsSize, call: func(c context, _ []expr) any { return float64(c.size) }},
	"position": {gives: number, reads: readsPosition, call: func(c context, _ []expr) any { return float64(c.position) }},
	"count":    {gives: number, fewest: 1, most: 1, takesNodes: true, call: func(c context, a []expr) any { return float64(len(a[0].nodes(c))) }},
	"sum":      {gives: number, fewest: 1, most: 1, takesNodes: true, call: sum},
	"id":       {gives: nodeSet, fewest: 1, most: 1, call: byID},

	"name":          ofFirstNode((*Document).name),
	"local-name":    ofFirstNode(func(d *Document, n Node) string { name := d.name(n); return name[strings.IndexByte(name, ':')+1:] }),
	"namespace-uri": ofFirstNode(namespaceOf),

	"string":           ofText(text, func(s string) any { return s }),
	"string-length":    ofText(number, func(s string) any { return float64(utf8.RuneCountInString(s)) }),
	"normalize-space":  ofText(text, func(s string) any { return strings.Join(words(s), " ") }),
	"starts-with":      ofTwoTexts(boolean, strings.HasPrefix),
	"contains":         ofTwoTexts(boolean, strings.Contains),
	"substring-before": ofTwoTexts(text, func(s, mark string) string { return s[:max(0, strings.Index(s, mark))] }),
	"substring-after":  ofTwoTexts(text, func(s, mark string) string { _, after, _ := strings.Cut(s, mark); return after }),
	"substring":        {gives: text, fewest: 2, most: 3, call: substring},
	"translate":        {gives: text, fewest: 3, most: 3, call: translate},
	"concat":           {gives: text, fewest: 2, most: math.MaxInt, call: concat},

	"boolean": {gives: boolean, fewest: 1, most: 1, call: func(c context, a []expr) any { return a[0].holds(c) }},
	"not":     {gives: boolean, fewest: 1, most: 1, call: func(c context, a []expr) any { return !a[0].holds(c) }},
	"true":    {gives: boolean, call: func(context, []expr) any { return true }},
	"false":   {gives: boolean, call: func(context, []expr) any { return false }},
	"lang":    {gives: boolean, fewest: 1, most: 1, reads: readsNode, call: isInLanguage},

	"number":  {gives: number, most: 1, call: func(c context, a []expr) any { return a[0].number(c) }},
	"floor":   ofNumber(math.Floor),
	"ceiling": ofNumber(math.Ceil),
	"round":   ofNumber(round),

	// From XPath 2.0, as people expect them.
	"ends-with":   ofTwoTexts(boolean, strings.HasSuffix),
	"string-join": {gives: text, fewest: 2, most: 2, takesNodes: true, call: join},
	"matches":     {gives: boolean, fewest: 2, most: 2, takesRegex: true, call: func(c context, a []expr) any { return a[1].regex(c).MatchString(a[0].text(c)) }},
	"replace":     {gives: text, fewest: 3, most: 3, takesRegex: true, call: replace},
	"lower-case":  ofText(text, func(s string) any { return strings.ToLower(s) }),
}

func ofText(gives kind, f func(string) any) function {
	return function{gives: gives, most: 1, call: func(c context, a []expr) any { return f(a[0].text(c)) }}
}

func ofTwoTexts[T string | bool](gives kind, f func(a, b string) T) function {
	return function{gives: gives, fewest: 2, most: 2, call: func(c context, a []expr) any { return f(a[0].text(c), a[1].text(c)) }}
}

func ofNumber(f func(float64) float64) function {
	return function{gives: number, fewest: 1, most: 1, call: func(c context, a []expr) any { return f(a[0].number(c)) }}
}

func ofFirstNode(f func(*Document, Node) string) function {
	return function{gives: text, most: 1, takesNodes: true, call: func(c context, a []expr) any {
		if nodes := a[0].nodes(c); len(nodes) > 0 {
			return f(c.document, nodes[0])
		}
		return ""
	}}
}

func words(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return strings.ContainsRune(space, r) })
}

// round takes a half upwards, and keeps the sign of a zero.
func round(n float64) float64 {
	whole := math.Floor(n)
	if n-whole >= 0.5 {
		whole++
	}
	return math.Copysign(whole, n)
}

func sum(c context, arguments []expr) any {
	total := 0.0
	for _, node := range arguments[0].nodes(c) {
		total += toNumber(node.text())
	}
	return total
}

func byID(c context, arguments []expr) any {
	value := arguments[0].eval(c)
	wanted := words(toText(value))
	if nodes, isSet := value.([]Node); isSet {
		for _, node := range nodes {
			wanted = append(wanted, words(node.text())...)
		}
	}
	var found []Node
	for _, id := range withID.matchesIn(c.document, c.document.Root) {
		if name := attributeOf(id.Tree, "id").Val; slices.Contains(wanted, name) {
			found, wanted = append(found, id), slices.DeleteFunc(wanted, func(other string) bool { return other == name })
		}
	}
	return found
}

var withID = &step{axis: following, test: func(_ *Document, n Node) bool { return attributeOf(n.Tree, "id") != nil }}

func namespaceOf(d *Document, n Node) string {
	switch prefix, _, hasPrefix := strings.Cut(d.name(n), ":"); {
	case !d.IsXML || prefix == "" || !hasPrefix && n.Attribute != nil:
		return ""
	case !hasPrefix:
		return n.inherited("xmlns")
	case prefix == "xml":
		return "http://www.w3.org/XML/1998/namespace"
	default:
		return n.inherited("xmlns:" + prefix)
	}
}

func isInLanguage(c context, arguments []expr) any {
	own := c.node.inherited("xml:lang")
	return own != "" && strings.HasPrefix(strings.ToLower(own)+"-", strings.ToLower(arguments[0].text(c))+"-")
}

func substring(c context, arguments []expr) any {
	start, end := round(arguments[1].number(c)), math.Inf(1)
	if len(arguments) == 3 {
		end = start + round(arguments[2].number(c))
	}
	position := 0.0
	return strings.Map(func(r rune) rune {
		position++
		if position >= start && position < end {
			return r
		}
		return -1
	}, arguments[0].text(c))
}

func translate(c context, arguments []expr) any {
	from, to := []rune(arguments[1].text(c)), []rune(arguments[2].text(c))
	return strings.Map(func(r rune) rune {
		switch at := slices.Index(from, r); {
		case at < 0:
			return r
		case at < len(to):
			return to[at]
		}
		return -1
	}, arguments[0].text(c))
}

func concat(c context, arguments []expr) any {
	var all strings.Builder
	for _, argument := range arguments {
		all.WriteString(argument.text(c))
	}
	return all.String()
}

func join(c context, arguments []expr) any {
	var texts []string
	for _, node := range arguments[0].nodes(c) {
		texts = append(texts, node.text())
	}
	return strings.Join(texts, arguments[1].text(c))
}

// Go would read $1x as a group named 1x.
var groupNumber = regexp.MustCompile(`\$(\d+)`)

func replace(c context, arguments []expr) any {
	return arguments[1].regex(c).ReplaceAllString(arguments[0].text(c), groupNumber.ReplaceAllString(arguments[2].text(c), "$${$1}"))
}
