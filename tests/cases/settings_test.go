package cases

import (
	"fmt"
	"net/http"
	"os"
	"testing"
)

func TestCapitalMIsRefused(t *testing.T) {
	pipeline := fmt.Sprintf(notesAPI, `start: {url: "${BASE}/"}`)
	p := newProject(t, "keep: 6M\n"+pipeline, http.NotFound)
	p.do("lint").Expect(2, "180d", "6m")
	p.Write(pipelineFile, fmt.Sprintf(notesAPI, `start: {url: "${BASE}/${date-1M}"}`))
	p.do("lint").Expect(2, "30d", "1m")
	p.Write(pipelineFile, pipeline)
	p.do("prune", "--keep", "6M").Expect(2, "180d", "6m")
	p.do("status", "--max-age", "1M").Expect(2, "30d", "1m")
}

func TestBucketIsNoLocalPath(t *testing.T) {
	p := newProject(t, "store: ${STORE:-}\nwarehouse: ${WAREHOUSE:-}\n"+fmt.Sprintf(notesAPI, `start: {url: "${BASE}/"}`), func(w http.ResponseWriter, _ *http.Request) {
		serveNote(w, 1, "kettle")
	})
	const refusal = "a path on this machine"
	p.do("run", "--out", "s3://bucket/x").Expect(2, "--out", refusal)
	p.do("run", "--var", "STORE=sqlite:s3://bucket/x").Expect(2, refusal)
	p.do("run", "--var", "WAREHOUSE=duckdb:gs://bucket/x").Expect(2, refusal)
	p.Run("init", "s3://bucket/x.yaml").Expect(2, refusal)
	p.Env = append(p.Env, "CRAWLGATE_DATA=s3://bucket/x")
	p.do("run").Expect(2, "CRAWLGATE_DATA", refusal)
	if files, err := os.ReadDir(p.Dir); err != nil || len(files) != 1 {
		t.Errorf("the folder holds %v, %v; want only the pipeline", files, err)
	}
}

func TestRunDateWithoutMidnight(t *testing.T) {
	p := newProject(t, `name: days
timezone: America/Santiago
crawl:
  start: {url: "${BASE}/?day=${date}&next=${date+1d|%d}"}
  pages: {list: {item: products, rows: {json: "$.rows[*]"}}}
items: {products: {fields: {id: int, note: string}, load: {mode: partition}}}
`, func(w http.ResponseWriter, r *http.Request) {
		serveNote(w, 1, r.FormValue("day")+">"+r.FormValue("next"))
	})
	p.passes("--date", "2026-09-06")
	p.expect("select note from products", "2026-09-06>07")
	p.do("backfill", "--from", "2025-09-06", "--to", "2025-09-08").Expect(0)
	p.expect("select string_agg(note, ' ' order by note) from products", "2025-09-06>07 2025-09-07>08 2025-09-08>09 2026-09-06>07")
}
