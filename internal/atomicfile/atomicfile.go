// Package atomicfile replaces a file so that a reader finds the old content or the new, and never a part.
package atomicfile

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Write replaces the file at path with what render writes. Only if it is durable does it wait for the disk.
func Write(path string, mode os.FileMode, durable bool, render func(io.Writer) error) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(mode))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // there is nothing to remove once the file is in place
	buffered := bufio.NewWriterSize(file, 64<<10)
	if err := cmp.Or(render(buffered), buffered.Flush()); err != nil {
		return err
	}
	if durable {
		return file.CloseAtomicallyReplace()
	}
	if err := file.Close(); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
