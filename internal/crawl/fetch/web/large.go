package web

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"

	"github.com/crawlgate/crawlgate/internal/scratch"
)

// errDisk is no fault of the page, so it ends the crawl.
var errDisk = errors.New("set a large page aside in TMPDIR")

// rest is what follows the start of a large body. It waits on disk until there is room in memory,
// so no connection waits, and its size is known. Its zero value is empty.
type rest struct {
	file *os.File
	size int64
}

func (r *rest) Write(data []byte) (n int, err error) {
	if r.file == nil {
		r.file, err = scratch.File()
	}
	if err == nil {
		n, err = r.file.Write(data)
	}
	if r.size += int64(n); err != nil {
		err = fmt.Errorf("%w: %w", errDisk, err)
	}
	return n, err
}

// after returns the whole body, once makeRoom, if that is set, has returned.
func (r *rest) after(start []byte, makeRoom func(size int64)) ([]byte, error) {
	if r.size == 0 {
		return start, nil
	}
	size := int64(len(start)) + r.size
	if makeRoom != nil {
		makeRoom(size)
	}
	whole := append(make([]byte, 0, size), start...)[:size]
	if _, err := r.file.ReadAt(whole[len(start):], 0); err != nil {
		return nil, fmt.Errorf("%w: %w", errDisk, err)
	}
	return whole, nil
}

func (r *rest) close() { _ = r.file.Close() } // it has been read, or is not wanted

// restHeader names a response's rest among the client's, as colly hands on nothing but its headers and its body.
const restHeader = "Crawlgate-Rest"

// startOnly gives the start of a body to its reader, and sets the rest aside.
type startOnly struct {
	io.ReadCloser
	left   int
	header http.Header
	rests  *sync.Map
}

func (s *startOnly) Read(buffer []byte) (int, error) {
	if s.left > 0 {
		n, err := s.ReadCloser.Read(buffer[:min(len(buffer), s.left)])
		s.left -= n
		return n, err
	}
	more := &rest{}
	if _, err := io.Copy(more, s.ReadCloser); err != nil || more.size == 0 {
		more.close()
		return 0, cmp.Or(err, io.EOF)
	}
	name := rand.Text()
	s.rests.Store(name, more)
	s.header.Set(restHeader, name)
	return 0, io.EOF
}

// complete gives a reply its whole body, unpacked.
func (c *Client) complete(r *reply, start []byte, header http.Header) (err error) {
	if r.Body = start; header[restHeader] != nil {
		found, _ := c.rests.LoadAndDelete(header.Get(restHeader))
		header.Del(restHeader)
		if more, isOurs := found.(*rest); isOurs {
			defer more.close()
			r.Body, err = more.after(start, r.Request.MakeRoom)
		}
	}
	if r.Received = len(r.Body); err != nil {
		return err
	}
	return r.unpack(c.options.MaxSize)
}
