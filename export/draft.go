package export

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
)

const (
	draftSuffix = ".exporting"
	chunkSize   = 256 << 10
	chunkCount  = 8
	// Syncing while rows still arrive leaves little for the last sync to wait for.
	syncEvery = 32 << 20
)

// draft is a file in a temporary folder. Encoders append to chunk and call
// spill; another goroutine hashes and writes the full chunks.
type draft struct {
	chunk []byte

	file       *os.File
	hash       hash.Hash
	size       int64
	full, free chan []byte
	done       chan struct{} // closed when the writer has ended, after err is set
	err        error
	stop       func() // ends the writer; it may be called twice
}

func newDraft(dir, name string) (*draft, error) {
	file, err := os.Create(filepath.Join(dir, name))
	if err != nil {
		return nil, err
	}
	d := &draft{file: file, hash: sha256.New(), done: make(chan struct{}),
		full: make(chan []byte, chunkCount), free: make(chan []byte, chunkCount)}
	for range chunkCount - 1 {
		d.free <- nil
	}
	d.stop = sync.OnceFunc(func() {
		close(d.full)
		<-d.done
	})
	go func() {
		defer close(d.done)
		d.err = errors.Join(d.drain(), file.Close())
	}()
	return d, nil
}

func (d *draft) drain() error {
	var syncing errgroup.Group
	syncing.SetLimit(1)
	var synced int64
	for chunk := range d.full {
		d.hash.Write(chunk)
		if _, err := d.file.Write(chunk); err != nil {
			return errors.Join(err, syncing.Wait())
		}
		d.size += int64(len(chunk))
		if d.size-synced >= syncEvery && syncing.TryGo(d.file.Sync) {
			synced = d.size
		}
		d.free <- chunk[:0]
	}
	return errors.Join(syncing.Wait(), d.file.Sync())
}

// spill hands the chunk over if it is full.
func (d *draft) spill() error {
	if len(d.chunk) < chunkSize {
		return nil
	}
	select {
	case next := <-d.free:
		d.full <- d.chunk
		d.chunk = next
		return nil
	case <-d.done:
		return d.err
	}
}

func (d *draft) Write(data []byte) (int, error) {
	d.chunk = append(d.chunk, data...)
	return len(data), d.spill()
}

// finish returns once all that was appended is on disk.
func (d *draft) finish() (sum string, size int64, err error) {
	d.full <- d.chunk
	d.stop()
	return hex.EncodeToString(d.hash.Sum(nil)), d.size, d.err
}

func renameDrafts(draftDir, dir string, names ...string) error {
	for _, name := range names {
		if err := os.Rename(filepath.Join(draftDir, name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func draftFolders(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, ".") && strings.HasSuffix(name, draftSuffix) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, err
}

func removeDrafts(dir string) error {
	paths, err := draftFolders(dir)
	for _, path := range paths {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return err
}
