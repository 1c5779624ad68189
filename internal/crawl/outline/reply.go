package outline

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/crawlgate/crawlgate/items"
)

var (
	nextMember  = regexp.MustCompile(`(?i)^(next|next_?(page|url|link|cursor|token|page_?(url|token))|@odata\.nextLink|continuation_?token)$`)
	moreMember  = regexp.MustCompile(`(?i)^(has_?(more|next)(_?pages?)?|more)$`)
	totalMember = regexp.MustCompile(`(?i)^(total|total_?(count|elements|results|items|records|hits)|recordsFiltered|nbHits|numFound|count)$`)
	errorMember = regexp.MustCompile(`(?i)^(errors?|error_?(code|message|msg|description)|exception|fault)$`)
	// What an error comes with.
	aboutError = regexp.MustCompile(`(?i)^(message|msg|details?|reason|description|title|type|status|(status_?)?code|timestamp|path|(request|trace)_?id|retry\w*|extensions|meta|documentation_url)$`)
)

// Envelope is what a JSON reply says of its list, beside the list itself.
type Envelope struct {
	// Next and More name the members that hold a next page's address, and that say that there is one.
	Next, More string
	// Total is the size of the whole list, or 0.
	Total int64
}

// EnvelopeOf reads the members of a reply and of its objects, but none in a list.
func EnvelopeOf(reply gjson.Result) (e Envelope) {
	denied := false
	var look func(object gjson.Result, depth int)
	look = func(object gjson.Result, depth int) {
		for key, value := range object.ForEach {
			switch {
			case moreMember.MatchString(key.Str) && value.Type == gjson.False:
				denied = true
			case moreMember.MatchString(key.Str) && value.Type == gjson.True:
				e.More = key.Str
			case nextMember.MatchString(key.Str) && isSet(value):
				e.Next = key.Str
			case totalMember.MatchString(key.Str) && value.Type == gjson.Number && e.Total == 0 && !strings.Contains(value.Raw, "."):
				e.Total = value.Int()
			case value.IsObject() && depth < 4 && len(value.Map()) < 30: // a larger one holds rows
				look(value, depth+1)
			}
		}
	}
	if reply.IsObject() {
		look(reply, 0)
	}
	if denied {
		e.Next, e.More = "", ""
	}
	return e
}

// Complaint returns the member with which a JSON reply tells of an error, so that an empty list in it proves nothing; or else "".
func Complaint(reply gjson.Result) (complaint string) {
	for key, value := range reply.ForEach {
		name, text := strings.ToLower(key.Str), strings.ToLower(value.Str)
		isMessage := name == "message" || name == "msg" || name == "detail"
		switch {
		case (isMessage || errorMember.MatchString(name)) && notice.find(text) != nil && !Refuses(text):
			return "" // the error is that there is no more
		case errorMember.MatchString(name) && isSet(value) && text != "ok" && text != "success" && value.Get("code").Raw != "0",
			(name == "success" || name == "ok") && value.Type == gjson.False,
			name == "status" && (text == "error" || strings.HasPrefix(text, "fail")),
			name == "code" && value.Int() >= 400 && value.Int() != 404 && value.Int()%1000 != 0,
			isMessage && Refuses(text):
			complaint = member(key, value)
		}
	}
	return complaint
}

// Fault returns the member by which a reply of unknown form is an error, or admits that it lacks a part; or else "".
// A reply with data of its own may have an "error" or a "code" for other reasons, as a file of translations does.
func Fault(body []byte) string {
	reply := gjson.ParseBytes(body)
	if !reply.IsObject() || bytes.Contains(body, []byte("PersistedQueryNotFound")) { // the client then sends the whole query
		return ""
	}
	for key, value := range reply.ForEach {
		if !isSet(value) || errorMember.MatchString(key.Str) || aboutError.MatchString(key.Str) {
			continue
		} else if reply.Get("errors").IsObject() {
			return ""
		}
		return Admission(body, reply)
	}
	return Complaint(reply)
}

// Admission returns the member with which a reply that has rows admits that it lacks some, or "".
func Admission(body []byte, reply gjson.Result) string {
	for _, name := range []string{"errors", "timed_out", "incomplete_results"} {
		if bytes.Contains(body, []byte(`"`+name+`"`)) {
			if value := reply.Get(name); isSet(value) && notice.find(strings.ToLower(value.Raw)) == nil {
				return member(gjson.Result{Str: name}, value)
			}
		}
	}
	return ""
}

func member(key, value gjson.Result) string {
	return fmt.Sprintf("%q: %s", key.Str, items.Excerpt(value.Raw))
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
