package shell

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/internal/testing/texttest"
)

func TestAScrapedURLIsOneInertShellWord(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	script, want := `printf '%s\n'`, ""
	for range 300 {
		address := prose.PrintableURL("https://example.org/" + texttest.Awkward(random, 8))
		script, want = script+" "+Operand(address), want+address+"\n"
	}
	shell := exec.Command("sh", "-c", script)
	shell.Dir = t.TempDir()
	if got, err := shell.CombinedOutput(); err != nil || string(got) != want || strings.Count(want, "\n") != 300 {
		t.Errorf("%v; the shell read:\n%s", err, got)
	}
}
