// Package jenkinstest runs a Jenkinsfile for a test: real Groovy evaluates it
// under a small stand-in for Jenkins' declarative syntax, and real sh runs its
// steps. The stand-in refuses any directive that it does not know.
package jenkinstest

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

//go:embed standin.groovy
var standIn []byte

// Build is one build of a job.
type Build struct {
	Jenkinsfile string
	Workspace   string
	Number      int // BUILD_TAG is jenkins-nightly-<Number>
	// Env is the agent's environment. PATH defaults to the test's, and HOME to a
	// new folder: give HOME or CRAWLGATE_DATA to keep history between builds.
	Env         map[string]string
	Credentials map[string]string // "Secret text" by ID
	Restart     *Restart
}

// Restart is "Restart from Stage". As in Jenkins, the new build gets nothing of the old one but its preserved stashes.
type Restart struct {
	Of    Outcome
	Stage string // a top-level stage that the old build reached
}

// Outcome is what Jenkins would show of a build.
type Outcome struct {
	Result   string   // SUCCESS, UNSTABLE or FAILURE
	Stages   []string // those that ran steps, in order; "<value>/<stage>" in a matrix
	Archived []string // paths from the workspace, sorted
	Tests    int      // the cases that the junit step read
	Failures int
	Cron     string
	Agent    string
	Log      string // the console, with no secret masked

	Restartable []string                     // the top-level stages that no failure skipped
	Stashes     map[string]map[string]string // those that are preserved, by name: each file's text
}

// Run runs a build to its end. A Jenkinsfile that Groovy or the stand-in
// cannot read fails the test.
func Run(t testing.TB, build Build) Outcome {
	t.Helper()
	outcome, err := Try(t, build)
	testenv.Must(t, err)
	return outcome
}

// Try is Run for a Jenkinsfile that may be malformed.
func Try(t testing.TB, build Build) (Outcome, error) {
	t.Helper()
	groovy, dir := testenv.Program(t, "groovy"), t.TempDir()
	request, err := json.Marshal(build)
	testenv.Must(t, err)
	for name, content := range map[string][]byte{"standin.groovy": standIn, "build.json": request} {
		testenv.Must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	command := exec.CommandContext(t.Context(), groovy, "standin.groovy")
	command.Dir = dir
	command.Env = append(os.Environ(), "JAVA_HOME="+javaHome(t), "LC_ALL=C.UTF-8", "JAVA_OPTS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
	if output, err := command.CombinedOutput(); err != nil {
		return Outcome{}, fmt.Errorf("evaluate the Jenkinsfile: %w\n%s", err, output)
	}
	var outcome Outcome
	answer, err := os.ReadFile(filepath.Join(dir, "outcome.json"))
	if err == nil {
		err = json.Unmarshal(answer, &outcome)
	}
	return outcome, err
}

// javaHome is needed because Debian's groovy does not look for Java on PATH.
func javaHome(t testing.TB) string {
	t.Helper()
	if home := os.Getenv("JAVA_HOME"); home != "" {
		return home
	}
	java, err := filepath.EvalSymlinks(testenv.Program(t, "java"))
	testenv.Must(t, err)
	return filepath.Dir(filepath.Dir(java))
}
