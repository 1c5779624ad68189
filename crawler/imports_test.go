package crawler_test

import (
	"encoding/json"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/crawlgate/crawlgate/crawler"
	"github.com/crawlgate/crawlgate/internal/mongodb"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
	"github.com/crawlgate/crawlgate/items"
)

func importing(source crawler.Import, fields string) crawler.Spider {
	source.Item = "thing"
	return crawler.Spider{Imports: []crawler.Import{source}, Items: []*items.Type{itemType(fields)}, Retries: new(1)}
}

func csvFile(t *testing.T, text string) crawler.Import {
	path := filepath.Join(t.TempDir(), "things.csv")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return crawler.Import{CSV: path}
}

func TestImportCSV(t *testing.T) {
	t.Parallel()
	const fields = "*id:int unit_price:decimal tags:string[]"
	file := csvFile(t, "\ufeffStock report\r\n\r\nID;Unit Price;tags;Note\r\n1;2.5;\"[\"\"a\"\",\"\"b\"\"]\";x\r\n;;;\r\n2;1,234;c;\r\n3;;c;\r\n")
	result := crawl(t, importing(file, fields)).rows(`1|2.5|["a","b"]`, `3||["c"]`).stats("contract/discarded/thing/Note=3", "import/finished/1=2")
	contains(t, result.Rejects[0].URL, "things.csv#line=6")
	contains(t, result.Rejects[0].Errors[0].Message, "could be misread")

	summed := crawl(t, importing(csvFile(t, "name,n\nTotal,1\nb,2\nTotal,3\n"), "name:string n:int")).rows("Total|1", "b|2")
	contains(t, summed.Notes["item_dropped_reason_count/thing/name/total_row"], "looks like a total; remove that row (line=4)")

	contains(t, crawl(t, importing(csvFile(t, "id,unit_price\n1,2\n2,\"3\n"), fields)).stats("finish_reason=bad_input").Failure, "line 3")
	if _, err := crawler.Collect(t.Context(), importing(crawler.Import{CSV: "absent.csv"}, fields)); err == nil {
		t.Error("a missing file was no error")
	}
	many := importing(csvFile(t, "n\n"+strings.Repeat("7\n", 9000)), "n:int")
	crawl(t, many).stats("item_scraped_count=9000", "finish_reason=finished")
	many.MaxItems = 2000
	crawl(t, many).stats("item_scraped_count=2000", "finish_reason=closespider_itemcount")
}

func TestImportCSVFromURL(t *testing.T) {
	t.Parallel()
	const whole = "id\n1\n2\n"
	files := newSite(t, routes{"*": inTurn(answer(200, whole[:5], "Content-Length", "7"), answer(200, whole))})
	s := newSite(t, routes{"*": redirect(files.URL)})
	crawl(t, importing(crawler.Import{CSV: s.URL, Headers: map[string]string{"X-Key": "k"}}, "id:int")).rows("1", "2")
	equal(t, "keys", []string{s.pages()[0].header.Get("X-Key"), files.pages()[0].header.Get("X-Key")}, []string{"k", ""})
}

// The files are those of csv-spectrum. An empty cell is NULL, which prints as empty text.
func TestImportPublicFiles(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "public/csv-spectrum"), "csvs", "*.csv"))
	for _, path := range paths {
		var records []map[string]string
		text, err := os.ReadFile(filepath.Join(filepath.Dir(path), "..", "json", strings.TrimSuffix(filepath.Base(path), "csv")+"json"))
		if err != nil || json.Unmarshal(text, &records) != nil {
			t.Fatal(path, err)
		}
		fields, want := "", make([]string, len(records))
		for name := range records[0] {
			fields += name + ":string "
			for i, record := range records {
				want[i] += "|" + record[name]
			}
		}
		for i := range want {
			want[i] = want[i][1:]
		}
		crawl(t, importing(crawler.Import{CSV: path}, fields)).rows(want...)
	}
	if len(paths) == 0 {
		t.Error("no file was read")
	}
}

func TestImportMongoDB(t *testing.T) {
	t.Parallel()
	uri := testenv.Mongo(t).URL + "/scrapy"
	database, err := mongodb.Connect(t.Context(), uri)
	if err != nil {
		t.Fatal(err)
	}
	defer mongodb.Close(database)
	price, _ := bson.ParseDecimal128("1.250")
	if _, err := database.Collection("posts").InsertMany(t.Context(), []bson.M{
		{"_id": int32(1), "ok": true, "price": price, "at": time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC), "tags": bson.A{"a"}, "by": bson.M{"name": "x"}},
		{"_id": int64(2), "ok": true, "price": "$1,200", "at": nil}, {"_id": 3.0, "ok": true, "price": math.NaN()}, {"_id": 4, "ok": false},
	}); err != nil {
		t.Fatal(err)
	}
	source := crawler.Import{MongoDB: uri, Collection: "posts", Filter: []byte(`{"ok": true}`), Fields: map[string]crawler.Selector{"id": {JSON: "$._id"}, "author": {JSON: "$.by.name"}}}
	const fields = "*id:int price:decimal at:datetime tags:string[] author:string"
	result := crawl(t, importing(source, fields)).rows(`1|1.25|2026-03-04T05:06:07Z|["a"]|x`, "2|1200|||").stats("contract/discarded/thing/ok=3")
	contains(t, result.Rejects[0].URL, "mongodb:posts#_id=3")
	newest := crawler.Import{MongoDB: uri, Collection: "posts", Sort: []byte(`{"_id": -1}`), Fields: map[string]crawler.Selector{"id": {JSON: "$._id"}}}
	crawl(t, importing(newest, "*ok:bool id:int")).rows("true|3", "false|4")
	source.Collection = "post"
	contains(t, crawl(t, importing(source, fields)).Failure, `did you mean "posts"?`)
}

func TestImportPackedCSV(t *testing.T) {
	t.Parallel()
	packed := pack(t, "gzip", "id\n1\n2\n")
	s := newSite(t, routes{
		"/padded": answer(200, packed+"\n", "Content-Encoding", "gzip"), "/twice.csv.gz": answer(200, pack(t, "gzip", packed), "Content-Encoding", "gzip"),
		"/once.csv.gz": answer(200, packed, "Content-Encoding", "gzip"),
		"/gate":        answer(http.StatusFound, "", "Location", "/members", "Set-Cookie", "a=1,2"),
		"/members": func(w http.ResponseWriter, r *http.Request) {
			if user, _, _ := r.BasicAuth(); user == "me" && r.Header.Get("Cookie") == "a=1,2" {
				answer(200, packed)(w, r)
			}
		},
	})
	for _, path := range []string{"/padded", "/twice.csv.gz", "/once.csv.gz", "/gate"} {
		crawl(t, importing(crawler.Import{CSV: strings.Replace(s.URL, "://", "://me:pw@", 1) + path}, "id:int")).rows("1", "2")
	}
	for text, cause := range map[string]string{packed[:len(packed)-3]: "cut off", packed[:5]: "cut off", packed + "3\n": "other data follows"} {
		contains(t, crawl(t, importing(csvFile(t, text), "id:int")).stats("finish_reason=bad_input").Failure, cause)
	}
}
