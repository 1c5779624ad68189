// Package scratch gives room on disk for what does not fit in memory.
package scratch

import (
	"errors"
	"os"
)

// File returns a temporary file of which nothing is left after a crash.
func File() (*os.File, error) {
	file, err := os.CreateTemp("", "crawlgate-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
