package cases

import (
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/testing/rig"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// headingsPipeline takes each h1, and follows each link. crawl holds further settings, each with a comma after it.
func headingsPipeline(start, crawl string) string {
	return `name: site
items: {things: {fields: {name: string}}}
crawl: {start: {url: ` + start + `}, retries: 1, ` + crawl + ` pages: {page: {item: things, rows: h1, fields: {name: "::text"}, follow: [{css: a, page: page}]}}}
`
}

var fromHome = headingsPipeline(`"${BASE}/"`, "")

func importPipeline(source string) string {
	return `name: site
items: {things: {fields: {id: int, name: string, price: decimal}}}
crawl: {retries: 0}
imports: [{item: things, csv: "` + source + `"}]
`
}

func (p *project) expectHeadings(want string) {
	p.t.Helper()
	p.expect("SELECT string_agg(name, ' ' ORDER BY name) FROM things", want)
}

// failsWithCause expects a run whose first failing line has the cause.
func (p *project) failsWithCause(cause string) {
	p.t.Helper()
	result := p.do("run").Expect(1)
	if first := regexp.MustCompile(`FAIL.*`).FindString(result.Stdout + result.Stderr); !strings.Contains(first, cause) {
		p.t.Fatalf("the first failure is %q, which lacks %q", first, cause)
	}
}

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := io.WriteString(writer, text)
	testenv.Must(t, err)
	testenv.Must(t, writer.Close())
	return packed.String()
}

// rawReply sends these bytes, and closes the connection.
func rawReply(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(connection, text)
			_ = connection.Close()
		}
	}
}

func TestTwoStrayQuotesInACSV(t *testing.T) {
	p := newProject(t, importPipeline("things.csv"), http.NotFound)
	text := "id,name,price\n"
	for id := range 200 {
		text += fmt.Sprintf("%d,pipe %[1]d,9.50\n", id)
	}
	p.Write("things.csv", strings.NewReplacer(",pipe 10,", `,"pipe 10,`, ",pipe 110,", `,pipe 110",`).Replace(text))
	p.do("run").Expect(1, "line 12", "line 112")
	p.Write("things.csv", strings.Replace(text, ",pipe 10,", ",\"pipe 10\nsteel, red\nin stock\",", 1))
	p.passes()
	p.expect("SELECT count(*) FROM things", "200")
}

func TestCSVDownloadThatIsCutInItsLastValue(t *testing.T) {
	const reply = "HTTP/1.0 200 OK\r\n\r\nid,name,price\n1,mug,9\n2,pot,12"
	p := newProject(t, importPipeline("${BASE}/things.csv"), rawReply(reply))
	p.do("run").Expect(3, "cut off")
	p.publish(rawReply(reply + "50\n"))
	p.passes()
	p.expect("SELECT max(price)::INT FROM things", "1250")
}

func TestSessionIDsMakeNoNewPage(t *testing.T) {
	var session atomic.Int64
	p := newProject(t, `name: site
items: {things: {key: [url], fields: {url: url, home: url}}}
crawl:
  start: {url: "${BASE}/"}
  max_pages: 40
  pages: {page: {item: things, fields: {url: {from: url}, home: "a::attr(href)"}, follow: [{css: a, page: page}]}}
`, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<a href="/;jsessionid=A%d">a</a><a href="/b?PHPSESSID=%[1]d&n=1">b</a><a href="/(S(s%[1]d))/c">c</a>`, session.Add(1))
	})
	p.passes()
	p.expect("SELECT string_agg(url || ' ' || home, ' ' ORDER BY url) FROM things", strings.ReplaceAll("@/ @/ @/b?n=1 @/ @/c @/", "@", p.base))
}

func TestPasswordFollowsNoRedirectToAnotherHost(t *testing.T) {
	other := rig.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		t.Error("the password went to the other host")
		fmt.Fprint(w, `<p class="in">`)
	}))
	settings := `hosts: ["` + strings.TrimPrefix(other, "http://") + `"], login: {url: "${BASE}/login", form: {password: open-sesame}, success: .in},`
	p := newProject(t, headingsPipeline(`"${BASE}/"`, settings), func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			http.Redirect(w, r, other, http.StatusTemporaryRedirect)
			return
		}
		fmt.Fprint(w, `<h1>home</h1><form method="post"><input name="password"></form>`)
	})
	p.do("run").Expect(1, "credential_hosts")
	p.do("try", p.base).Expect(1, "credential_hosts")
}

func TestCookiesGoBackByteForByte(t *testing.T) {
	cookies := []string{"s=ab12,cd34", `r="north\054b"`, `cart[1]={"a": "é"}`}
	p := newProject(t, fromHome, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/":
			w.Header()["Set-Cookie"] = cookies
			fmt.Fprint(w, `<h1>home</h1><a href="/prices">a</a>`)
		case r.Header.Get("Cookie") == strings.Join(cookies, "; "):
			fmt.Fprint(w, "<h1>member</h1>")
		default:
			fmt.Fprint(w, "<h1>guest</h1>")
		}
	})
	p.passes()
	p.expectHeadings("home member")
}

