package start

import (
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"strings"
	"testing"

	"github.com/crawlgate/crawlgate/internal/testing/testenv"
	"github.com/crawlgate/crawlgate/items"
)

// A value from a file arrives at the site as it is, and changes nothing around it.
func FuzzValueStaysOneValue(f *testing.F) {
	for _, seed := range []string{"a/b?c=d&e#f", `", "admin": true`, "${TOKEN}", "{1..3}", "50% café\\"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		s := Start{URL: "http://shop.test/{v}/list?q={v}&n=1", Body: `{"q": "<{v}>"}`, Each: &Each{Lists: map[string][]string{"v": {value}}}}
		if s.Check() != nil {
			return
		}
		want, count := items.CleanText(value), 0
		for request, err := range s.Requests() {
			testenv.Must(t, err)
			address, err := url.Parse(request.URL)
			var body map[string]string
			testenv.Must(t, errors.Join(err, json.Unmarshal([]byte(request.Body), &body)))
			if address.Path != "/"+want+"/list" || address.Query().Get("q") != want || len(address.Query()) != 2 || !maps.Equal(body, map[string]string{"q": "<" + want + ">"}) ||
				strings.Contains(request.URL+request.Body, "${") {
				t.Errorf("%q gave %s with %s", value, request.URL, request.Body)
			}
			count++
		}
		if count != 1 {
			t.Errorf("%q gave %d requests", value, count)
		}
	})
}

func TestEveryHostOfARangeIsAnOrigin(t *testing.T) {
	for want, s := range map[string]Start{
		"https://shop1.test https://shop2.test":       {URL: "https://shop{1..2}.test/list/{1..3}", Body: "n={1..3}"},
		"http://shop.test:8001 http://shop.test:8002": {URL: "http://shop.test:{8001..8002}?page={1..3}"},
		"https://at1.test https://at2.test":           {URL: "https://{land}{1..2}.test/", Each: &Each{Lists: map[string][]string{"land": {"at"}}}},
		"https://shop.test":                           {URL: "{base}/list/{1..3}", Each: &Each{Lists: map[string][]string{"base": {"https://shop.test"}}}},
	} {
		testenv.Must(t, s.Check())
		if got := strings.Join(s.Origins, " "); got != want {
			t.Errorf("%s has the origins %s, want %s", s.URL, got, want)
		}
	}
}
