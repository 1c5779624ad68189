package cases

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

const (
	echoedKey = "Zq9xLm47Tt2vB8nW5rY1cK6dH3sJ0pFa"

	// notesAPI reads notes from a JSON API; %s is more of the crawl's settings.
	notesAPI = `name: notes
crawl:
  retries: 0
  pages: {list: {item: products, rows: {json: "$.rows[*]"}}}
  %s
items: {products: {key: id, fields: {id: int, note: string}}}
alerts: [{command: [tee, -a, alerts.json]}]
`
)

func serveNote(w http.ResponseWriter, id int, note string) {
	w.Header().Set("Last-Modified", "Mon, 02 Mar 2026 10:00:00 GMT")
	fmt.Fprintf(w, `{"rows": [{"id": %d, "note": %q}]}`, id, note)
}

// expectNoPieceOf searches what was printed, and every file, for any five characters of a secret.
func expectNoPieceOf(p *project, secret, printed string) {
	p.t.Helper()
	texts := map[string]string{"the output": printed}
	testenv.Must(p.t, fs.WalkDir(os.DirFS(p.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			texts[path] = p.Read(path)
		}
		return err
	}))
	for where, text := range texts {
		for at := range len(secret) - 4 {
			if found := strings.Index(text, secret[at:at+5]); found >= 0 {
				p.t.Errorf("%s holds %q", where, text[max(0, found-30):min(len(text), found+40)])
				break
			}
		}
	}
}

func TestSecretThatIsCutShort(t *testing.T) {
	p := newProject(t, fmt.Sprintf(notesAPI, `start: {url: "${BASE}/{0..40}?key=${API_KEY}"}`), func(w http.ResponseWriter, r *http.Request) {
		var n int
		if _, err := fmt.Sscanf(r.URL.Path, "/%d", &n); err == nil && n%2 == 0 {
			fmt.Fprint(w, strings.Repeat("!", n), "Bad key: ", r.FormValue("key"))
		} else if err == nil {
			fmt.Fprintf(w, `{"error": "%s Bad key: %s"}`, strings.Repeat("!", 65+n), r.FormValue("key"))
		}
	}, "API_KEY="+echoedKey)
	run := p.do("run").Expect(1)
	try := p.do("try", p.base+"/0?key="+echoedKey).Expect(1)
	expectNoPieceOf(p, echoedKey, run.Stdout+run.Stderr+try.Stdout+try.Stderr)
	if !strings.Contains(p.Read("alerts.json"), "Bad key: ${API_KEY}") {
		t.Errorf("the alert does not quote the reply: %s", p.Read("alerts.json"))
	}
}

func TestSecretThatIsRespelt(t *testing.T) {
	key := echoedKey[:10] + "/" + echoedKey[10:20] + "/" + echoedKey[20:]
	p := newProject(t, fmt.Sprintf(notesAPI, "start: {url: \"${BASE}/\"}\n  headers: {X-Api-Key: \"${API_KEY}\"}"), func(w http.ResponseWriter, r *http.Request) {
		for n, slash := range []string{`\/`, `\u002F`, `%2f`, `&#x2F;`, `\\\/`} {
			fmt.Fprintf(w, `%s"e%d": "%s"`, map[bool]string{true: "{", false: ","}[n == 0], n, strings.ReplaceAll(r.Header.Get("X-Api-Key"), "/", slash))
		}
		fmt.Fprint(w, "}")
	}, "API_KEY="+key)
	run := p.do("run").Expect(1)
	expectNoPieceOf(p, key, run.Stdout+run.Stderr)
}

func TestUnescapedPasswordIsALintError(t *testing.T) {
	p := newProject(t, "store: ${STORE:-}\nwarehouse: ${WAREHOUSE:-}\n"+fmt.Sprintf(notesAPI, `start: {url: "${BASE}/"}`), http.NotFound)
	for _, address := range []string{"WAREHOUSE=postgres://me:Zq9xL@m47Tt2@127.0.0.1/db", "STORE=mongodb://me:Zq9xL@m47Tt2@127.0.0.1/db", "STORE=mongodb://me:Zq9xL@m47Tt2/x@127.0.0.1/db"} {
		lint := p.do("lint", "--var", address).Expect(2, "%40")
		expectNoPieceOf(p, "Zq9xL@m47Tt2", lint.Stdout+lint.Stderr)
	}
	p.do("lint", "--var", "STORE=mongodb://me:Zq9xL%40m47Tt2@127.0.0.1/db?appName=@me@").Expect(0)
}

