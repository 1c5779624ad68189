package commands

import (
	"net/http"
	"strings"
	"testing"

	"github.com/crawlgate/crawlgate/internal/testing/standin"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

func TestABanSendsOneMessageAndRecoveryAnother(t *testing.T) {
	t.Parallel()
	const build = "https://ci.example.org/job/news/12/"
	for name, commands := range map[string][]string{"run": {"run"}, "stage by stage": stages} {
		t.Run(name, func(t *testing.T) {
			p := newNews(t, 20, "")
			p.Env = append(p.Env, "BUILD_URL="+build)
			for _, run := range []string{"first", "second"} {
				p.publish(edition{intercept: answering(403, "", everywhere)})
				for _, command := range []string{commands[0], commands[0], "monitor", "load"} {
					p.on(run, command).Expect(1)
				}
				p.expectAlert("news failed at monitor", "403", "desk-team", p.url+"/list?page=1", build, run)
			}
			p.expectStories("no warehouse")
			p.publish(edition{stories: 20})
			p.passStages("third", commands...)
			p.expectAlert("news recovered")
			p.passStages("third", "load", "run")
			p.passStages("fourth", commands...)
			p.expectSilence()
		})
	}
}

func TestAStoreThatIsDownIsAnErrorWithAnAlert(t *testing.T) {
	t.Parallel()
	server := testenv.Mongo(t)
	p := newProject(t, newsPipeline, edition{stories: 20}, "STORE="+server.URL+"/news")
	server.Kill()
	expectJSON(t, p.on("r", "run", "--json").Expect(3), "status", "error")
	p.on("r", "run").Expect(3, "Could not finish", server.Address())
	p.expectAlert("ended with an error", server.Address())
	equal(t, "requests", len(p.requested()), 0)
	server.Start()
	p.do("run").Expect(0)
	p.expectAlert("recovered")
	p.do("run").Expect(0)
	p.expectSilence()
}

func TestAPassThatWasAnnouncedIsNoRecovery(t *testing.T) {
	p := newNews(t, 20, "")
	p.edit(pipelineFile, "alerts:\n", "alerts:\n  - {slack: {webhook: '${SLACK_WEBHOOK_URL}'}, when: pass}\n")
	p.passStages("r", "run", "load", "run")
	p.expectAlert("news passed")
}

func TestAFailureOfALoadedOrOlderRunIsResolved(t *testing.T) {
	p, pager := newNews(t, 20, ""), standin.NewPagerDuty(t)
	p.edit(pipelineFile, "alerts:\n", "alerts:\n  - pagerduty: {routing_key: "+pager.RoutingKey+", api_url: '"+pager.APIURL+"'}\n")
	p.passStages("a", "run")
	p.edit("output/news/a/stories.csv", "desk", "dusk")
	p.on("a", "reconcile").Expect(1)
	equal(t, "open incidents", len(pager.Open()), 1)
	p.passStages("b", "run")
	equal(t, "open incidents", len(pager.Open()), 0)

	p.passStages("c", "run")
	p.on("b", "load").Expect(1)
	equal(t, "open incidents", len(pager.Open()), 1)
	p.passStages("d", "run")
	equal(t, "open incidents", len(pager.Open()), 0)
}

func TestAnUndeliveredAlertIsShownAndSentAgain(t *testing.T) {
	p := newNews(t, 0, "")
	p.slack.Fail(standin.Fault{Status: http.StatusForbidden, Body: "action_prohibited"})
	lacks(t, p.on("r", "run").Expect(1, "NOT delivered").Stdout+p.Read("output/news/r/run.json"), p.slack.Webhook)
	lacks(t, p.on("r", "run").Expect(1, "was delivered").Stdout, "NOT delivered")
	p.expectAlert("failed")
}

func TestAlertSendsATest(t *testing.T) {
	p := newNews(t, 0, "")
	p.do("alert").Expect(0, "slack (alerts[0]) delivered")
	p.expectAlert("test alert")
	p.slack.Fail(standin.Fault{Status: http.StatusNotFound, Body: "no_service"})
	expectJSON(t, p.do("alert", "--json").Expect(1), "0.status", "failed")
	p.do("alert", "--var", "SLACK_WEBHOOK_URL=").Expect(1, "skipped")
}

func TestStatusCatchesTheJobThatNeverStarted(t *testing.T) {
	p := newNews(t, 20, "")
	p.do("status").Expect(0, "no run has ever loaded")
	p.expectSilence()
	p.paste(p.do("status", "--max-age", "26h").Expect(1, "scheduler")).Expect(0)
	p.expectAlert("no run has ever loaded")
	p.passStages("r", "run")
	expectJSON(t, p.do("status", "--max-age", "26h", "--json").Expect(0), "status", "pass")
	p.expectAlert("recovered")
	p.do("status", "--max-age", "1ms").Expect(1, "run r loaded")
	p.expectAlert("freshness failed")
	p.do("status", "--max-age", "soon").Expect(2, "26h")
}

func TestCheckWarehouseRunsAlone(t *testing.T) {
	p := newNews(t, 20, "load:\n  checks:\n    - {name: few likes, sql: select * from stories where likes > 5}\n")
	p.do("run").Expect(0)
	expectJSON(t, p.do("check", "--warehouse", "--json").Expect(0), "results.0.name", "few likes")
	p.query("update stories set likes = 9 where id = 3")
	p.do("check", "--warehouse").Expect(1, "few likes", "Café story 3")
	p.expectAlert("few likes")
	p.do("load").Expect(0)
	p.do("check", "--warehouse").Expect(0)
	p.expectAlert("recovered")
}

func TestPersonalDataIsMaskedInEveryReportAndAlert(t *testing.T) {
	const address = "reader@example.org"
	p := newNews(t, 0, "    checks:\n      - no_pii: author\n      - {accepted: author, values: [desk]}\n      - {sql: select author from stories}\n"+
		"load:\n  checks:\n    - {sql: select author from stories}\n")
	p.edit(pipelineFile, "alerts:\n", "alerts:\n  - command: [sh, -c, 'cat >> alerted.json']\n")
	expectMasked := func(run, printed string) {
		t.Helper()
		said := printed + p.expectAlert("failed") + p.Read("alerted.json") + p.do("runs", "--json").Stdout
		for _, name := range []string{"run.json", "junit.xml", "report.html", "metrics.prom"} {
			said += p.Read("output/news/" + run + "/" + name)
		}
		contains(t, said, "******@")
		lacks(t, said, address)
	}
	p.publish(edition{stories: 20, rewrite: replacing("desk", address)})
	expectMasked("checked", p.on("checked", "run").Expect(1, "no_pii").Stdout)
	p.on("checked", "accept", "--reason", "to reach the load's checks").Expect(0)
	expectMasked("checked", p.on("checked", "run").Expect(1, "load gate").Stdout)
	p.publish(edition{stories: 20, rewrite: func(_ int, page string) string { return strings.Replace(page, ">0<", ">"+address+"<", 1) }})
	expectMasked("dropped", p.on("dropped", "run").Expect(1, "dropped").Stdout)
}
