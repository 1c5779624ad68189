package cases

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crawlgate/crawlgate/internal/testing/jenkinstest"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

func TestOneRefusedRecipientDoesNotSilenceAnAlert(t *testing.T) {
	p := newProject(t, stockPipeline+`    checks: [{range: id, max: 5}]
alerts:
  - email: {to: [gone@example.com, ops@example.org], from: crawlgate@example.org, host: 127.0.0.1, port: "${SMTP_PORT}"}
`, stockSite)
	api := fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
	testenv.Custom(t, "mailpit", func(_ string, port int) []string {
		p.Env = append(p.Env, fmt.Sprint("SMTP_PORT=", port))
		return []string{"--smtp", fmt.Sprint("127.0.0.1:", port), "--listen", api, "--database", "mail.db", "--disable-version-check", "--smtp-disable-rdns",
			"--smtp-allowed-recipients", `@example\.org$`}
	})
	for range 2 {
		alerts := p.do("run", "--run", "night", "--json").Expect(1).Report().Alerts
		if len(alerts) != 1 || alerts[0].Status != "failed" || !strings.Contains(alerts[0].Error, "<gone@example.com> was refused: 550") {
			t.Errorf("recorded %+v", alerts)
		}
		response, err := http.Get("http://" + api + "/api/v1/messages")
		testenv.Must(t, err)
		var inbox struct{ Total int }
		testenv.Must(t, json.NewDecoder(response.Body).Decode(&inbox))
		testenv.Must(t, response.Body.Close())
		if inbox.Total != 1 {
			t.Fatalf("%d messages arrived, want 1", inbox.Total)
		}
	}
}

func TestJenkinsRestartsGoOnWithTheFirstBuildsRun(t *testing.T) {
	p := newProject(t, stockPipeline+`load: {after: ["select 1 from ${TABLE:-parts}"]}`, stockSite)
	jenkinsfile, builds := p.do("jenkinsfile", "--program", p.Program).Expect(0).Stdout, 0
	build := func(restart *jenkinstest.Restart, table, result string) jenkinstest.Outcome {
		t.Helper()
		workspace := t.TempDir() // a new one each time, as on another executor
		testenv.Must(t, os.WriteFile(filepath.Join(workspace, pipelineFile), []byte(p.Read(pipelineFile)), 0o600))
		builds++
		outcome := jenkinstest.Run(t, jenkinstest.Build{
			Jenkinsfile: jenkinsfile, Workspace: workspace, Number: builds, Restart: restart,
			Env: map[string]string{"BASE": p.base, "CRAWLGATE_DATA": p.Dir, "TABLE": table},
		})
		if outcome.Result != result || !slices.Contains(outcome.Archived, "crawlgate-runs/stock/report.html") {
			t.Fatalf("build %d is %s, want %s with a report:\n%s", builds, outcome.Result, result, outcome.Log)
		}
		return outcome
	}
	first := build(nil, "absent", "FAILURE")
	build(nil, "absent", "FAILURE") // the newest run is not the one to go on with
	p.publish(http.NotFound)
	again := build(&jenkinstest.Restart{Of: first, Stage: "check"}, "absent", "FAILURE")
	last := build(&jenkinstest.Restart{Of: again, Stage: "load"}, "parts", "SUCCESS")
	if !slices.Equal(last.Stages, []string{"load"}) || strings.Count(last.Log, "--run jenkins-nightly-1 ") != 1 {
		t.Errorf("the restart ran %v:\n%s", last.Stages, last.Log)
	}
	p.expect("select count(*) from parts", "200")
}

func TestPruneShrinksAnSQLiteStore(t *testing.T) {
	for name, earlier := range map[string]string{"a new file": "", "a file of the first release": "../commands/testdata/format1/store.sqlite"} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "name: notes\nstore: sqlite:store.sqlite\nimports: [{item: notes, csv: notes.csv}]\nitems: {notes: {fields: {id: int, text: string}}}\n", http.NotFound)
			if earlier != "" {
				p.Copy(earlier)
			}
			notes := "id,text\n"
			for id := range 100 {
				notes += fmt.Sprintf("%d,%s\n", id, strings.Repeat("word ", 4000))
			}
			p.Write("notes.csv", notes)
			for _, run := range []string{"a", "b", "c"} {
				p.do("crawl", "--run", run).Expect(0)
			}
			for keep := 2; keep > 0; keep-- {
				p.do("prune", "--keep", fmt.Sprint(keep)).Expect(0, "pruned")
				if size := len(p.Read("store.sqlite")); size > keep*len(notes)+len(notes)/2 {
					t.Errorf("%d runs of %d bytes are left in a file of %d", keep, len(notes), size)
				}
			}
			p.passes("--run", "c")
			p.expect("select count(*) from notes", "100")
		})
	}
}
