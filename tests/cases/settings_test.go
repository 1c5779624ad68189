package cases

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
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

func TestKeepInMinutesGetsANote(t *testing.T) {
	p := newProject(t, "keep: 6m\n"+fmt.Sprintf(notesAPI, `start: {url: "${BASE}/"}`), http.NotFound)
	p.do("lint").Expect(0, ":1: note", "6 minutes", "180d")
}

func TestVariableStaysOneValue(t *testing.T) {
	const start = `start: {url: "${BASE}/${TAG}/x?q=${Q}", body: '{"q": "${Q}"}'}`
	p := newProject(t, fmt.Sprintf(notesAPI, start), func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Q string }
		_ = json.NewDecoder(r.Body).Decode(&body)
		serveNote(w, 1, r.URL.Path+" "+r.URL.Query().Get("q")+" "+body.Q)
	}, "TAG=C# or F#?", "Q={1..3}")
	p.passes()
	p.expect("select note from products", "/C# or F#?/x {1..3} {1..3}")
}

func TestTimeLabelledZIsUTC(t *testing.T) {
	const start = `start: {url: "${BASE}/?q=${last_loaded|%Y-%m-%dT%H:%M:%SZ},${date|%FT%TZ}"}`
	p := newProject(t, "timezone: Asia/Tokyo\n"+strings.Replace(fmt.Sprintf(notesAPI, start), "key: id", "key: id, load: {mode: merge}", 1), func(w http.ResponseWriter, r *http.Request) {
		serveNote(w, 1, r.FormValue("q"))
	})
	p.passes("--date", "2026-03-02")
	p.expect("select note from products", "1970-01-01T00:00:00Z,2026-03-02T00:00:00Z")
}
