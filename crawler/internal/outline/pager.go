package outline

import (
	"cmp"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/PuerkitoBio/goquery"
	"github.com/tidwall/gjson"
	"golang.org/x/net/html"
)

var (
	nextWord   = regexp.MustCompile(`(?i)^\W*((next|older)( (page|posts|entries|\d+))?|(load|show) more|weiter|nächste( seite)?|suivante?|siguiente|volgende|下一页|次へ)\W*$|^[›»>→]$`)
	pageNumber = regexp.MustCompile(`(?i)(?:[?&](?:p|pg|paged|[a-z_]*page[a-z_]*)=|[/_-]page[/_-]?)(\d+)`)
	nextMember = regexp.MustCompile(`(?i)^(next|next_?(page|url|link|cursor|token|page_?(url|token))|@odata\.nextLink|continuation_?token)$`)
	moreMember = regexp.MustCompile(`(?i)^(has_?(more|next)(_?pages?)?|more)$`)
)

// pagerLinks returns the links that a visitor can click.
func pagerLinks(root *html.Node) *goquery.Selection {
	const off = "[class*=disabled], [class*=inactive], [aria-disabled=true], [disabled], [hidden], template *"
	return goquery.NewDocumentFromNode(cmp.Or(root, &html.Node{})).Find("a[href], link[rel=next][href]").FilterFunction(func(_ int, link *goquery.Selection) bool {
		return !link.Is(off) && !link.Parent().Is(off)
	})
}

// HighestNumber returns the highest value that the page's links give a query parameter, or -1.
func HighestNumber(root *html.Node, param string) int64 {
	highest := int64(-1)
	for _, link := range pagerLinks(root).EachIter() {
		if target, err := url.Parse(link.AttrOr("href", "")); err == nil {
			if number, err := strconv.ParseInt(target.Query().Get(param), 10, 64); err == nil {
				highest = max(highest, number)
			}
		}
	}
	return highest
}

// FurtherLinks returns the links that seem to lead to the page after this one, which has this position from 0.
func FurtherLinks(root *html.Node, address string, position int) (hrefs []string) {
	own, numbered := numberIn(address)
	if !numbered {
		own = position + 1
	}
	for _, link := range pagerLinks(root).EachIter() {
		href, text := link.AttrOr("href", ""), strings.Join(strings.Fields(link.Text()), " ")
		number, numbered := numberIn(href)
		saysNext := link.Is("[rel~=next]") || nextWord.MatchString(text)
		if numbered && number == own+1 || !numbered && (saysNext || text == strconv.Itoa(own+1) && strings.Contains(href, text)) {
			hrefs = append(hrefs, href)
		}
	}
	return hrefs
}

// IsLaterPage reports whether a URL names a page of a list other than its first.
func IsLaterPage(address string) bool {
	number, _ := numberIn(address)
	return number > 1
}

func numberIn(address string) (int, bool) {
	match := pageNumber.FindStringSubmatch(address)
	if match == nil {
		return 0, false
	}
	number, err := strconv.Atoi(match[1])
	return number, err == nil
}

// FurtherMember returns the name of a member with which a JSON reply says that more follows, or "".
func FurtherMember(reply gjson.Result) (name string) {
	denied := false
	var look func(object gjson.Result, depth int)
	look = func(object gjson.Result, depth int) {
		for key, value := range object.ForEach {
			switch {
			case moreMember.MatchString(key.Str) && value.Type == gjson.False:
				denied = true
			case moreMember.MatchString(key.Str) && value.Type == gjson.True, nextMember.MatchString(key.Str) && isSet(value):
				name = key.Str
			case value.IsObject() && depth < 4:
				look(value, depth+1)
			}
		}
	}
	if look(reply, 0); denied || !reply.IsObject() {
		return ""
	}
	return name
}

var errorMember = regexp.MustCompile(`(?i)^(errors?|error_?(code|message|msg|description)|exception|fault)$`)

// Complains reports whether a JSON reply tells of an error, so that an empty list in it proves nothing.
func Complains(reply gjson.Result) bool {
	for key, value := range reply.ForEach {
		name, text := strings.ToLower(key.Str), strings.ToLower(value.Str)
		if errorMember.MatchString(name) && isSet(value) && !notice.MatchString(text) && text != "ok" && text != "success" ||
			(name == "success" || name == "ok") && value.Type == gjson.False ||
			name == "status" && (text == "error" || strings.HasPrefix(text, "fail")) ||
			(name == "message" || name == "msg" || name == "detail") && Refuses(text) {
			return true
		}
	}
	return false
}

func isSet(value gjson.Result) bool {
	switch value.Type {
	case gjson.JSON:
		return strings.TrimSpace(value.Raw[1:len(value.Raw)-1]) != ""
	case gjson.String:
		return value.Str != "" && value.Str != "0"
	}
	return value.Type == gjson.True || value.Num > 0
}
