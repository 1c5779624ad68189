package report

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// browser drives one tab of headless Chromium over the DevTools pipe.
type browser struct {
	commands *os.File
	replies  *bufio.Reader
	session  string
	calls    int64
	loaded   bool
	logged   []string // the console's errors since the page was opened
}

type params map[string]any

func startBrowser(t *testing.T) *browser {
	t.Helper()
	program := testenv.Program(t, "chromium")
	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--hide-scrollbars", "--remote-debugging-pipe", "--user-data-dir=" + t.TempDir(),
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	theirIn, commands, inErr := os.Pipe()
	replies, theirOut, outErr := os.Pipe()
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	process := exec.CommandContext(ctx, program, flags...)
	process.ExtraFiles = []*os.File{theirIn, theirOut}
	if err := errors.Join(inErr, outErr, process.Start(), theirIn.Close(), theirOut.Close()); err != nil {
		cancel()
		t.Fatal(err)
	}
	t.Cleanup(func() {
		defer cancel()
		// Chromium exits when its pipe closes.
		if err := errors.Join(commands.Close(), process.Wait(), replies.Close()); err != nil {
			t.Logf("stop Chromium: %v", err)
		}
	})
	b := &browser{commands: commands, replies: bufio.NewReader(replies)}
	tab := b.call(t, "Target.createTarget", params{"url": "about:blank"}).Get("targetId").Str
	b.session = b.call(t, "Target.attachToTarget", params{"targetId": tab, "flatten": true}).Get("sessionId").Str
	b.call(t, "Page.enable", nil)
	b.call(t, "Log.enable", nil)
	return b
}

func (b *browser) call(t *testing.T, method string, arguments params) gjson.Result {
	t.Helper()
	b.calls++
	message, err := json.Marshal(struct {
		ID      int64  `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{b.calls, b.session, method, arguments})
	if err == nil {
		_, err = b.commands.Write(append(message, 0))
	}
	if err != nil {
		t.Fatal(err)
	}
	for {
		if reply := b.read(t); reply.Get("id").Int() == b.calls {
			if reply.Get("error").Exists() || reply.Get("result.exceptionDetails").Exists() {
				t.Fatalf("%s: %s", method, reply.Raw)
			}
			return reply.Get("result")
		}
	}
}

func (b *browser) read(t *testing.T) gjson.Result {
	t.Helper()
	text, err := b.replies.ReadString(0)
	if err != nil {
		t.Fatalf("Chromium went away: %v", err)
	}
	message := gjson.Parse(text[:len(text)-1])
	b.loaded = b.loaded || message.Get("method").Str == "Page.loadEventFired"
	if entry := message.Get("params.entry"); entry.Get("level").Str == "error" {
		b.logged = append(b.logged, entry.Get("text").Str)
	}
	return message
}

func (b *browser) open(t *testing.T, url string) {
	t.Helper()
	b.loaded, b.logged = false, nil
	b.call(t, "Page.navigate", params{"url": url})
	for !b.loaded {
		b.read(t)
	}
}

func (b *browser) emulate(t *testing.T, width int, scheme string) {
	t.Helper()
	b.call(t, "Emulation.setDeviceMetricsOverride", params{"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false})
	b.call(t, "Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}})
}

// eval runs outside the page's policy, as the developer tools' console does.
func (b *browser) eval(t *testing.T, expression string) gjson.Result {
	t.Helper()
	return b.call(t, "Runtime.evaluate", params{"expression": expression, "returnByValue": true}).Get("result.value")
}
