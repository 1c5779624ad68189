// Package outline tells a page that has nothing to list from one that could not be read.
// It compares the shape of a page without rows with that of pages which had some.
package outline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	mostKinds = 600
	// A page of fewer words is told from another by its words too, as it has hardly a shape.
	fewWords = 50
)

// Outline is the shape of a page, without its values.
type Outline struct {
	// Verdict is set where the page speaks for itself, as JSON with an empty list does.
	Verdict Verdict `json:"verdict,omitempty"`
	// Rows counts the page's rows or, without an item, the links that lead on. Links counts its other links.
	Rows  int `json:"rows,omitempty"`
	Links int `json:"links,omitempty"`
	// Frame holds the kinds of element outside the rows, and Inside those in them.
	Frame  []kind `json:"frame,omitempty"`
	Inside []kind `json:"inside,omitempty"`
	// Repeated holds those of the frame that stand more than once.
	Repeated []kind `json:"repeated,omitempty"`
	// List is the element that holds the rows, unless that is the body.
	List kind `json:"list,omitempty"`
	// Row is the first element that was selected as a row.
	Row kind `json:"row,omitempty"`
	// Refusals and Notices are the phrases with which the page turns a visitor away, or says that it has nothing.
	Refusals []string `json:"refusals,omitempty"`
	Notices  []string `json:"notices,omitempty"`
	// Blank is set on a page with neither an element nor a word.
	Blank bool `json:"blank,omitempty"`
	// Closed is set on a page that has its last end tags, and Open on one that lacks them though it has closed its head.
	Closed bool `json:"closed,omitempty"`
	Open   bool `json:"open,omitempty"`
	Bytes  int  `json:"bytes,omitempty"`

	// Text is a digest of the page's words.
	Text    uint64 `json:"-"`
	words   []string
	isTerse bool
}

// kind stands for an element: a hash of the tags from the root down to it, and one of its first class.
type kind uint64

// wholeDocument is in the frame of a page that is no fragment.
const wholeDocument kind = 1

func (k kind) path() uint32 { return uint32(k >> 32) }

func kindOf(element *html.Node, parent kind) kind {
	label := ""
	for _, attribute := range element.Attr {
		if attribute.Key == "class" || attribute.Key == "id" && label == "" {
			label, _, _ = strings.Cut(strings.TrimSpace(attribute.Val), " ")
		}
	}
	// A number names one product or one page, and so do the body's classes.
	if strings.ContainsAny(label, "0123456789") || isRoot(element) {
		label = ""
	}
	return kind(xxh3.HashStringSeed(element.Data, uint64(parent.path()))<<32 | xxh3.HashString(label)>>32)
}

func isRoot(element *html.Node) bool {
	return element.DataAtom == atom.Html || element.DataAtom == atom.Head || element.DataAtom == atom.Body
}

var documentStart = regexp.MustCompile(`(?i)<(!doctype|html|body|\?xml)`)

// Of outlines the tree of a body, which may be nil. rows are the page's rows, and links the other elements that its selectors took.
func Of(body []byte, root *html.Node, rows, links []*html.Node) *Outline {
	s := walker{blocks: blocksOf(rows, links), frame: map[kind]int{}, inside: map[kind]int{}}
	if len(rows) > 0 {
		s.firstRow = rows[0]
	}
	s.walk(cmp.Or(root, &html.Node{}), 0, s.frame)
	text := s.text.String()
	o := &Outline{Rows: len(rows), Links: len(links), List: s.list, Row: s.row, Blank: len(text)+len(s.frame)+len(s.blocks) == 0, Text: xxh3.HashString(text)}
	o.Bytes, o.Closed = len(body), isClosed(body)
	o.Open = !o.Closed && bytes.Contains(body, []byte("</head>"))
	if isDocument(body) {
		s.frame[wholeDocument] = 1
	}
	o.Frame, o.Inside = slices.Sorted(maps.Keys(s.frame)), slices.Sorted(maps.Keys(s.inside))
	o.Repeated = slices.DeleteFunc(slices.Clone(o.Frame), func(k kind) bool { return s.frame[k] < 2 })
	o.Refusals, o.Notices = refusalsIn(text), notice.find(text)
	names := strings.Join(slices.Compact(slices.Sorted(strings.FieldsSeq(strings.ToLower(s.names.String())))), " ")
	o.Refusals, o.Notices = append(o.Refusals, namesLike(widget, names)...), append(o.Notices, namesLike(noticeClass, names)...)
	var words []string
	for word := range strings.FieldsSeq(text) {
		if len(words) <= fewWords && !strings.ContainsAny(word, "0123456789") {
			words = append(words, word)
		}
	}
	if o.isTerse = len(words) <= fewWords; o.isTerse {
		o.words = slices.Compact(slices.Sorted(slices.Values(words)))
	}
	return o
}

