package extract

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/andybalholm/cascadia"
)

// anchor is a step of a CSS selector that only an element with a certain class
// or id can match. Where that name last stands in a page's bytes, matches end.
type anchor struct {
	step    cascadia.Matcher
	name    []byte
	rare    int  // the position in name of its rarest byte
	mayOpen bool // only the element's existence matters, and not its content
}

// Steps that look at no later sibling and no content, joined by descendant and child combinators.
var (
	simpleStep = regexp.MustCompile(`^(?:[\w-]+|\*)?(?:[.#][\w-]+|\[[\w-]+(?:[~|^$*]?=(?:[\w-]+|"[^"\\]*"|'[^'\\]*'))?\]|:first-(?:child|of-type)|:nth-(?:child|of-type)\([\w+-]+\))*$`)
	stepName   = regexp.MustCompile(`^[^[:]*[.#]([\w-]+)`)
)

// anchors returns one anchor for each selector of the query's group, or false if one has none.
func (q *Query) anchors() ([]anchor, bool) {
	var anchors []anchor
	for _, alternative := range q.alternatives {
		own, ok := alternative.anchors()
		if anchors = append(anchors, own...); !ok {
			return nil, false
		}
	}
	if q.alternatives != nil || q.needs == Unparsed && !q.IsNested() || q.needs == JSON && !q.IsNested() {
		return anchors, true
	} else if !q.startsAtCSS() {
		return nil, false
	}
	for selector := range strings.SplitSeq(q.cssText, ",") {
		var last anchor
		steps := strings.Fields(strings.ReplaceAll(selector, ">", " "))
		for i, step := range steps {
			matcher, err := cascadia.Parse(step)
			if err != nil || !simpleStep.MatchString(step) {
				return nil, false
			}
			if name := stepName.FindStringSubmatch(step); name != nil {
				last = anchor{matcher, []byte(name[1]), rarestByte(name[1]), q.use == Rows && q.selectsElements() && i == len(steps)-1}
			}
		}
		if last.step == nil {
			return nil, false
		}
		anchors = append(anchors, last)
	}
	return anchors, true
}

func (q *Query) startsAtCSS() bool {
	return q.XPath+q.cellSource()+q.dataSource() == "" && !q.IsNested()
}

// selectsElements reports whether a query's rows are elements of the page as they stand, so that their content may come later.
func (q *Query) selectsElements() bool { return q.path == nil && q.Split == "" && !q.makesTextRows() }

func rarestByte(name string) (at int) {
	const commonFirst = "eatisnrolcdphmug-f0b1v2ywk_x"
	rank := func(b byte) uint { return uint(strings.IndexByte(commonFirst, b)) } // one that is not listed is rarest
	for i := range len(name) {
		if rank(name[i]) > rank(name[at]) {
			at = i
		}
	}
	return at
}

func isNameByte(b byte) bool {
	return b|0x20 >= 'a' && b|0x20 <= 'z' || b >= '0' && b <= '9' || b == '-' || b == '_'
}

// nextIn returns where the name next stands as a word of its own, from a position on, or -1.
func (a *anchor) nextIn(body []byte, from int) int {
	for at := from + a.rare; at < len(body); at++ {
		skip := bytes.IndexByte(body[at:], a.name[a.rare])
		if skip < 0 {
			break
		}
		at += skip
		start := at - a.rare
		if end := start + len(a.name); start > 0 && end < len(body) && body[start] == a.name[0] && bytes.Equal(body[start:end], a.name) &&
			!isNameByte(body[start-1]) && !isNameByte(body[end]) && body[end] != '=' {
			return start
		}
	}
	return -1
}

// lastIn returns where the name last stands, from a position on, or -1.
func (a *anchor) lastIn(body []byte, from int) int {
	last := -1
	for at := a.nextIn(body, from); at >= 0; at = a.nextIn(body, at+1) {
		last = at
	}
	return last
}

// guessEnd returns where the element whose start tag holds a position probably ends. A wrong guess costs only time.
func (a *anchor) guessEnd(body []byte, position int) int {
	afterTag := func(at int) int {
		if skip := bytes.IndexByte(body[at:], '>'); skip >= 0 {
			return at + skip + 1
		}
		return len(body)
	}
	start := bytes.LastIndexByte(body[:position], '<') + 1
	length := 0
	for start+length < position && isNameByte(body[start+length]) {
		length++
	}
	tag := body[start : start+length]
	if a.mayOpen || length == 0 || voidTags[string(tag)] {
		return afterTag(position)
	}
	for at, depth := position, 1; ; {
		skip := bytes.IndexByte(body[at:], '<')
		if skip < 0 {
			return len(body)
		}
		at += skip + 1
		rest, closes := bytes.CutPrefix(body[at:], []byte("/"))
		if !bytes.HasPrefix(rest, tag) || len(rest) > length && isNameByte(rest[length]) {
			continue
		}
		depth++
		if closes {
			depth -= 2
		}
		if depth == 0 {
			return afterTag(at)
		}
	}
}

var voidTags = map[string]bool{"img": true, "input": true, "meta": true, "link": true, "br": true, "hr": true, "source": true}
