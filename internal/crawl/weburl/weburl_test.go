package weburl

import (
	"math/rand/v2"
	"testing"
)

var bases = []string{"http://example.org/", "https://example.org:8443/a/b/c.html?q=/x#top", "http://127.0.0.1:81/a//b/"}

func agreesWithParser(t *testing.T, href string) (plain bool) {
	for _, base := range bases {
		got, ok := resolvePlain(base, href)
		if want, err := finish(parser.ParseRef(base, href)); ok && (err != nil || got != want) {
			t.Fatalf("%q on %s: the shortcut gives %q, the parser %q, %v", href, base, got, want, err)
		}
		plain = plain || ok
	}
	return plain
}

func TestShortcutAgreesWithParser(t *testing.T) {
	pieces := []string{"/", "/", "//", ".", "..", "../", "./", "a", "B.html", "?", "#", "%2e", "%41", "%", ":", "80", "@", "=&", " ", "http://", "https://", "example.org", "1.2", "xn--a", "-", "\\", "'", ";*"}
	random, plain := rand.New(rand.NewPCG(1, 1)), 0
	for range 20000 {
		href := ""
		for range 1 + random.IntN(6) {
			href += pieces[random.IntN(len(pieces))]
		}
		if agreesWithParser(t, href) {
			plain++
		}
	}
	if plain < 2000 {
		t.Errorf("only %d links took the shortcut", plain)
	}
}

func FuzzShortcutAgreesWithParser(f *testing.F) {
	for _, seed := range []string{"../a.html#b:c", "http://a.b/c?d", "?x=1", "a#b#c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, href string) { agreesWithParser(t, href) })
}

func TestSessionIDsAreLeftOut(t *testing.T) {
	for address, want := range map[string]string{
		"/a;jsessionid=1F.node2": "/a", "/a;JSESSIONID=1F?b=1#c": "/a?b=1#c", "/a;jsessionid=1F;v=2/b": "/a;v=2/b", "/?jsessionid=1": "/",
		"/a?PHPSESSID=1f&b=2": "/a?b=2", "/a?b=2&phpsessid=1f#c": "/a?b=2#c", "/a?osCsid=1&zenid=2": "/a", "/a?ASPSESSIONIDQGGGQHPK=AB": "/a",
		"/app/(S(lit3py55t21z5v55vlm25s55))/a.aspx": "/app/a.aspx", "/(X(1)S(ab)F(c-D_1))/a": "/a", "/a?CFID=1&b=2&CFTOKEN=3": "/a?b=2",
	} {
		if got := WithoutSession("http://h" + address); got != "http://h"+want {
			t.Errorf("%s became %s, want %s", address, got, want)
		}
	}
	for _, address := range []string{"/a?", "/a?&b&", "/a;v=1?", "/a?sid=1&sessionid=2&session=3&cfid=4", "/a?q=jsessionid=1", "/(S)/Mercury_(planet)/", "/a#?PHPSESSID=1", "/a?myzenid=1"} {
		if got := WithoutSession(address); got != address {
			t.Errorf("%s became %s", address, got)
		}
	}
}

func TestLinksAreEncodedAsBrowsersDo(t *testing.T) {
	for _, c := range [][3]string{
		{"gbk", "/绿?q=绿茶&a=%41 b#绿", "/%E7%BB%BF?q=%C2%CC%B2%E8&a=%41%20b#%E7%BB%BF"}, {"shift_jis", "?q=表ア", `/?q=%95\%83A`},
		{"windows-1252", "?q=é€绿", "/?q=%E9%80%26%2332511%3B"}, {"utf-16le", "?q=é", "/?q=%C3%A9"}, {"utf-8", "?q=é", "/?q=%C3%A9"}, {"", "?q=é", "/?q=%C3%A9"},
		{"utf-8", "/caf\xe9?q=\xe9é", "/caf%E9?q=%E9%C3%A9"},
	} {
		if got, err := Resolve("http://h/", EncodeQuery(c[1], c[0])); got != "http://h"+c[2] {
			t.Errorf("%q in %s: got %s, %v; want %s", c[1], c[0], got, err, c[2])
		}
	}
}