// An element that a framework fills, or what is said to a visitor without scripts.
var shellMark = regexp.MustCompile(`(?i)<(div|main)\b[^>]*\bid=["']?(root|app|__next|__nuxt|___gatsby)\b[^>]*>\s*</|<app-root\b|<noscript\b[^/]{0,200}javascript`)

// IsShell reports whether the page that has just been outlined has scripts and little else.
func (o *Outline) IsShell(body []byte) bool {
	return bytes.Contains(body, []byte("<script")) && (o.isTerse && o.Notices == nil && o.Refusals == nil || shellMark.Match(body))
}

// IsCutOff reports whether a page begins as a whole document does, and lacks its end.
func IsCutOff(body []byte) bool { return !isClosed(body) && isDocument(body) }

func isDocument(body []byte) bool { return documentStart.Match(body[:min(len(body), 1024)]) }

func isClosed(body []byte) bool {
	for _, tag := range []string{"</html", "</body", "</HTML", "</BODY"} {
		if bytes.Contains(body[max(0, len(body)-64):], []byte(tag)) || bytes.Contains(body, []byte(tag)) {
			return true
		}
	}
	return false
}

// blocksOf says, of each element that is one entry of a list, whether it is a row. An entry
// reaches up from what was selected to where it has neighbours, as from a link to its card.
func blocksOf(rows, links []*html.Node) map[*html.Node]bool {
	selected, below := slices.Concat(links, rows), map[*html.Node]int{}
	for _, element := range selected {
		for above := range element.Ancestors() {
			below[above]++
			if below[above] > 2 {
				break
			}
		}
	}
	tops, neighbours := slices.Clone(selected), map[*html.Node]int{}
	for i := range tops {
		for tops[i].Parent != nil && below[tops[i].Parent] == 1 {
			tops[i] = tops[i].Parent
		}
		neighbours[tops[i].Parent]++
	}
	blocks := make(map[*html.Node]bool, len(selected))
	for i, top := range tops {
		hasTwin := func(other *html.Node) bool {
			return other != top && other.Parent == top.Parent && other.Data == top.Data
		}
		if neighbours[top.Parent] < 2 || neighbours[top.Parent] < 4 && !slices.ContainsFunc(tops, hasTwin) {
			top = selected[i]
		}
		blocks[top] = i >= len(links)
	}
	return blocks
}

// walker gathers an outline in one walk over a page.
type walker struct {
	blocks        map[*html.Node]bool
	frame, inside map[kind]int
	firstRow      *html.Node
	list, row     kind
	text          strings.Builder // in lower case, with single spaces
	names         strings.Builder // of classes, ids and scripts
}

func (s *walker) addWords(text string) {
	for word := range strings.FieldsSeq(strings.ToLower(text)) {
		if s.text.Len() > 0 {
			s.text.WriteByte(' ')
		}
		s.text.WriteString(word)
	}
}

// walk adds the kinds below an element to a set, which is nil inside a link's block.
func (s *walker) walk(element *html.Node, own kind, set map[kind]int) {
	for child := range element.ChildNodes() {
		if child.Type == html.TextNode {
			s.addWords(child.Data)
		}
		if child.Type != html.ElementNode {
			continue
		}
		k, into := kindOf(child, own), set
		if child == s.firstRow {
			s.row = k
		}
		if isRow, isBlock := s.blocks[child]; isRow {
			into = s.inside
			if s.list == 0 && !isRoot(element) {
				s.list = own
			}
		} else if isBlock {
			into = nil
		}
		if into != nil && len(into) < mostKinds && !isRoot(child) {
			into[k]++
		}
		for _, attribute := range child.Attr {
			if attribute.Key == "class" || attribute.Key == "id" || attribute.Key == "src" && child.DataAtom != atom.Img {
				s.names.WriteString(attribute.Val)
				s.names.WriteByte(' ')
			} else if attribute.Key == "type" && attribute.Val == "password" {
				s.names.WriteString(PasswordField + " ")
			}
		}
		switch child.DataAtom {
		case atom.Script, atom.Style, atom.Template, atom.Noscript, atom.Svg:
		default:
			s.walk(child, k, into)
		}
	}
}

const format = 1

type stored struct {
	Format int `json:"format"`
	*Outline
}

// Encode returns the outline as it is stored.
func (o *Outline) Encode() []byte {
	encoded, _ := json.Marshal(stored{format, o}) // plain data
	return encoded
}

// Decode reads what Encode wrote. An outline of another format tells nothing.
func Decode(encoded []byte) *Outline {
	read := stored{Outline: &Outline{}}
	if json.Unmarshal(encoded, &read) != nil || read.Format != format {
		return &Outline{Verdict: Unclear}
	}
	return read.Outline
}
