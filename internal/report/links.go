package report

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/internal/stat"
)

// entry is a run as a list shows it.
type entry struct {
	Run      string    `json:"run"`
	Date     string    `json:"date"`
	Status   Status    `json:"status"`
	Started  time.Time `json:"started"`
	Headline string    `json:"headline"`
	Cause    string    `json:"cause,omitempty"`
	Rows     int64     `json:"rows"` // that it stored
	BuildURL string    `json:"build_url,omitempty"`
	Folder   string    `json:"folder,omitempty"` // from the index's own
	Link     string    `json:"-"`
}

func entryOf(run Run) entry {
	return entry{
		Run: run.Run, Date: run.Date, Status: run.Status, Started: run.Started, Headline: run.verdictWith(""), Cause: prose.Clip(300, run.cause()),
		Rows: run.stat(stat.Scraped), BuildURL: run.BuildURL,
	}
}

// linker writes the links from one folder to the reports in others. It must be asked for the newest run first.
type linker struct {
	from string
	// inBuild says that the page will be read as a copy, among the files of a build.
	inBuild bool
	owners  map[string]string // the newest run in each folder, whose report that holds
}

func newLinker(dir string, run Run) linker {
	return linker{dir, run.BuildURL != "", map[string]string{dir: run.Run}}
}

func (l linker) entry(run Run) entry {
	e := entryOf(run)
	if address := cmp.Or(run.ReportURL, run.BuildURL); l.inBuild && prose.IsWholeWebURL(address) {
		e.Link = address
	} else if !l.inBuild {
		e.Link = l.toReport(run.Run, run.Folder)
	}
	return e
}

// toReport returns "" if the run's report has gone.
func (l linker) toReport(run, folder string) string {
	if l.owners[folder] = cmp.Or(l.owners[folder], run); folder == "" || l.owners[folder] != run {
		return ""
	}
	if _, err := os.Stat(filepath.Join(folder, HTMLFile)); err != nil {
		return ""
	}
	return l.to(filepath.Join(folder, HTMLFile))
}

func (l linker) toIndex(root string) string {
	if root == "" || l.inBuild {
		return ""
	}
	return l.to(filepath.Join(root, IndexFile))
}

func (l linker) to(path string) string {
	relative, err := filepath.Rel(l.from, path)
	if err != nil {
		return ""
	}
	return fileLink(filepath.ToSlash(relative))
}

// fileLink starts with a dot, so that no name is taken for a scheme.
func fileLink(path string) string {
	if !strings.HasPrefix(path, "../") {
		path = "./" + path
	}
	return (&url.URL{Path: path}).EscapedPath()
}
