package pipeline

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
	"unicode"
)

const (
	terminalRefresh = 200 * time.Millisecond
	plainRefresh    = 10 * time.Second
)

// Log writes progress: on a terminal as one live line, and elsewhere as a plain line now and then.
type Log struct {
	Out io.Writer
	// Width is the terminal's number of columns, or 0 if Out is no terminal.
	Width int

	mu   sync.Mutex
	live bool // a live line is on the screen
}

// Print writes a line that stays.
func (l *Log) Print(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.erase()
	if l.Width == 0 {
		line = time.Now().UTC().Format(time.RFC3339) + " " + line
	}
	fmt.Fprintln(l.Out, Printable(line))
}

func (l *Log) erase() {
	if l.live {
		fmt.Fprint(l.Out, "\r\x1b[K")
	}
	l.live = false
}

// follow shows what line returns, again and again, until stop is called.
func (l *Log) follow(line func() string) (stop func()) {
	refresh := plainRefresh
	if l.Width > 0 {
		refresh = terminalRefresh
	}
	done, ticker := make(chan struct{}), time.NewTicker(refresh)
	var follower sync.WaitGroup
	follower.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				l.show(line())
			}
		}
	})
	return func() {
		ticker.Stop()
		close(done)
		follower.Wait()
		l.mu.Lock()
		defer l.mu.Unlock()
		l.erase()
	}
}

func (l *Log) show(line string) {
	if l.Width == 0 {
		l.Print(line)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.erase()
	letters := []rune(line)
	fmt.Fprint(l.Out, string(letters[:min(len(letters), l.Width-1)]))
	l.live = true
}

// Printable keeps scraped text from steering a terminal or forging a log line.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, text)
}
