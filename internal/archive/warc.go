// Package archive keeps a run's responses as WARC 1.1 files, and answers the requests of a later run from them.
package archive

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/klauspost/compress/gzip"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/secret"
)

// format is the version of a note, and of a file's index.
const format = 1

const maxNote = 64 << 20

// exchange is one request and its answer, with nothing left to hide. It is written as a metadata record, which holds
// the note; a request record, unless it is a GET; and a response record, if there was one. Each is a gzip member.
type exchange struct {
	note
	sent   []byte // the request's body
	header []byte // the response's lines, without its length
	body   []byte
	// file, if set, is the body of a download.
	file *io.SectionReader
}

// note is what crawlgate knows of an exchange beyond HTTP.
type note struct {
	Format int `json:"format"`
	// Writer is also in the file's name. A site cannot know it, so it cannot pass a body off as a record.
	Writer string `json:"writer"`
	marks

	URL     string           `json:"url"`
	Method  string           `json:"method,omitempty"` // empty for GET
	Hops    int              `json:"redirects,omitempty"`
	At      time.Time        `json:"fetched_at"`
	Failure *noAnswer        `json:"failure,omitempty"`
	ID      journal.ID       `json:"id,omitzero"`
	Request *journal.Request `json:"request,omitempty"` // of the page; nil for robots.txt and imports

	Packed      bool          `json:"packed,omitempty"`  // the body is compressed, as it arrived
	Skipped     bool          `json:"skipped,omitempty"` // the body was not downloaded
	Hiding      secret.Hiding `json:"hiding,omitempty"`
	SetsCookies bool          `json:"primer,omitempty"`
}

// noAnswer is why a request had no answer.
type noAnswer struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Retry   bool   `json:"retry,omitempty"`
}

func (x *exchange) content() *io.SectionReader {
	if x.file != nil {
		return io.NewSectionReader(x.file, 0, x.file.Size())
	}
	return io.NewSectionReader(bytes.NewReader(x.body), 0, int64(len(x.body)))
}

// encoder writes records.
type encoder struct {
	out           *bufio.Writer
	stored, fast  *gzip.Writer
	head, copying []byte
}

func newEncoder() *encoder {
	stored, _ := gzip.NewWriterLevel(nil, gzip.NoCompression) // both levels are valid
	fast, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed)
	return &encoder{out: bufio.NewWriterSize(nil, 256<<10), stored: stored, fast: fast, copying: make([]byte, 64<<10)}
}

func newRecordID() string { return "<urn:uuid:" + uuid.NewString() + ">" }

// record writes one record, whose block is start and then rest, which may be nil.
func (e *encoder) record(member *gzip.Writer, kind, id, fields string, at time.Time, start []byte, rest *io.SectionReader) error {
	size := int64(len(start))
	if rest != nil {
		size += rest.Size()
	}
	e.head = fmt.Appendf(e.head[:0], "WARC/1.1\r\nWARC-Type: %s\r\nWARC-Record-ID: %s\r\nWARC-Date: %s\r\n%sContent-Length: %d\r\n\r\n%s",
		kind, id, at.UTC().Format(time.RFC3339), fields, size, start)
	member.Reset(e.out)
	_, err := member.Write(e.head)
	if err == nil && rest != nil {
		_, err = io.CopyBuffer(member, rest, e.copying)
	}
	if err == nil {
		_, err = io.WriteString(member, "\r\n\r\n")
	}
	return errors.Join(err, member.Close())
}

func (e *encoder) info(name string) error {
	fields := "WARC-Filename: " + name + "\r\nContent-Type: application/warc-fields\r\n"
	return e.record(e.stored, "warcinfo", newRecordID(), fields, time.Now(), []byte("software: crawlgate\r\nformat: WARC File Format 1.1\r\n"), nil)
}

