package crawler_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/crawlgate/crawlgate/crawler"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
	"github.com/crawlgate/crawlgate/items"
)

func nameOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// blob is the content of a file in no known format.
func blob(name string) string { return "\x00\x01" + name }

func ownBlob(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, blob(r.URL.Path)) }

// gallery answers with a row for each image.
func gallery(sources ...string) http.HandlerFunc {
	return answer(http.StatusOK, `<p><img src="`+strings.Join(sources, `"></p><p><img src="`)+`"></p>`)
}

// photos is a spider that downloads the images of each row, without retries.
func photos(t *testing.T, address, kind string) crawler.Spider {
	return crawler.Spider{
		Retries: new(0), Files: t.TempDir(), Items: []*items.Type{itemType("photo:" + kind)}, Start: []crawler.Start{{URL: address}},
		Pages: map[string]crawler.Page{"page": {Item: "thing", Rows: new(crawler.CSS("p")), Fields: map[string]crawler.Selector{"photo": crawler.CSS("img::attr(src)")}}},
	}
}

// holdsOnly expects a spider's folder to have these contents under their names, and nothing else at any depth.
func holdsOnly(t *testing.T, spider crawler.Spider, contents ...string) {
	t.Helper()
	var got, want []string
	testenv.Must(t, filepath.WalkDir(spider.Files, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content, _ := os.ReadFile(path)
			got = append(got, entry.Name()+"="+nameOf(string(content)))
		}
		return err
	}))
	for _, content := range contents {
		want = append(want, nameOf(content)+"="+nameOf(content))
	}
	equal(t, "files", got, slices.Sorted(slices.Values(want)))
}

func written(t *testing.T, write func(io.Writer) error) string {
	var content bytes.Buffer
	testenv.Must(t, write(&content))
	return content.String()
}

func packedBy[W io.WriteCloser](t *testing.T, pack func(io.Writer) W, content string) string {
	return written(t, func(w io.Writer) error {
		packer := pack(w)
		_, err := io.WriteString(packer, content)
		return errors.Join(err, packer.Close())
	})
}

// onTheWire answers 200 with exactly these header lines and this body, and closes the connection.
func onTheWire(header, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nConnection: close\r\n"+header+"\r\n"+body)
			_ = conn.Close()
		}
	}
}

func samples(t *testing.T) map[string]string {
	picture := image.NewGray(image.Rect(0, 0, 200, 200))
	_, _ = rand.NewChaCha8([32]byte{}).Read(picture.Pix)
	photo := written(t, func(w io.Writer) error { return jpeg.Encode(w, picture, nil) })
	return map[string]string{
		"png": written(t, func(w io.Writer) error { return png.Encode(w, picture) }),
		"gif": written(t, func(w io.Writer) error { return gif.Encode(w, picture, nil) }),
		// The thumbnail has an end of its own.
		"jpg":  photo[:2] + "\xff\xe1\x00\x06\xff\xd8\xff\xd9" + photo[2:],
		"webp": "RIFF\x68\x00\x00\x00WEBP" + strings.Repeat("\x01", 100),
		"pdf":  "%PDF-1.4\n%%EOF\n" + strings.Repeat("1 0 obj\n<<>>\nendobj\n", 20) + "%%EOF\n",
		"gz":   packedBy(t, gzip.NewWriter, string(picture.Pix)),
		"zip": written(t, func(w io.Writer) error {
			archive := zip.NewWriter(w)
			member, err := archive.Create("a")
			if err == nil {
				_, err = member.Write(picture.Pix)
			}
			return errors.Join(err, archive.Close())
		}),
	}
}

func TestAFileIsStoredWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	type download struct {
		path           string
		answer         http.HandlerFunc
		stored, reason string
	}
	const limit, svg, table = 100_000, `<?xml version="1.0"?><!-- drawn --><svg></svg>`, "a,b\n1,2\n"
	all, data := samples(t), blob(strings.Repeat("data", 5000))
	as := func(body string, headers ...string) http.HandlerFunc {
		return answer(200, body, append([]string{"Content-Type", "application/octet-stream"}, headers...)...)
	}
	zstdWriter := func(w io.Writer) *zstd.Encoder { encoder, _ := zstd.NewWriter(w); return encoder }
	cases := map[string]download{
		"an image labelled as HTML":    {"/f", answer(200, all["png"]), all["png"], ""},
		"a photo with a film after it": {"/f.jpg", as(all["jpg"] + data), all["jpg"] + data, ""},
		"a drawing":                    {"/f.png", as(svg), svg, ""},
		"a table":                      {"/f.csv", onTheWire("", table), table, ""},
		"a page as an attachment":      {"/f", answer(200, "<html>", "Content-Disposition", `attachment; filename="../x"`), "<html>", ""},
		"a redirect":                   {"/f", redirect("/real"), blob("/real"), ""},
		"a page that leads on":         {"/f", answer(200, `<meta http-equiv="refresh" content="3; url=/real">`), blob("/real"), ""},
		"a .gz that is said to be one": {"/f.gz", as(all["gz"], "Content-Encoding", "gzip"), all["gz"], ""},
		"exactly the limit":            {"/f", as(strings.Repeat("\x00", limit)), strings.Repeat("\x00", limit), ""},
		"over the limit":               {"/f", as(strings.Repeat("\x00", limit+1)), "", "too_large"},
		"said to be over the limit":    {"/f", onTheWire("Content-Length: 100001\r\n", ""), "", "too_large"},
		"over the limit when unpacked": {"/f", as(packedBy(t, gzip.NewWriter, strings.Repeat("\x00", 9*limit)), "Content-Encoding", "gzip"), "", "too_large"},
		"an unknown encoding":          {"/f", as(data, "Content-Encoding", "rot13"), "", "bad_encoding"},
		"a length that is too large":   {"/f", onTheWire("Content-Length: 30000\r\n", data), "", "truncated"},
		"cut between chunks":           {"/f", onTheWire("Transfer-Encoding: chunked\r\n", "2\r\n\x00\x01\r\n"), "", "truncated"},
		"no length and no end":         {"/f", onTheWire("", data), "", "truncated"},
		"half a line":                  {"/f.csv", onTheWire("", "a,b\n1,"), "", "truncated"},
		"a part":                       {"/f", answer(206, data, "Content-Range", "bytes 0-20001/90000"), "", "http_206"},
		"an unasked 304":               {"/f", answer(304, ""), "", "http_304"},
		"a refusal":                    {"/f", answer(403, data), "", "http_403"},
		"nothing":                      {"/f", as(""), "", "empty_file"},
		"a captcha":                    {"/f", answer(200, "\n<!DOCTYPE html><title>Are you human?</title><svg></svg>"), "", "not_a_file"},
		"a login labelled as a PDF":    {"/f", as("\ufeff<!-- x --><html><form>", "Content-Type", "application/pdf"), "", "not_a_file"},
		"an error in JSON":             {"/f.jpg?w=1", asJSON(`{"error": "quota"}`), "", "not_a_file"},
		"a JSON error as a table":      {"/f.csv", asJSON(`{"note": "sign in"}`), "", "not_a_file"},
		"a JSON error without a name":  {"/f", asJSON(`{"error": "expired", "requestId": "7"}`), "", "not_a_file"},
		"a bucket's error":             {"/f", as(`<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>`), "", "not_a_file"},
		"a line of refusal":            {"/f.txt", as("Too many requests\n"), "", "not_a_file"},
		"JSON with a code":             {"/f", asJSON(`{"code": 4711, "name": "lamp"}`), `{"code": 4711, "name": "lamp"}`, ""},
		"zeros":                        {"/f.png", as(strings.Repeat("\x00", 500)), "", "not_a_file"},
		"a warning in front":           {"/f.png", as("Warning: imagecreate() failed on line 3\n" + all["png"]), "", "not_a_file"},
		"a redirect loop":              {"/f", redirect("/f"), "", "redirect_loop"},
		"forbidden by robots.txt":      {"/private/f", as(data), "", "robots_forbidden"},
		"no URL":                       {"data:image/png;base64,AAAA", nil, "", "bad_url"},
	}
	for encoding, packed := range map[string]string{
		"gzip": packedBy(t, gzip.NewWriter, data), "deflate": packedBy(t, zlib.NewWriter, data), "br": packedBy(t, brotli.NewWriter, data), "zstd": packedBy(t, zstdWriter, data),
	} {
		header := "Content-Encoding: " + encoding + "\r\n"
		cases[encoding] = download{"/f", onTheWire(header, packed), data, ""}
		cases[encoding+", cut"] = download{"/f", onTheWire(header, packed[:len(packed)-3]), "", "bad_encoding"}
	}
	for format, content := range all {
		cases[format+" without a length"] = download{"/f." + format, onTheWire("", content), content, ""}
		cases[format+" with too small a length"] = download{"/f." + format, onTheWire(fmt.Sprintf("Content-Length: %d\r\n", len(content)*3/4), content), "", "truncated"}
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, routes{"/": gallery(c.path), "/real": ownBlob, "*": c.answer, "/robots.txt": answer(200, "User-agent: *\nDisallow: /private")})
			spider := photos(t, s.URL, "file")
			spider.MaxFileSize = limit
			if got := crawl(t, spider); c.reason == "" {
				got.rows(nameOf(c.stored)).stats("file/count=1", "file/stored_count=1")
				holdsOnly(t, spider, c.stored)
			} else {
				got.rows().stats("file/lost_count=1", "file/lost_reason_count/"+c.reason+"=1", "item_dropped_reason_count/thing/photo/file=1")
				holdsOnly(t, spider)
			}
		})
	}
}

func TestAFileIsTriedAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, routes{"/": gallery("/f"), "/f": inTurn(onTheWire("Content-Length: 9000\r\n", strings.Repeat("\x00", 8000)), ownBlob)})
	spider := photos(t, s.URL, "file")
	spider.Retries = new(1)
	crawl(t, spider).rows(nameOf(blob("/f"))).stats("retry/count=1")
	holdsOnly(t, spider, blob("/f"))
}

func TestAMissingFileIsNoValue(t *testing.T) {
	t.Parallel()
	s := newSite(t, routes{"/": answer(200, `<p><img src=gone><img src=a><img src=""><img src=b></p><p><img src=a#top><img src=gone></p>`), "/a": ownBlob, "/b": ownBlob})
	a, b := nameOf(blob("/a")), nameOf(blob("/b"))
	crawl(t, photos(t, s.URL, "file[]")).rows(`["`+a+`","`+b+`"]`, `["`+a+`"]`).stats("file/count=5", "file/missing_count=2", "file/downloaded_count=2")
	equal(t, "requests", s.targets(), []string{"/", "/a", "/b", "/gone"})

	spider := photos(t, s.URL, "file")
	crawl(t, spider).rows("", a)
	spider.Items[0].Fields[0].Validate = "required"
	contains(t, crawl(t, spider).rows(a).Rejects[0].Errors[0].Message, `/gone" could not be had: the site answered 404`)
}

func TestARedirectToAPlaceholderIsAMissingFile(t *testing.T) {
	t.Parallel()
	s := newSite(t, routes{"/": gallery("/a.png", "/b.png"), "/a.png": redirect("/img/no-image.png"), "/b.png": redirect("/img/b.png"), "*": ownBlob})
	spider := photos(t, s.URL, "file")
	crawl(t, spider).rows("", nameOf(blob("/img/b.png"))).stats("file/missing_count=1")
	holdsOnly(t, spider, blob("/img/b.png"))
}

func TestARedirectToARefusalIsALostFile(t *testing.T) {
	t.Parallel()
	s := newSite(t, routes{"/": gallery("/a.png"), "/a.png": redirect("/img/hotlink-blocked.png"), "*": ownBlob})
	crawl(t, photos(t, s.URL, "file")).rows().stats("file/lost_reason_count/not_a_file=1")
}

func TestFilesAreFetchedSideBySideWithinPerHost(t *testing.T) {
	t.Parallel()
	var sources []string
	for n := range 600 {
		sources = append(sources, fmt.Sprint("/f", n%200))
	}
	var mu sync.Mutex
	var active, most int
	allBusy := make(chan struct{})
	release := sync.OnceFunc(func() { close(allBusy) })
	defer time.AfterFunc(20*time.Second, release).Stop()
	s := newSite(t, routes{"/": gallery(sources...), "*": func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		active++
		if most = max(most, active); most == 3 {
			release()
		}
		mu.Unlock()
		<-allBusy
		mu.Lock()
		active--
		mu.Unlock()
		ownBlob(w, r)
	}})
	spider := photos(t, s.URL, "file")
	spider.PerHost, spider.MaxPages = 3, 1
	crawl(t, spider).stats("item_scraped_count=600", "file/stored_count=600", "file/downloaded_count=200", "finish_reason=finished")
	equal(t, "requests, and the most at once", []int{len(s.pages()), most}, []int{201, 3})
}

