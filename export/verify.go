package export

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
)

// ChangedError says that a file is missing, or is not the one that was exported.
type ChangedError struct {
	Name string // the file's name
	How  string // such as "is missing"
}

func (e *ChangedError) Error() string { return e.Name + " " + e.How }

// Verify hashes every file again. A missing or changed one is a [*ChangedError].
func (m *Manifest) Verify(ctx context.Context, dir string) error {
	for _, file := range m.files() {
		if err := file.Verify(ctx, dir); err != nil {
			return err
		}
	}
	return nil
}

// Verify hashes the file in dir again. If it is missing or changed, the error is a [*ChangedError].
func (f File) Verify(ctx context.Context, dir string) error { return f.Copy(ctx, dir, io.Discard) }

// Copy writes the file in dir to w, and returns a [*ChangedError] unless those
// very bytes were the exported ones.
func (f File) Copy(ctx context.Context, dir string, w io.Writer) error {
	return f.read(ctx, dir, func(in *hashedFile) error { return copyInChunks(w, in) })
}

// read lets use read as much of the file as it likes, hashes the rest, and compares.
func (f File) read(ctx context.Context, dir string, use func(*hashedFile) error) error {
	file, err := os.Open(filepath.Join(dir, f.Name))
	if errors.Is(err, os.ErrNotExist) {
		return &ChangedError{f.Name, "is missing"}
	} else if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	in := &hashedFile{ctx: ctx, file: file, expected: f, hash: sha256.New()}
	if err := use(in); err != nil {
		return err
	}
	return in.verify()
}

// copyInChunks copies in large pieces. The wrapper hides w's ReadFrom, which would use small ones.
func copyInChunks(w io.Writer, r io.Reader) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{w}, r, make([]byte, chunkSize))
	return err
}

// hashedFile keeps its first error, so that a parser cannot pass a failing
// disk or a cancelled context off as a malformed file.
type hashedFile struct {
	ctx      context.Context
	file     *os.File
	expected File
	hash     hash.Hash
	err      error
}

func (r *hashedFile) Read(data []byte) (n int, _ error) {
	if r.err == nil {
		r.err = r.ctx.Err()
	}
	if r.err == nil {
		n, r.err = r.file.Read(data)
		r.hash.Write(data[:n])
	}
	return n, r.err
}

// verify hashes what has not been read yet, and compares.
func (r *hashedFile) verify() error {
	if err := copyInChunks(io.Discard, r); err != nil {
		return err
	}
	if sum := hex.EncodeToString(r.hash.Sum(nil)); sum != r.expected.SHA256 {
		return &ChangedError{r.expected.Name, fmt.Sprintf("has changed since the export: its SHA-256 is %.12s…, expected %.12s…", sum, r.expected.SHA256)}
	}
	return nil
}
