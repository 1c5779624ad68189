package commands

import (
	"strings"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

func TestProgressIsLiveOnlyOnATerminal(t *testing.T) {
	p := newNews(t, 20, "")
	plain := p.do("run").Expect(0)
	lacks(t, plain.Stdout+plain.Stderr, "\x1b", "\r")
	for line := range strings.Lines(plain.Stderr) {
		_, err := time.Parse(time.RFC3339, strings.Fields(line)[0])
		testenv.Must(t, err)
	}

	// script gives the command a real terminal. The delay makes the crawl outlast several refreshes.
	p.edit(pipelineFile, "retries: 0", "delay: 40ms\n  per_host: 1")
	p.Env = append(p.Env, "TERM=xterm")
	screen := p.shell("script").Run("-qec", "stty cols 40 rows 24; crawlgate run "+pipelineFile, "/dev/null").Expect(0, "\x1b[1;32mPASS").Stdout
	redrawn := strings.Split(screen, "\r\x1b[K")
	if len(redrawn) < 3 {
		t.Fatalf("the line was not redrawn: %q", screen)
	}
	for _, line := range redrawn[1 : len(redrawn)-1] {
		contains(t, line, "news crawl: ", " pages")
		equal(t, "fits on one line: "+line, len(line) < 40 && !strings.Contains(line, "\n"), true)
	}
}
