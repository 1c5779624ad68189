package extract

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/crawlgate/crawlgate/internal/problem"
)

// Reply is JSON that a page has fetched in a browser.
type Reply struct {
	Method string          `json:"method,omitempty"` // "" is GET
	URL    string          `json:"url"`
	Sent   string          `json:"sent,omitempty"`
	JSON   json.RawMessage `json:"json"`
}

// A rendered page is HTML that starts with a comment, which has a version and then a line for each reply.
// So whatever keeps a page keeps its replies, and hides the secrets in them.
const (
	renderedStart   = "<!--crawlgate rendered "
	renderedVersion = "1"
	renderedEnd     = "\n-->"
)

// ReplyJSON returns the JSON in a body, or nil.
func ReplyJSON(header http.Header, body []byte) json.RawMessage {
	d := Document{Header: header}
	if !jsonReply.Match(body[:min(len(body), 1024)]) || d.Parse(body, JSON, "") != nil || !json.Valid([]byte(d.value.Raw)) {
		return nil
	}
	return json.RawMessage(d.value.Raw)
}

// Rendered returns the body of a rendered page.
func Rendered(markup string, replies []Reply) []byte {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, reply := range replies {
		_ = encoder.Encode(reply) // its JSON is valid
	}
	inComment := bytes.ReplaceAll(bytes.ReplaceAll(lines.Bytes(), []byte("-->"), []byte(`--\u003e`)), []byte("--!>"), []byte(`--!\u003e`))
	return fmt.Appendf(nil, "%s%s\n%s%s%s", renderedStart, renderedVersion, inComment, renderedEnd, markup)
}

// IsRendered reports whether a body is that of a rendered page.
func IsRendered(body []byte) bool { return bytes.HasPrefix(body, []byte(renderedStart)) }

// WithoutReplies returns the page itself of a rendered body, and any other body as it is.
func WithoutReplies(body []byte) []byte {
	if IsRendered(body) {
		_, body, _ = bytes.Cut(body, []byte(renderedEnd))
	}
	return body
}

// takeReplies returns the markup of a rendered page.
func (d *Document) takeReplies(body []byte) ([]byte, error) {
	comment, markup, _ := bytes.Cut(body[len(renderedStart):], []byte(renderedEnd))
	version, lines, _ := bytes.Cut(comment, []byte("\n"))
	if string(version) != renderedVersion {
		return nil, fmt.Errorf("the rendered page was kept in format %.10q, which needs a newer crawlgate", version)
	}
	d.replyLines = string(lines)
	return markup, nil
}

// Replies returns what a rendered page has fetched, in the order in which it asked.
func (d *Document) Replies() []Reply {
	if d.replyLines != "" {
		gjson.ForEachLine(d.replyLines, func(line gjson.Result) bool {
			d.replies = append(d.replies, Reply{line.Get("method").Str, line.Get("url").Str, line.Get("sent").Str, json.RawMessage(line.Get("json").Raw)})
			return true
		})
		d.replyLines = ""
	}
	return d.replies
}

// fetchedJSON finds the replies whose URL matches.
type fetchedJSON struct{ address *regexp.Regexp }

func (c *compiler) compileXHR() source {
	address, err := problem.Regex(c.XHR)
	if err != nil {
		c.problems.Add(problem.Path{"xhr"}, "%v", err)
		return fetchedJSON{}
	}
	c.XHRs = append(c.XHRs, address)
	return fetchedJSON{address}
}

func (f fetchedJSON) hits(s search) (found []hit) {
	for _, reply := range cmp.Or(s.page.outer, s.page).Replies() {
		if f.address.MatchString(reply.URL) {
			found = append(found, hit{Match: jsonMatch(gjson.ParseBytes(reply.JSON)), form: jsonValue})
		}
	}
	return found
}

// Paths returns, for each text and number in the reply, the JSONPaths at which it stands. Positions in lists are [*].
func (r Reply) Paths() map[string][]string {
	paths := map[string][]string{}
	var walk func(value gjson.Result, path string)
	walk = func(value gjson.Result, path string) {
		if value.Type != gjson.JSON {
			if text := strings.TrimSpace(value.String()); !slices.Contains(paths[text], path) && len(paths[text]) < mostPaths {
				paths[text] = append(paths[text], path)
			}
			return
		}
		for key, inner := range value.ForEach {
			switch {
			case value.IsArray():
				walk(inner, path+"[*]")
			case plainMember.MatchString(key.Str):
				walk(inner, path+"."+key.Str)
			default:
				walk(inner, path+"["+key.Raw+"]")
			}
		}
	}
	walk(gjson.ParseBytes(r.JSON), "$")
	return paths
}

const mostPaths = 16 // of one value

var plainMember = regexp.MustCompile(`^[A-Za-z_]\w*$`)