func (e *encoder) exchange(x *exchange, compress bool) error {
	text, err := json.Marshal(&x.note)
	if err != nil {
		return err
	}
	response, target := newRecordID(), "WARC-Target-URI: "+x.URL+"\r\n"
	beside := target
	if x.Status != 0 {
		beside += "WARC-Concurrent-To: " + response + "\r\n"
	}
	err = e.record(e.stored, "metadata", newRecordID(), beside+"Content-Type: application/json\r\n", x.At, text, nil)
	if err == nil && x.Method != "" {
		err = e.record(e.stored, "request", newRecordID(), beside+"Content-Type: application/http; msgtype=request\r\n", x.At, x.requestBlock(), nil)
	}
	if err != nil || x.Status == 0 {
		return err
	}
	if x.Skipped {
		target += "WARC-Truncated: unspecified\r\n"
	}
	member, body := e.stored, x.content()
	if compress {
		member = e.fast
	}
	start := fmt.Appendf(nil, "HTTP/1.1 %d %s\r\nContent-Length: %d\r\n%s\r\n", x.Status, http.StatusText(x.Status), body.Size(), x.header)
	return e.record(member, "response", response, target+"Content-Type: application/http; msgtype=response\r\n", x.At, start, body)
}

var errDamaged = errors.New("the kept page is damaged")

// decoder reads the records that encoder wrote, and not a byte beyond them.
type decoder struct {
	source *bufio.Reader
	member gzip.Reader
	text   *bufio.Reader
}

var decoders = sync.Pool{New: func() any { return &decoder{source: bufio.NewReaderSize(nil, 32<<10), text: bufio.NewReader(nil)} }}

// record has read take the block of the next record, which must be of this kind. Only then is the checksum known to be right.
func (d *decoder) record(kind string, read func(size int64) error) error {
	if err := d.member.Reset(d.source); err != nil {
		return err
	}
	d.member.Multistream(false)
	d.text.Reset(&d.member)
	want := "WARC/1.1\r\nWARC-Type: " + kind + "\r\n"
	if start, _ := d.text.Peek(len(want)); string(start) != want {
		return errDamaged
	}
	size := int64(-1)
	for line, err := []byte(nil), error(nil); string(line) != "\r\n" || size < 0; {
		if line, err = d.text.ReadSlice('\n'); err != nil && !errors.Is(err, bufio.ErrBufferFull) { // a URL may be long
			return err
		}
		if number, found := bytes.CutPrefix(line, []byte("Content-Length: ")); found {
			size, _ = strconv.ParseInt(string(bytes.TrimSpace(number)), 10, 64) // the checksum tells
		}
	}
	if err := read(size); err != nil {
		return err
	}
	if end, err := d.text.Peek(len("\r\n\r\n") + 1); string(end) != "\r\n\r\n" || !errors.Is(err, io.EOF) {
		return errDamaged
	}
	return nil
}

// exchange reads an exchange of this writer. It stops after the note if body is nil.
func (d *decoder) exchange(writer string, body io.Writer) (*exchange, error) {
	x := new(exchange)
	var text memory
	err := d.record("metadata", func(size int64) error { return d.copy(&text, min(size, maxNote)) })
	if err != nil || json.Unmarshal(text.Bytes(), &x.note) != nil || x.Writer != writer {
		return nil, errDamaged
	} else if x.Format > format {
		return nil, fmt.Errorf("%w: its pages have format %d, and this version reads %d", ErrNewer, x.Format, format)
	}
	if body != nil && x.Method != "" {
		var block memory
		err = d.record("request", func(size int64) error { return d.copy(&block, size) })
		_, x.sent, _ = bytes.Cut(block.Bytes(), []byte("\r\n\r\n"))
	}
	if err == nil && body != nil && x.Status != 0 {
		err = d.record("response", func(size int64) error {
			for n := 0; ; n++ {
				line, err := d.text.ReadBytes('\n')
				if size -= int64(len(line)); err != nil {
					return err
				} else if string(line) == "\r\n" {
					return d.copy(body, size)
				} else if n > 1 { // after the status and the length
					x.header = append(x.header, line...)
				}
			}
		})
	}
	if err != nil {
		return nil, errDamaged
	}
	return x, nil
}

// memory takes a block, once there is room for it.
type memory struct {
	bytes.Buffer
	makeRoom func(size int64)
}

func (d *decoder) copy(to io.Writer, size int64) error {
	if buffer, ok := to.(*memory); ok && size > 0 {
		if size > fetch.SmallBody && buffer.makeRoom != nil {
			buffer.makeRoom(size)
		}
		buffer.Grow(int(min(size, maxNote)) + bytes.MinRead)
	}
	_, err := io.CopyN(to, d.text, size)
	return err
}

// ErrNewer is in the error for pages that a later version has kept.
var ErrNewer = errors.New("upgrade crawlgate to read this run")
