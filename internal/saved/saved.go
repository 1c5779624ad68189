// Package saved keeps pages on disk, for `try` and `test` to replay. A page is
// its body, as the site sent it, and a .page.json file beside it.
package saved

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/crawlgate/crawlgate/internal/crawl/page"
	"github.com/crawlgate/crawlgate/internal/secret"
)

const notesSuffix = ".page.json"

// Page is a saved page.
type Page struct {
	page.Snapshot
	// File is the name of the body, in the same folder.
	File string `json:"file"`
	// Date is the logical date with which it was read.
	Date string `json:"date,omitempty"`
	// Expected is what `test` holds the page to.
	Expected *Yield `json:"expected,omitempty"`
}

var oddLetters = regexp.MustCompile(`[^\pL\pN]+`)

// FileFor names a page's body by what was asked for, so that the same page replaces its earlier copy.
func FileFor(page page.Snapshot) string {
	extension, contentType, asked := ".html", page.Header.Get("Content-Type"), page.URL
	for _, kind := range []string{"json", "xml"} {
		if strings.Contains(contentType, kind) && !strings.Contains(contentType, "html") {
			extension = "." + kind
		}
	}
	if page.Sent != nil {
		asked += page.Sent.Body
	}
	return fmt.Sprintf("%s-%08x%s", oddLetters.ReplaceAllString(page.Page, "_"), uint32(xxh3.HashString(asked)), extension)
}

// Write saves a page in a folder, and returns the path of its body.
func Write(folder string, page Page, hidden *secret.Set) (string, error) {
	page.File, page.Header = filepath.Base(page.File), page.Header.Clone()
	for _, values := range page.Header {
		for i := range values {
			values[i] = hidden.Hide(values[i])
		}
	}
	notes, err := json.MarshalIndent(page, "", "  ")
	if err == nil {
		err = os.MkdirAll(folder, 0o755)
	}
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, page.File)
	return path, errors.Join(
		os.WriteFile(path, secret.InCharsetOf(page.Body, hidden.Hide), 0o644),
		os.WriteFile(NotesPath(path), append(notes, '\n'), 0o644),
	)
}

// NotesPath returns the path of a page's .page.json, given that of either of its files.
func NotesPath(path string) string {
	if strings.HasSuffix(path, notesSuffix) {
		return path
	}
	return strings.TrimSuffix(path, filepath.Ext(path)) + notesSuffix
}

// Read reads a page by the path of either of its files. A body without notes
// gives a page that has neither URL nor kind.
func Read(path string) (Page, error) {
	page := Page{File: filepath.Base(path)}
	page.Status, page.Header, page.FetchedAt = http.StatusOK, http.Header{}, time.Now().UTC().Truncate(time.Second)
	notesPath := NotesPath(path)
	notes, err := os.ReadFile(notesPath)
	switch {
	case err == nil:
		if err = json.Unmarshal(notes, &page); err != nil {
			return page, fmt.Errorf("%s: %w", notesPath, err)
		}
	case !errors.Is(err, fs.ErrNotExist) || notesPath == path:
		return page, err
	case strings.HasSuffix(path, ".xml") || strings.HasSuffix(path, ".rss"):
		page.Header.Set("Content-Type", "application/xml")
	}
	page.Body, err = os.ReadFile(filepath.Join(filepath.Dir(path), filepath.Base(page.File)))
	return page, err
}

// List returns the paths of the pages in a folder.
func List(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	var paths []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), notesSuffix) {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return paths, err
}