func TestRevalidateKeepsValuesApart(t *testing.T) {
	for name, c := range map[string]struct{ variable, crawl string }{
		"keyword":          {"KEYWORD", `start: {url: "${BASE}/?q=${KEYWORD}"}`},
		"secret":           {"API_KEY", `start: {url: "${BASE}/?q=${API_KEY}"}`},
		"header":           {"SHOP", "start: {url: \"${BASE}/\"}\n  headers: {X-Shop: \"${SHOP}\"}"},
		"secret in header": {"API_KEY", "start: {url: \"${BASE}/\"}\n  headers: {X-Shop: \"${API_KEY}\"}"},
	} {
		t.Run(name, func(t *testing.T) {
			var unchanged atomic.Int64
			p := newProject(t, fmt.Sprintf(notesAPI, c.crawl+"\n  revalidate: true"), func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("If-Modified-Since") != "" {
					unchanged.Add(1)
					w.WriteHeader(http.StatusNotModified)
					return
				}
				serveNote(w, 1, "all about "+r.FormValue("q")+r.Header.Get("X-Shop"))
			})
			p.passes("--var", c.variable+"=cats")
			p.passes("--var", c.variable+"=dogs")
			p.expect("select note from products", "all about dogs")
			p.passes("--var", c.variable+"=dogs", "--run", "dogs")
			if unchanged.Load() != 1 {
				t.Errorf("%d pages were revalidated, want 1", unchanged.Load())
			}
			p.do("run", "--var", c.variable+"=cats", "--run", "dogs").Expect(2, "start a new run")
		})
	}
}

// halfBanned serves four pages, of which two are refused while banned is set.
func halfBanned(banned *atomic.Bool, served *atomic.Int64) http.HandlerFunc {
	banned.Store(true)
	return func(w http.ResponseWriter, r *http.Request) {
		var n int
		if _, err := fmt.Sscanf(r.URL.Path, "/%d", &n); err != nil {
			http.NotFound(w, r)
		} else if n > 2 && banned.Load() {
			w.WriteHeader(http.StatusForbidden)
		} else {
			served.Add(1)
			serveNote(w, n, cmp.Or(strings.TrimSuffix(r.Header.Get("X-Api-Key"), echoedKey), "guest"))
		}
	}
}

func TestChangedSecretStartsTheRunOver(t *testing.T) {
	var banned atomic.Bool
	var served atomic.Int64
	p := newProject(t, fmt.Sprintf(notesAPI, "start: {url: \"${BASE}/{1..4}\"}\n  headers: {X-Api-Key: \"${API_KEY}\"}"), halfBanned(&banned, &served))
	p.do("run", "--run", "night", "--var", "API_KEY=ann"+echoedKey).Expect(1)
	banned.Store(false)
	p.passes("--run", "night", "--var", "API_KEY=bob"+echoedKey)
	p.expect("select string_agg(note, ' ') from products", "bob bob bob bob")
	p.do("run", "--run", "night", "--rollback", "--var", "API_KEY=cid"+echoedKey).Expect(0)
	p.expect("select string_agg(note, ' ') from products", "bob bob bob bob")
}

func TestRunResumesAtAnotherPace(t *testing.T) {
	var banned atomic.Bool
	var served atomic.Int64
	const start = "start: {url: \"${BASE}/{1..4}\"}\n  "
	p := newProject(t, fmt.Sprintf(notesAPI, start+"per_host: 8"), halfBanned(&banned, &served))
	p.do("run", "--run", "night").Expect(1)
	banned.Store(false)
	p.Write(pipelineFile, fmt.Sprintf(notesAPI, start+"headers: {Accept-Language: de}"))
	p.do("run", "--run", "night").Expect(2, "start a new run")
	p.Write(pipelineFile, fmt.Sprintf(notesAPI, start+"per_host: 1\n  delay: ${DELAY}\n  timeout: 1m"))
	p.passes("--run", "night", "--var", "DELAY=1ms")
	p.expect("select count(*) from products", "4")
	if served.Load() != 4 {
		t.Errorf("%d pages were served, want each of 4 once", served.Load())
	}
}

func TestOrdinaryKeyIsNoSecret(t *testing.T) {
	p := newProject(t, fmt.Sprintf(notesAPI, `start: {url: "${BASE}/?categoryKey=kitchen-appliances&q=${MONKEY}"}`), func(w http.ResponseWriter, r *http.Request) {
		serveNote(w, 1, r.FormValue("categoryKey")+" "+r.FormValue("q"))
	}, "MONKEY=golden-lion-tamarin")
	p.passes()
	p.expect("select note from products", "kitchen-appliances golden-lion-tamarin")
}

