package secret

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Other cookies may hold data, such as the id of the product that was viewed last.
var sessionCookie = regexp.MustCompile(`(?i)sess|sid\b|auth|token|jwt|login|logged|remember|[cx]srf|secret`)

// Answers are kept by name, as a site sends the same few with every page. One that makes up names gets no more room.
const maxKeptHeaders = 1000

var (
	credentialHeaders sync.Map
	keptHeaders       atomic.Int64
)

// IsCredentialHeader reports whether a header of this name may hold a cookie or a credential.
func IsCredentialHeader(name string) bool {
	known, found := credentialHeaders.Load(name)
	if !found {
		known = IsName(name) || IsCredential(name, "")
		if keptHeaders.Add(1) <= maxKeptHeaders {
			credentialHeaders.Store(name, known)
		}
	}
	return known == true
}

// Issued holds the credentials that a site has handed out, such as session cookies. No setting names them.
type Issued []string

// IssuedIn returns those that a request has carried, and those that its response sets.
func IssuedIn(request, response http.Header) (issued Issued) {
	for _, line := range response["Set-Cookie"] {
		pair, _, _ := strings.Cut(line, ";")
		issued = append(issued, inCookie(pair)...)
	}
	for name := range request {
		if value := request.Get(name); name == "Cookie" {
			for pair := range strings.SplitSeq(value, ";") {
				issued = append(issued, inCookie(pair)...)
			}
		} else if token := value[strings.LastIndexByte(value, ' ')+1:]; len(token) >= TokenLength && IsCredentialHeader(name) {
			issued = append(issued, token)
		}
	}
	return issued
}

func inCookie(pair string) Issued {
	name, value, _ := strings.Cut(pair, "=")
	if value = strings.Trim(value, ` "`); len(value) >= TokenLength && sessionCookie.MatchString(name) {
		return Issued{value}
	}
	return nil
}

// Hide gives each credential a pseudonym. That needs no escaping, so a link and the request that it led to still agree.
func (issued Issued) Hide(text []byte) []byte {
	for _, value := range issued {
		plain, err := url.PathUnescape(value)
		if err != nil || len(plain) < TokenLength {
			plain = value
		}
		for _, spelling := range slices.Compact([]string{value, plain, url.QueryEscape(value), url.QueryEscape(plain), strings.ReplaceAll(plain, "/", `\/`)}) {
			if bytes.Contains(text, []byte(spelling)) && !readsAsWords(plain) {
				text = bytes.ReplaceAll(text, []byte(spelling), fmt.Appendf(nil, "hidden%.8x", sha256.Sum256([]byte(plain))))
			}
		}
	}
	return text
}
