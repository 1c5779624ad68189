package secret

import (
	"fmt"
	"testing"
)

func TestTokensAreKnownByTheirNames(t *testing.T) {
	const value = "5f2c9e71b04d48a6b3c7"
	for page, isToken := range map[string]bool{
		`{"refresh_token":"%s"}`:             true,
		`{"sent":"{\"idToken\":\"%s\"}"}`:    true,
		`{"url":"/api?a=1&access_token=%s"}`: true,
		`var csrfToken = '%s';`:              true,
		`{"Authorization":"Bearer %s"}`:      true,
		`{"nextPageToken":"%s"}`:             false,
		`{"key":"%s"}`:                       false,
		`{"token_url":"/%s"}`:                false,
		`<img src="a?token=%[1]s1"><img src="b?token=%[1]s2"><img src="c?token=%[1]s3"><img src="d?token=%[1]s4">`: false,
	} {
		if got := fmt.Sprint(TokensIn(fmt.Appendf(nil, page, value), []string{"last=" + value})); got != map[bool]string{true: "[[" + value + "]]", false: "[]"}[isToken] {
			t.Errorf("%s: got %s", page, got)
		}
	}
}