func TestSecretInStoredDataWarns(t *testing.T) {
	p := newProject(t, fmt.Sprintf(notesAPI, `start: {url: "${BASE}/?key=${API_KEY}"}`), func(w http.ResponseWriter, r *http.Request) {
		serveNote(w, 1, "for "+r.FormValue("key"))
	}, "API_KEY="+echoedKey)
	p.do("run").Expect(0, "WARN", "secret", "products.note")
	p.expect("select note from products", "for ${API_KEY}")
}

func TestSecretInBodyOrLoginForm(t *testing.T) {
	const start = `start: {url: "${BASE}/"`
	for name, crawl := range map[string]string{
		"JSON":  start + `, body: '{"api_key": "${V}"}'}`,
		"form":  start + `, body: 'q=1&token=${V}'}`,
		"login": start + "}\n" + `  login: {url: "${BASE}/login", form: {who: "${SHOP_USER}", p: "${V}"}, success: b}`,
	} {
		t.Run(name, func(t *testing.T) {
			var heard atomic.Bool
			p := newProject(t, fmt.Sprintf(notesAPI, crawl), func(w http.ResponseWriter, r *http.Request) {
				if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), echoedKey) {
					heard.Store(true)
				}
				if r.URL.Path == "/login" {
					fmt.Fprint(w, "<html><form method=post><input name=who><input name=p type=password></form>", map[bool]string{true: "<b>Hello</b>"}[heard.Load()])
				} else if heard.Load() {
					fmt.Fprintf(w, `{"rows": [{"id": 1, "note": %q}, {"id": 2, "note": "annabel1990"}]}`, echoedKey)
				}
			}, "V="+echoedKey, "SHOP_USER=annabel1990")
			run := p.do("run").Expect(0)
			expectNoPieceOf(p, echoedKey, run.Stdout+run.Stderr)
			p.expect("select note from products where id = 2", "annabel1990")
		})
	}
}

func TestSecretInAnotherCaseOrCharset(t *testing.T) {
	wide := func(text string) string { return strings.Join(strings.Split(text, ""), "\x00") + "\x00" }
	p := newProject(t, fmt.Sprintf(notesAPI, "start: {url: \"${BASE}/{1..2}\"}\n  headers: {X-Api-Key: \"${API_KEY}\"}"), pages(map[string]string{
		"/1": `{"error": "` + strings.ToLower(echoedKey) + `"}`,
		"/2": "\xff\xfe" + wide(`{"error": "`+echoedKey+`"}`),
	}), "API_KEY="+echoedKey)
	run := p.do("run").Expect(1)
	expectNoPieceOf(p, strings.ToLower(echoedKey), run.Stdout+run.Stderr)
	expectNoPieceOf(p, wide(echoedKey)[8:24], "")
}

func TestLabelsAreNoSecrets(t *testing.T) {
	const values = "PROJ2026-17 0xdAC17F958D2ee523a2206206994597C13D831ec7 Berlin-Mitte-10115"
	const crawl = `start: {url: "${BASE}/?p=${PROJECT_KEY}&token_address=0xdAC17F958D2ee523a2206206994597C13D831ec7"}
  headers: {Cookie: "sid=${API_KEY}; region=Berlin-Mitte-10115"}`
	p := newProject(t, fmt.Sprintf(notesAPI, crawl), func(w http.ResponseWriter, _ *http.Request) { serveNote(w, 1, values) }, "PROJECT_KEY=PROJ2026", "API_KEY="+echoedKey)
	p.passes()
	p.expect("select note from products", values)
}

func TestGuessedSecretMayNotChangeKeysOrMostValues(t *testing.T) {
	const crawl = "start: {url: \"${BASE}/?s=${SHOP_KEY}\"}\n  headers: {X-Api-Key: \"${API_KEY}\"}"
	for name, c := range map[string]struct {
		top, key, second string
		exit             int
	}{
		"few values": {"", "id", "plain", 0}, "most values": {"", "id", "SHOP2026-2", 1}, "key": {"", "note", "plain", 1},
		"listed": {"secrets: [SHOP_KEY]\n", "note", "SHOP2026-2", 0},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, c.top+strings.Replace(fmt.Sprintf(notesAPI, crawl), "key: id", "key: "+c.key, 1), pages(map[string]string{
				"/?s=SHOP2026": fmt.Sprintf(`{"rows": [{"id": 1, "note": %q}, {"id": 2, "note": %q}, {"id": 3, "note": "SHOP2026-3"}]}`, echoedKey, c.second),
			}), "SHOP_KEY=SHOP2026", "API_KEY="+echoedKey)
			p.do("run").Expect(c.exit, "1 value of products.note held the secret ${API_KEY}", "held the secret ${SHOP_KEY}")
		})
	}
}