func TestRefreshIsARedirect(t *testing.T) {
	site := pages(map[string]string{
		"/":     `<html><meta http-equiv="refresh" content="300"><noscript><meta http-equiv="refresh" content="0;url=/plain"></noscript><h1>home</h1><a href="/meta">a</a><a href="/header">b</a>`,
		"/meta": `<html><meta http-equiv="refresh" content="0;url=/a"><h1>This page has moved</h1>`, "/header": "<h1>So has this</h1>", "/a": "<h1>a</h1>", "/b": "<h1>b</h1>",
	})
	p := newProject(t, fromHome, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/header" {
			w.Header().Set("Refresh", "3; URL=/b")
		}
		site(w, r)
	})
	p.passes()
	p.expectHeadings("a b home")
	p.do("try", p.base+"/meta").Expect(0, p.base+"/a")
}

func TestURLsAreThoseThatABrowserAsksFor(t *testing.T) {
	site := pages(map[string]string{
		"/":                      "<html><meta charset=gbk><h1>home</h1><a href='/search?q=\xc2\xcc\xb2\xe8'>a</a><a href='/old'>b</a>",
		"/search?q=%C2%CC%B2%E8": "<h1>tea</h1>", "/caf%E9": "<h1>cafe</h1>",
	})
	p := newProject(t, fromHome, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		if r.URL.Path == "/old" {
			w.Header().Set("Location", "/caf\xe9")
			w.WriteHeader(http.StatusFound)
			return
		}
		site(w, r)
	})
	p.passes()
	p.expectHeadings("cafe home tea")
}

func TestURLsThatDifferOnlyInTheirRoute(t *testing.T) {
	p := newProject(t, headingsPipeline(`"${BASE}/#!/p/{1..5}"`, ""), pages(map[string]string{"/": `<h1>shell</h1><a href="#!/p/1">a</a><a href="#!/p/2">b</a>`}))
	p.do("lint").Expect(2, "differ only after the #")
	p.Write(pipelineFile, fromHome)
	p.do("run").Expect(1, "browser")
}

func TestRobotsFileOnAnotherHost(t *testing.T) {
	var leaked, fetched atomic.Bool
	other := rig.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key")+r.Header.Get("Cookie") != "" {
			leaked.Store(true)
		}
		fmt.Fprint(w, "User-agent: *\nDisallow: /\n")
	}))
	p := newProject(t, headingsPipeline(`"${BASE}/"`, "headers: {X-Api-Key: open-sesame},"), func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/robots.txt" {
			w.Header().Set("Set-Cookie", "session=1")
			http.Redirect(w, r, other+"/rules", http.StatusMovedPermanently)
			return
		}
		fetched.Store(true)
		fmt.Fprint(w, "<h1>home</h1>")
	})
	p.do("run").Expect(1, "robots.txt forbids")
	p.do("try", p.base).Expect(1, "robots.txt disallows")
	if leaked.Load() || fetched.Load() {
		t.Errorf("a credential was sent: %v; the page was fetched: %v", leaked.Load(), fetched.Load())
	}
}

func TestTryWhenRobotsFileAnswers503(t *testing.T) {
	var fetched atomic.Bool
	p := newProject(t, fromHome, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/robots.txt" {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		fetched.Store(true)
		fmt.Fprint(w, "<h1>home</h1>")
	})
	p.do("try", p.base).Expect(1, "robots.txt could not be read", "503")
	if fetched.Load() {
		t.Error("the page was fetched")
	}
}

func TestNewlineAfterTheGzipStream(t *testing.T) {
	packed := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/html")
			w.Header().Set("Content-Encoding", "gzip")
			pages(map[string]string{"/": body})(w, r)
		}
	}
	whole := gzipped(t, "<h1>home</h1>")
	p := newProject(t, fromHome, packed(whole+"\n"))
	p.passes()
	p.expectHeadings("home")
	p.publish(packed(whole[:len(whole)-9] + "\n"))
	p.do("run").Expect(1, "bad encoding")
}

func TestHeaderLineWithoutAColon(t *testing.T) {
	p := newProject(t, fromHome, rawReply("HTTP/1.1 200 OK\r\nno colon here\r\nContent-Length: 0\r\n\r\n"))
	p.failsWithCause("colon")
	p.Write(pipelineFile, headingsPipeline(`"${BASE}/"`, "robots: false,"))
	p.failsWithCause("colon")
}

func TestCertificateChainWithoutItsIntermediate(t *testing.T) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	testenv.Must(t, err)
	var chain []*x509.Certificate
	for i, name := range []string{"root", "intermediate", "site"} {
		template := &x509.Certificate{
			Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: i < 2, BasicConstraintsValid: true,
		}
		chain = append(chain, template)
		template.Raw, err = x509.CreateCertificate(rand.Reader, template, chain[max(0, i-1)], public, private)
		testenv.Must(t, err)
	}
	server := httptest.NewUnstartedServer(pages(map[string]string{"/": "<h1>home</h1>"}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{chain[2].Raw}, PrivateKey: private}}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	p := newProject(t, headingsPipeline(server.URL, ""), http.NotFound, "SSL_CERT_FILE=trusted.pem")
	trust := func(certificate *x509.Certificate) {
		p.Write("trusted.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})))
	}
	trust(chain[0])
	p.failsWithCause("intermediate")
	trust(chain[1]) // as the message advises
	p.passes()
}
