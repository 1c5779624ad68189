package bench_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/mongodb"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// nginx serves a folder in one process. /api/orders?page=N is N.json in it.
func nginx(b *testing.B, root string) string {
	return "http://" + testenv.Custom(b, "nginx", func(dir string, port int) []string {
		settings := fmt.Sprintf(`daemon off; master_process off; pid %[1]s/pid; events { worker_connections 4096; }
			http { access_log off; types { text/html html; application/json json; text/plain txt; text/javascript js; text/css css; } default_type application/octet-stream;
				gzip_static on; sendfile on; keepalive_requests 10000000;
				client_body_temp_path %[1]s; proxy_temp_path %[1]s; fastcgi_temp_path %[1]s; uwsgi_temp_path %[1]s; scgi_temp_path %[1]s;
				server { listen 127.0.0.1:%d; root %q; location /api/orders { try_files /$arg_page.json /end.json; } } }`, dir, port, root)
		testenv.Must(b, os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(settings), 0o644))
		return []string{"-e", "stderr", "-c", filepath.Join(dir, "nginx.conf")}
	}).Address()
}

// emptyDatabase drops a database, and returns its address.
func emptyDatabase(b *testing.B, server *testenv.Server, name string) string {
	database, err := mongodb.Connect(b.Context(), server.URL+"/"+name)
	if err == nil {
		defer mongodb.Close(database)
		err = database.Drop(b.Context())
	}
	testenv.Must(b, err)
	return server.URL + "/" + name
}

// forum is the site of peers/forum_site.py, and what a crawl of it must give.
type forum struct {
	base, root             string
	pages, stored, dropped int
}

func serveForum(b *testing.B, articles int) forum {
	root := b.TempDir()
	if output, err := exec.Command(testenv.Program(b, "python3"), local("bench/peers/forum_site.py"), root, strconv.Itoa(articles)).CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	var truth struct {
		Articles  []struct{} `json:"content_info"`
		Users     []struct{} `json:"user_info"`
		Malformed map[string]int
		Pages     int
	}
	text, err := os.ReadFile(filepath.Join(root, "truth.json"))
	if err = errors.Join(err, json.Unmarshal(text, &truth)); err != nil {
		b.Fatal(err)
	}
	return forum{nginx(b, root), root, truth.Pages, len(truth.Articles) + len(truth.Users), truth.Malformed["content_info"] + truth.Malformed["user_info"]}
}

func writeFile(b *testing.B, path string, fill func(*bufio.Writer)) {
	file, err := os.Create(path)
	testenv.Must(b, err)
	buffered := bufio.NewWriter(file)
	fill(buffered)
	testenv.Must(b, errors.Join(buffered.Flush(), file.Close()))
}

const rowsPerPage = 1000

// serveAPI serves pages of orders, of which one in a hundred is malformed.
func serveAPI(b *testing.B, pages int) string {
	root, random := b.TempDir(), rand.New(rand.NewPCG(1, 1))
	writeFile(b, filepath.Join(root, "end.json"), func(w *bufio.Writer) { fmt.Fprint(w, `{"data": []}`) })
	for page := range pages {
		writeFile(b, filepath.Join(root, fmt.Sprintf("%d.json", page+1)), func(w *bufio.Writer) {
			for n, before := page*rowsPerPage, `{"data": [`; n < (page+1)*rowsPerPage; n, before = n+1, ", " {
				status := []string{"open", "paid", "refunded"}[random.IntN(3)]
				if n%100 == 99 {
					status = "unknown"
				}
				fmt.Fprintf(w, `%s{"id": %d, "status": %q, "total": %d.%02d, "placed_at": %q, "customer": {"id": %d, "country": %q}, "note": %q}`,
					before, n+1, status, random.IntN(900), random.IntN(100), time.Unix(1.77e9+int64(n), 0).UTC().Format(time.RFC3339),
					random.IntN(1e6), []string{"TW", "DE", "US"}[random.IntN(3)], words(random, 6))
			}
			fmt.Fprint(w, "]}")
		})
	}
	return nginx(b, root)
}

var vocabulary = strings.Fields("資料 品質 爬蟲 管線 檢查 監控 部署 測試 data quality pipeline crawl schema monitor warehouse café naïve 데이터 품질 veri kalitesi дані якість ข้อมูล the of and to in")

func words(random *rand.Rand, n int) string {
	chosen := make([]string, n)
	for i := range chosen {
		chosen[i] = vocabulary[random.IntN(len(vocabulary))]
	}
	return strings.Join(chosen, " ")
}

// writeForumRows writes a CSV of articles like the forum's.
func writeForumRows(b *testing.B, rows int) string {
	path, random := filepath.Join(b.TempDir(), "rows.csv"), rand.New(rand.NewPCG(1, 1))
	writeFile(b, path, func(w *bufio.Writer) {
		fmt.Fprintln(w, "article_id,user_id,title,views,likes,published,tags,summary")
		for n := range rows {
			fmt.Fprintf(w, `%d,%d,"Day %d, ""%s"" & more",%d,%d,2022-09-%02d %02d:%02d:00,"[""%s""]",%s`+"\n",
				10_000_000+n, 20_000_000+n%(rows/4), n%30+1, words(random, 4), random.IntN(50_000), random.IntN(3)*random.IntN(40),
				n%28+1, n%24, n%60, strings.ReplaceAll(words(random, 3), " ", `"",""`), words(random, 40))
		}
	})
	return path
}

// serveTree serves pages 0 to size-1, after a pause; each links to ten more.
func serveTree(b *testing.B, size int, pause time.Duration) string {
	return serveNamedTree(b, size, pause, strconv.Itoa, strconv.Atoi)
}

// serveScatteredTree names its pages as if by a hash: their numbers times an odd one, which its inverse undoes.
func serveScatteredTree(b *testing.B, size int) string {
	name := func(n int) string { return strconv.FormatUint(uint64(n)*0x9e3779b97f4a7c15, 16) }
	return serveNamedTree(b, size, 0, name, func(name string) (int, error) {
		product, err := strconv.ParseUint(name, 16, 64)
		return int(product * 0xf1de83e19937733d), err
	})
}

func serveNamedTree(b *testing.B, size int, pause time.Duration, name func(int) string, number func(string) (int, error)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(pause)
		n, err := number(r.URL.Path[1:])
		if err != nil {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, `<!DOCTYPE html><h1>Page %d</h1><a href="/0">home</a>`, n)
		for child := 10*n + 1; child <= min(10*n+10, size-1); child++ {
			fmt.Fprintf(w, `<a href="/%s">more</a>`, name(child))
		}
	}))
	b.Cleanup(server.Close)
	return server.URL + "/0"
}

// serveHub serves a page that links to the given ones.
func serveHub(b *testing.B, links []string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!DOCTYPE html><h1>Hosts</h1><a href="%s">host</a>`, strings.Join(links, `">host</a><a href="`))
	}))
	b.Cleanup(server.Close)
	return server.URL
}
