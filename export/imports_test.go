package export

import (
	"os/exec"
	"strings"
	"testing"
)

func TestExportAndJenkinsBringNoAlertsOrExpressions(t *testing.T) {
	listed, err := exec.Command("go", "list", "-deps", ".", "../jenkins").Output()
	if err != nil || !strings.Contains(string(listed), "/internal/verdict\n") {
		t.Fatalf("%v; go list gave:\n%s", err, listed)
	}
	for dependency := range strings.Lines(string(listed)) {
		for _, unwanted := range []string{"slack", "smtp", "go-mail", "expr-lang", "crawlgate/monitors", "internal/alert"} {
			if strings.Contains(dependency, unwanted) {
				t.Errorf("export or jenkins brings %s", dependency)
			}
		}
	}
}
