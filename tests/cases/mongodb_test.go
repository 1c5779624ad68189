package cases

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// stockPipeline reads stockSite.
const stockPipeline = `name: stock
store: ${STORE:-}
crawl:
  start: {url: "${BASE}/stock/{1..4}"}
  revalidate: true
  pages:
    shelf: {item: parts, rows: li, fields: {id: b, name: i}}
items:
  parts:
    key: id
    fields: {id: int, name: string}
`

// stockSite has 200 parts on four pages, and each page also repeats the first part.
func stockSite(w http.ResponseWriter, r *http.Request) {
	var page int
	if _, err := fmt.Sscanf(r.URL.Path, "/stock/%d", &page); err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("ETag", `"1"`)
	if r.Header.Get("If-None-Match") != "" {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	fmt.Fprint(w, "<ul><li><b>1</b><i>part 1</i>")
	for id := page*50 - 49; id <= page*50; id++ {
		fmt.Fprintf(w, "<li><b>%d</b><i>part %[1]d</i>", id)
	}
}

// keepsStockIn runs two nights and a prune on a store.
func keepsStockIn(t *testing.T, store string) {
	p := newProject(t, stockPipeline, stockSite, "STORE="+store)
	p.passes("--run", "monday")
	for _, stage := range []string{"crawl", "export", "reconcile", "check", "load"} {
		p.do(stage, "--run", "tuesday").Expect(0)
	}
	p.expect("select count(*) from parts", "200")
	p.do("prune", "--keep", "1").Expect(0, "pruned monday")
	p.do("reconcile", "--run", "tuesday").Expect(0)
}

func TestAShardedMongoDBIsAStore(t *testing.T) {
	t.Parallel()
	cluster := testenv.ShardedMongo(t)
	t.Run("a new database", func(t *testing.T) { keepsStockIn(t, cluster.URL+"/fresh") })

	cluster.MongoCommand("admin", `{"enableSharding": "spread"}`)
	for _, collection := range []string{"parts", "crawlgate_requests", "crawlgate_pages", "crawlgate_cache", "crawlgate_runs"} {
		cluster.MongoCommand("admin", `{"shardCollection": %q, "key": {"_id": "hashed"}}`, "spread."+collection)
	}
	t.Run("sharded collections", func(t *testing.T) { keepsStockIn(t, cluster.URL+"/spread") })
}

func TestTheStoreReadsItsOwnWrites(t *testing.T) {
	t.Parallel()
	set := testenv.LaggingMongo(t)
	for n, options := range []string{"readPreference=secondaryPreferred", "readPreference=secondary&maxStalenessSeconds=120", "w=0", "w=2&readConcernLevel=snapshot"} {
		t.Run(options, func(t *testing.T) {
			keepsStockIn(t, fmt.Sprintf("%s/stock%d?replicaSet=lagging&%s", set.URL, n, options))
		})
	}
}

func TestAnImportNamesTheCollectionThatIsThere(t *testing.T) {
	p := newProject(t, `name: copy
imports: [{item: products, mongodb: "${SOURCE}", collection: "${COLLECTION}"}]
items: {products: {fields: {sku: string}}}
`, http.NotFound)
	server := testenv.Mongo(t)
	server.MongoCommand("Scrapy", `{"insert": "Products", "documents": [{"sku": "a"}]}`)
	source := func(name string) []string {
		database, collection, _ := strings.Cut(name, ".")
		return []string{"--var", "SOURCE=" + server.URL + "/" + database, "--var", "COLLECTION=" + collection}
	}
	for name, want := range map[string]string{
		"Scrapy.products": `no collection "products"; did you mean "Products"?`,
		"Scrapy.orders":   `no collection "orders"; use one of: Products`,
		"scrapy.Products": `the database "scrapy" does not exist or shows this user nothing; did you mean "Scrapy"?`,
		"shop.Products":   `the database "shop" does not exist`,
	} {
		p.do("run", append(source(name), "--json")...).Expect(1, strings.ReplaceAll(want, `"`, `\"`))
	}
	p.passes(source("Scrapy.Products")...)
}
