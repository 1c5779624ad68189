package jenkins_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crawlgate/crawlgate/internal/testing/jenkinstest"
	"github.com/crawlgate/crawlgate/internal/verdict"
	"github.com/crawlgate/crawlgate/jenkins"
)

// fakeProgram records its calls, reports the verdict that its pipeline file
// holds, and stops at `check` if that is a failure.
const fakeProgram = `#!/bin/sh -e
mkdir -p "$6"
printf '%s|%s|%s|%s|%s\n' "$1" "$2" "$4" "$TOKEN" "$BASE" >> "$6/calls"
cp "$2" "$6/junit.xml"
if [ "$1" = check ] && grep -q '<failure' "$2"; then exit 1; fi
`

var allStages = []string{"prepare", "crawl", "monitor", "export", "reconcile", "check", "load"}

// newBuild returns a build of the job whose pipelines end with these verdicts.
func newBuild(t *testing.T, job jenkins.Job, verdicts ...verdict.Status) jenkinstest.Build {
	t.Helper()
	build := jenkinstest.Build{Workspace: t.TempDir(), Number: 7, Env: map[string]string{"HOME": t.TempDir()}}
	job.Program = filepath.Join(t.TempDir(), "crawl gate's $0")
	write := func(path, content string) {
		if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	write(job.Program, fakeProgram)
	for i, pipeline := range job.Pipelines {
		report, _ := junit(t, pipeline.Name, verdict.Result{Stage: "check", Name: "range", Status: verdicts[i], Message: "\x00<&"})
		write(filepath.Join(build.Workspace, pipeline.File), report)
	}
	var err error
	if build.Jenkinsfile, err = jenkins.Jenkinsfile(job); err != nil {
		t.Fatal(err)
	}
	return build
}

func calls(t *testing.T, build jenkinstest.Build, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(build.Workspace, "crawlgate-runs", name, "calls"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestVerdictBecomesBuildResult(t *testing.T) {
	job := jenkins.Job{Pipelines: []jenkins.Pipeline{{File: "forum.yaml", Name: "forum"}}}
	for verdict, want := range map[verdict.Status]struct {
		result string
		stages int
	}{verdict.Pass: {"SUCCESS", 7}, verdict.Warn: {"UNSTABLE", 7}, verdict.Fail: {"FAILURE", 6}} {
		t.Run(string(verdict), func(t *testing.T) {
			t.Parallel()
			build := newBuild(t, job, verdict)
			got := jenkinstest.Run(t, build)
			if got.Result != want.result || !slices.Equal(got.Stages, allStages[:want.stages]) || got.Tests != 1 || got.Cron != "H 2 * * *" ||
				!slices.Equal(got.Archived, []string{"crawlgate-runs/forum/calls", "crawlgate-runs/forum/junit.xml"}) {
				t.Errorf("%+v", got)
			}
			if _, err := os.Stat(filepath.Join(build.Env["HOME"], "crawlgate/nightly/output/forum/jenkins-nightly-7/calls")); err != nil {
				t.Errorf("the run's folder would not outlive the workspace: %v", err)
			}
		})
	}
}

func TestUserTextStaysText(t *testing.T) {
	const odd = `-it's ''' "$(echo x)" ${HOME} ` + "`echo y`" + ` \u0027 \ * 標題`
	for name, others := range map[string][]jenkins.Pipeline{"alone": nil, "in a matrix": {{File: "b.yaml", Name: "b"}}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			build := newBuild(t, jenkins.Job{
				Cron: "TZ=Asia/Taipei\nH(0-29) 4 * * 1-5", Agent: odd, Data: filepath.Join(t.TempDir(), odd), Values: map[string]string{"BASE": odd},
				Pipelines: append([]jenkins.Pipeline{{
					File: odd + ".yaml", Name: odd, Secrets: []string{"TOKEN"}, Variables: []string{"BASE"}, Store: "sqlite:${DIR:-it's $0}/" + odd,
				}}, others...),
			}, verdict.Pass, verdict.Pass)
			build.Credentials = map[string]string{"TOKEN": "s3cr$t'"}
			got := jenkinstest.Run(t, build)
			if got.Result != "SUCCESS" || got.Agent != odd || !strings.HasPrefix(got.Cron, "TZ=Asia/Taipei\nH") || strings.Contains(got.Log, "s3cr") {
				t.Fatalf("%+v", got)
			}
			if want := "load|./" + odd + ".yaml|jenkins-nightly-7|s3cr$t'|" + odd + "\n"; !strings.HasSuffix(calls(t, build, odd), want) {
				t.Errorf("got %s, want it to end with %s", calls(t, build, odd), want)
			}
		})
	}
}

func TestOneFailedPipelineDoesNotStopTheOthers(t *testing.T) {
	t.Parallel()
	build := newBuild(t, jenkins.Job{Pipelines: []jenkins.Pipeline{{File: "1.yaml", Name: "a"}, {File: "2.yaml", Name: "b"}}}, verdict.Fail, verdict.Warn)
	got := jenkinstest.Run(t, build)
	if got.Result != "FAILURE" || got.Tests != 2 || got.Failures != 1 || slices.Contains(got.Stages, "a/load") || !strings.Contains(calls(t, build, "b"), "load|2.yaml") {
		t.Errorf("%+v", got)
	}

	// The next build, in the same workspace, stops early and must not publish this one's results.
	build.Number, build.Env["CRAWLGATE_DATA"] = 8, "data"
	if got = jenkinstest.Run(t, build); got.Result != "FAILURE" || len(got.Archived) > 0 || got.Tests > 0 {
		t.Errorf("%+v", got)
	}
}

func TestBuildStopsBeforeCrawlingWhenItsSetUpIsWrong(t *testing.T) {
	job := jenkins.Job{Pipelines: []jenkins.Pipeline{{File: "a.yaml", Name: "a", Variables: []string{"BASE"}, Store: "${STORE:-}"}}}
	for want, setting := range map[string][2]string{
		"BASE: set it on the agent":             {"BASE", ""},
		"link/history) is inside the workspace": {"CRAWLGATE_DATA", "LINK/history"},
		"The folder of sqlite:":                 {"STORE", "sqlite:LINK/a.sqlite"},
	} {
		t.Run(setting[0], func(t *testing.T) {
			t.Parallel()
			build := newBuild(t, job, verdict.Pass)
			link := filepath.Join(build.Env["HOME"], "link")
			if err := os.Symlink(build.Workspace, link); err != nil {
				t.Fatal(err)
			}
			build.Env["BASE"] = "http://127.0.0.1"
			build.Env[setting[0]] = strings.Replace(setting[1], "LINK", link, 1)
			if got := jenkinstest.Run(t, build); got.Result != "FAILURE" || len(got.Stages) != 1 || !strings.Contains(got.Log, want) {
				t.Errorf("%+v", got)
			}
		})
	}
}

func TestServerAddressesAreNotWritten(t *testing.T) {
	text, err := jenkins.Jenkinsfile(jenkins.Job{Pipelines: []jenkins.Pipeline{
		{File: "a.yaml", Name: "a", Store: "${STORE:-mongodb://me:hunter2@db/a}", Warehouse: "postgres://me:hunter2@${HOST}/a"},
	}})
	if err != nil || strings.Contains(text, "hunter2") || !strings.Contains(text, "${STORE:-}") {
		t.Errorf("%v\n%s", err, text)
	}
}

func TestWrongJobsAreRefused(t *testing.T) {
	one := []jenkins.Pipeline{{File: "a.yaml", Name: "a", Secrets: []string{"TOKEN"}}}
	for want, job := range map[string]jenkins.Job{
		"at least one pipeline":   {},
		"not a Jenkins schedule":  {Cron: "0 2 * *", Pipelines: one},
		"give an absolute path":   {Data: "data", Pipelines: one},
		"TOKEN is a secret":       {Values: map[string]string{"TOKEN": "x"}, Pipelines: one},
		`"class" cannot name a v`: {Values: map[string]string{"class": "x"}, Pipelines: one},
		`"A B" cannot name a var`: {Pipelines: []jenkins.Pipeline{{File: "a.yaml", Name: "a", Variables: []string{"A B"}}}},
		"both named":              {Pipelines: slices.Concat(one, one)},
		"cannot name a folder":    {Pipelines: []jenkins.Pipeline{{File: "a.yaml", Name: ".."}}},
		"has no file":             {Pipelines: []jenkins.Pipeline{{Name: "a"}}},
		"control character":       {Pipelines: []jenkins.Pipeline{{File: "a\n.yaml", Name: "a"}}},
	} {
		if _, err := jenkins.Jenkinsfile(job); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