func TestPagesDoNotPileUpBehindTheirFiles(t *testing.T) {
	t.Parallel()
	var pages, stored, lead atomic.Int64
	slow := newSite(t, routes{"*": func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(2 * time.Millisecond)
		lead.Store(max(lead.Load(), pages.Load()-stored.Add(1)))
		ownBlob(w, r)
	}})
	s := newSite(t, routes{"*": func(w http.ResponseWriter, r *http.Request) {
		pages.Add(1)
		gallery(slow.URL+r.URL.Path)(w, r)
	}})
	for _, concurrency := range []int{1, 2} {
		spider := photos(t, s.URL+"/{1..80}", "file")
		spider.PerHost, spider.Concurrency, spider.Hosts = 1, concurrency, []string{slow.Listener.Addr().String()}
		crawl(t, spider).stats("file/stored_count=80")
	}
	if lead.Load() > 10 {
		t.Errorf("%d pages waited for their files", lead.Load())
	}
}

func TestFilesKeepTheDelay(t *testing.T) {
	t.Parallel()
	s := newSite(t, routes{"/": gallery("/a", "/b", "/c", "/d"), "*": ownBlob})
	spider, began := photos(t, s.URL, "file"), time.Now()
	spider.Delay = 50 * time.Millisecond
	crawl(t, spider).stats("file/stored_count=4")
	if took := time.Since(began); took < 4*spider.Delay {
		t.Errorf("five requests took %s", took)
	}
}

func TestAFileBehindALogin(t *testing.T) {
	t.Parallel()
	var logins atomic.Int64
	s := newSite(t, routes{
		"/": gallery("/f"), "/login": answer(200, fmt.Sprintf(loginForm, "/session")),
		"/session": func(w http.ResponseWriter, r *http.Request) {
			answer(200, `<a class="logout">out</a>`, "Set-Cookie", fmt.Sprint("session=", logins.Add(1)))(w, r)
		},
		"/f": func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Cookie") == "session=2" {
				ownBlob(w, r)
			} else {
				answer(200, fmt.Sprintf(loginForm, "/session"))(w, r)
			}
		},
	})
	spider := photos(t, s.URL, "file")
	spider.Login = member(s, "open sesame").Login
	crawl(t, spider).rows(nameOf(blob("/f"))).stats("login/count=1")
}

func TestAFileAtAPrivateAddressNeedsItsHostInScope(t *testing.T) {
	t.Parallel()
	other := newSite(t, routes{"*": ownBlob})
	s := newSite(t, routes{"/": gallery(other.URL+"/a", "/b"), "/b": redirect(other.URL + "/b")})
	spider, host := photos(t, s.URL, "file"), other.Listener.Addr().String()
	got := crawl(t, spider).rows().stats("file/lost_reason_count/private_address=2")
	contains(t, got.Rejects[0].Errors[0].Message, "add "+host+" to crawl.hosts")
	equal(t, "requests outside the scope", []int{len(other.visits)}, []int{0})
	spider.Hosts = []string{host}
	crawl(t, spider).rows(nameOf(blob("/a")), nameOf(blob("/b")))
}

