package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/crawlgate/crawlgate/internal/place"
	"github.com/crawlgate/crawlgate/internal/scratch"
	"github.com/crawlgate/crawlgate/internal/secret"
)

// ErrNone is the error for a run that has no kept page.
var ErrNone = errors.New("no kept pages")

// Reader reads the pages of a run, in any order. It is safe for concurrent use.
type Reader struct {
	// Secrets are put back into the pages. OtherSecrets is set if they are not those with which the pages were fetched.
	Secrets      *secret.Set
	OtherSecrets bool

	ctx      context.Context
	files    []warcFile
	keys     int
	cut      string // a file that has fewer pages than its index
	requests func() (*table, error)
	table    *table // once requests has made it
}

type warcFile struct {
	place.File
	where   *place.Place
	scanned []entry // if it has no index
}

// Open returns a reader of the pages of one or more runs. It is never nil, and Close must follow.
func (s Shelf) Open(ctx context.Context, runs ...string) (r *Reader, err error) {
	r = &Reader{ctx: ctx}
	r.requests = sync.OnceValues(r.indexRequests)
	for _, run := range runs {
		err = errors.Join(err, s.visit(ctx, run+"/", r.add))
	}
	if err == nil && r.files == nil {
		err = ErrNone
	}
	return r, err
}

func (r *Reader) add(where *place.Place, files []place.File) error {
	for _, found := range files {
		// A kill may leave a file in both places.
		if !strings.HasSuffix(found.Name, warcSuffix) || slices.ContainsFunc(r.files, func(f warcFile) bool { return f.Name == found.Name }) {
			continue
		}
		file := warcFile{File: found, where: where}
		entries, err := r.entriesOf(file)
		if err == nil && entries == nil {
			entries, err = r.scan(file)
			file.scanned = entries
			isLongerIndex := func(f place.File) bool { return f.Name == indexName(file.Name) && f.Size > indexSize(len(entries)) }
			if slices.ContainsFunc(files, isLongerIndex) {
				r.cut = where.Address(file.Name)
			}
		}
		if err != nil {
			return err
		}
		for _, e := range entries {
			r.keys += 1 + int(min(e.Keys[1], 1)+min(e.Keys[2], 1))
		}
		if entries != nil {
			r.files = append(r.files, file)
		}
	}
	return nil
}

func (r *Reader) download(file warcFile, name string, into io.Writer) error {
	content, err := file.where.Get(r.ctx, name, 0, place.Rest)
	if err != nil {
		return err
	}
	_, err = io.Copy(into, content)
	return errors.Join(err, content.Close())
}

func (r *Reader) entriesOf(file warcFile) ([]entry, error) {
	if file.scanned != nil {
		return file.scanned, nil
	}
	var index bytes.Buffer
	if err := r.download(file, indexName(file.Name), &index); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return decodeIndex(index.Bytes(), file.Size), nil
}

func (r *Reader) scan(file warcFile) ([]entry, error) {
	local, err := scratch.File()
	if err != nil {
		return nil, err
	}
	defer local.Close() //nolint:errcheck // it has no name
	if err := r.download(file, file.Name, local); err != nil {
		return nil, err
	}
	return scan(local, file.Size, writerOf(file.Name))
}

// each visits every exchange's entry.
func (r *Reader) each(visit func(entry, spot) error) error {
	for n, file := range r.files {
		entries, err := r.entriesOf(file)
		for i := 0; err == nil && i < len(entries); i++ {
			err = visit(entries[i], spot{n, entries[i].Offset, entries[i].Size})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) indexRequests() (*table, error) {
	t, err := newTable(r.keys)
	if err != nil {
		return nil, err
	}
	r.table = t
	return t, r.each(func(e entry, s spot) (err error) {
		for _, key := range e.Keys {
			if key != 0 && err == nil {
				err = t.put(key, e.rankForRequest(), s)
			}
		}
		return err
	})
}

// find returns where the exchange for the first of these keys that has one lies.
func (r *Reader) find(keys ...uint64) (s spot, found bool, err error) {
	t, err := r.requests()
	for i := 0; err == nil && !found && i < len(keys); i++ {
		s, found, err = t.get(keys[i])
	}
	return s, found, err
}

// watched tells a failure to read or write from damage in what was read.
type watched struct {
	from io.Reader
	to   io.Writer
	err  error
}

func (w *watched) Read(data []byte) (int, error) {
	n, err := w.from.Read(data)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

func (w *watched) Write(data []byte) (n int, err error) {
	n, w.err = w.to.Write(data)
	return n, w.err
}

// read decodes the exchange at a spot: its note alone if body is nil.
func (r *Reader) read(s spot, body io.Writer) (*exchange, error) {
	file := r.files[s.file]
	content, err := file.where.Get(r.ctx, file.Name, s.offset, s.size)
	if err != nil {
		return nil, err
	}
	defer content.Close() //nolint:errcheck // it is only read
	d, _ := decoders.Get().(*decoder)
	defer decoders.Put(d)
	source, sink := &watched{from: content}, &watched{to: body}
	if _, inMemory := body.(*memory); body != nil && !inMemory {
		body = sink
	}
	d.source.Reset(source)
	x, err := d.exchange(writerOf(file.Name), body)
	if failed := errors.Join(source.err, sink.err); err != nil && failed != nil {
		return nil, failed
	} else if err != nil {
		return nil, fmt.Errorf("%w, at byte %d of %s", err, s.offset, file.where.Address(file.Name))
	}
	return x, nil
}

// load reads a whole exchange into memory. makeRoom, which may be nil, is that of a fetch.Request.
func (r *Reader) load(s spot, makeRoom func(size int64)) (*exchange, error) {
	body := memory{makeRoom: makeRoom}
	x, err := r.read(s, &body)
	if err == nil {
		x.body = body.Bytes()
	}
	return x, err
}

// Close frees the reader's temporary file. The reader may be nil.
func (r *Reader) Close() {
	if r != nil && r.table != nil {
		_ = r.table.file.Close() // it has no name
	}
}
