package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestAFailedWriteLeavesTheOldFileAndNoDraft(t *testing.T) {
	for _, durable := range []bool{false, true} {
		folder := t.TempDir()
		path := filepath.Join(folder, "run.json")
		write := func(text string, failure error) error {
			return Write(path, 0o644, durable, func(w io.Writer) error {
				fmt.Fprint(w, text)
				return failure
			})
		}
		first, second := write("old", nil), write("half", io.ErrUnexpectedEOF)
		text, _ := os.ReadFile(path)
		entries, _ := os.ReadDir(folder)
		if first != nil || !errors.Is(second, io.ErrUnexpectedEOF) || string(text) != "old" || len(entries) != 1 {
			t.Errorf("durable %t: the errors %v and %v left %q in %v", durable, first, second, text, entries)
		}
	}
}