// The test's proxy plays both hosts, and no name is looked up.
func TestAFileOnAPublicHostGetsNoCredential(t *testing.T) {
	resolver := net.DefaultResolver
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return nil, errors.ErrUnsupported }}
	defer func() { net.DefaultResolver = resolver }()
	const shop, cdn, key = "http://shop.invalid", "http://cdn.invalid", "k3y-0f-the-sh0p-2718281828"
	proxy := newSite(t, routes{
		shop + "/list": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Set-Cookie", "session=1")
			gallery(cdn+"/a", cdn+"/b", "/moved", cdn+"/hidden", cdn+"/c?key="+key, "/own?key="+key, "/named?key=${API_KEY}")(w, r)
		},
		shop + "/moved": redirect(cdn + "/d"), cdn + "/robots.txt": answer(200, "User-agent: *\nDisallow: /hidden", "Set-Cookie", "seen=1"), "*": ownBlob,
	})
	spider := photos(t, shop+"/list", "file")
	spider.Proxy, spider.Headers, spider.Secrets = []string{proxy.URL}, map[string]string{"X-Client": "mine"}, map[string]string{"API_KEY": key}
	spider.Prepare = func(r *http.Request) error { r.Header.Set("X-Signature", "signed"); return nil }
	crawl(t, spider).stats("file/stored_count=5", "file/lost_reason_count/robots_forbidden=1", "file/lost_reason_count/unsafe_request=1")
	var got []string
	for _, v := range proxy.visits {
		if !strings.HasPrefix(v.target, shop+"/robots.txt") && v.target != shop+"/list" {
			got = append(got, strings.Join(strings.Fields(fmt.Sprintln(v.target, v.header.Get("Referer"), v.header.Get("Cookie"), v.header.Get("X-Client"), v.header.Get("X-Signature"))), " "))
		}
	}
	const asGuest, asOwn = " " + shop + "/", " " + shop + "/list session=1 mine signed"
	equal(t, "requests", slices.Sorted(slices.Values(got)), []string{
		cdn + "/a" + asGuest, cdn + "/b" + asGuest, cdn + "/d" + asGuest, cdn + "/robots.txt",
		shop + "/moved" + asOwn, shop + "/named?key=$%7BAPI_KEY}" + asOwn, shop + "/own?key=" + key + asOwn,
	})
}

func TestFilesOfStructsCarriedFieldsAndImports(t *testing.T) {
	t.Parallel()
	type paper struct {
		Cover string   `item:"cover,file,key"`
		Scans []string `item:"scans,file"`
	}
	s := newSite(t, routes{"/list/": answer(200, `<p><img src=a><a href=/paper></a></p>`), "/paper": answer(200, "<img src=b>"), "*": ownBlob})
	table := filepath.Join(t.TempDir(), "papers.csv")
	testenv.Must(t, os.WriteFile(table, fmt.Appendf(nil, "cover,scans\n%[1]s/e,\"[\"\"%[1]s/b\"\"]\"\nrelative.png,\n%[1]s/f,\n", s.URL), 0o644))
	spider := crawler.Spider{
		Files: t.TempDir(), Items: []*items.Type{items.Of[paper]("thing")}, Start: []crawler.Start{{URL: s.URL + "/list/", Page: "list"}},
		Imports: []crawler.Import{{Item: "thing", CSV: table}},
		Pages: map[string]crawler.Page{
			"list": {
				Rows: new(crawler.CSS("p")), Fields: map[string]crawler.Selector{"cover": crawler.CSS("img::attr(src)")},
				Follow: []crawler.Follow{{Selector: crawler.CSS("a"), Page: "paper", Carry: []string{"cover"}}},
			},
			"paper": {
				Item: "thing", Fields: map[string]crawler.Selector{"scans": crawler.CSS("img::attr(src)")},
				Parse: func(r *crawler.Response) error { r.Emit(paper{Cover: "c"}); return nil },
			},
		},
	}
	name := func(path string) string { return nameOf(blob(path)) }
	scans := `|["` + name("/b") + `"]`
	got := crawl(t, spider).rows(name("/list/a")+scans, name("/c")+"|", name("/e")+scans, name("/f")+"|").stats("file/lost_reason_count/bad_url=1")
	contains(t, got.Rejects[0].URL, "papers.csv#line=3")
	holdsOnly(t, spider, blob("/list/a"), blob("/b"), blob("/c"), blob("/e"), blob("/f"))
}

func TestALostFileShowsNoSignature(t *testing.T) {
	t.Parallel()
	const signature = "5f2c9e71b04d48a6b3c7"
	s := newSite(t, routes{"/": gallery("/lost?size=2&sig="+signature, "/gone?sig="+signature), "/lost": answer(400, ""), "/gone": answer(404, "")})
	collection, err := crawler.Collect(t.Context(), photos(t, s.URL+"/", "file"))
	testenv.Must(t, err)
	if all := fmt.Sprintf("%+v", *collection); strings.Contains(all, signature) || !strings.Contains(all, "/lost?size=2&sig=…") {
		t.Errorf("want the URLs without their signature: %s", all)
	}
}
