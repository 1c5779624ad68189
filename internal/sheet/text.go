package sheet

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns a file's text in UTF-8. Where recoded is false, bytes that are
// not UTF-8 are passed on; where it is true, what could not be decoded is U+FFFD.
func Decode(source io.Reader, label string) (text io.Reader, recoded bool, err error) {
	encoding, err := htmlindex.Get(cmp.Or(label, "utf-8"))
	if err != nil {
		return nil, false, &Error{Cause: fmt.Sprintf("unknown encoding %q; use a label such as utf-8, windows-1252, shift_jis or big5", label)}
	}
	var decoder transform.Transformer = transform.Nop
	if recoded = encoding != unicode.UTF8; recoded {
		decoder = encoding.NewDecoder()
	}
	return transform.NewReader(source, unicode.BOMOverride(decoder)), recoded, nil
}

// NotText returns the error for a line that is not valid in the file's encoding.
func NotText(line int) *Error {
	return &Error{line, "the text is not valid in this encoding; save the file as UTF-8, or set the encoding that it has, such as windows-1252"}
}

var errTooLong = errors.New("row too long")

type ending uint8

const (
	lf ending = iota
	cr
	crlf
)

// lineReader turns every line ending into LF, the one that encoding/csv leaves
// alone, and remembers what each was, so that a quoted one can be put back.
type lineReader struct {
	source  *bufio.Reader
	endings []ending // of line first and those after it
	first   int

	given, limit int64 // bytes passed on, and how many may be; 0 is any number
}

func (l *lineReader) Read(buffer []byte) (int, error) {
	if l.limit > 0 && l.given > l.limit {
		return 0, errTooLong
	}
	n, err := l.source.Read(buffer)
	rest, kept := buffer[:n], 0
	for len(rest) > 0 {
		plain, after, found := bytes.Cut(rest, []byte{'\r'})
		l.endings = append(l.endings, make([]ending, bytes.Count(plain, []byte{'\n'}))...)
		kept += copy(buffer[kept:], plain)
		rest = after
		if !found {
			break
		}
		kind := cr
		if len(rest) > 0 && rest[0] == '\n' {
			kind, rest = crlf, rest[1:]
		} else if len(rest) == 0 && err == nil {
			var next []byte
			if next, err = l.source.Peek(1); err == nil && next[0] == '\n' {
				kind = crlf
				_, err = l.source.Discard(1)
			}
		}
		l.endings, buffer[kept] = append(l.endings, kind), '\n'
		kept++
	}
	l.given += int64(kept)
	return kept, err
}

// restore gives a cell that starts on a line its own line breaks back.
func (l *lineReader) restore(cell string, line int) string {
	var restored strings.Builder
	for part := range strings.Lines(cell) {
		part, broken := strings.CutSuffix(part, "\n")
		restored.WriteString(part)
		if broken {
			restored.WriteString([...]string{lf: "\n", cr: "\r", crlf: "\r\n"}[l.endings[line-l.first]])
			line++
		}
	}
	return restored.String()
}

// forget drops what is known of the lines before this one.
func (l *lineReader) forget(line int) {
	l.endings, l.first = l.endings[line-l.first:], line
}
