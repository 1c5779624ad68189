package web

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
)

const gzipMagic = "\x1f\x8b"

var errAfterGzip = errors.New("other data follows its end")

// GzipError says that a gzip stream cannot be read to its end.
type GzipError struct{ cause error }

func (e *GzipError) Error() string {
	if errors.Is(e.cause, io.EOF) || errors.Is(e.cause, io.ErrUnexpectedEOF) {
		return "the gzip stream is cut off before its end"
	}
	return "the gzip stream is damaged: " + e.cause.Error()
}

// gunzipper reads gzip streams that follow each other, and passes over padding.
type gunzipper struct {
	source bufio.Reader
	stream gzip.Reader
}

// Gunzip unpacks a file if it is gzip, whatever its name.
func Gunzip(file io.Reader) (io.Reader, error) {
	source := bufio.NewReader(file)
	if start, err := source.Peek(len(gzipMagic)); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if string(start) != gzipMagic {
		return source, nil
	}
	g := new(gunzipper)
	return g, g.reset(source)
}

func (g *gunzipper) reset(source io.Reader) error {
	g.source.Reset(source)
	return g.startStream()
}

func (g *gunzipper) startStream() error {
	err := g.stream.Reset(&g.source)
	g.stream.Multistream(false)
	return gzipError(err)
}

func gzipError(err error) error {
	if _, inner := errors.AsType[*GzipError](err); err == nil || inner {
		return err
	}
	return &GzipError{err}
}

func (g *gunzipper) Read(buffer []byte) (int, error) {
	n, err := g.stream.Read(buffer)
	for errors.Is(err, io.EOF) {
		next, peekErr := g.source.Peek(1)
		switch {
		case peekErr != nil:
			return n, peekErr
		case next[0] == gzipMagic[0]:
			return n, g.startStream()
		case !strings.Contains("\x00 \t\r\n", string(next)):
			return n, gzipError(errAfterGzip)
		}
		_, _ = g.source.Discard(1) // it is buffered
	}
	return n, gzipError(err)
}
