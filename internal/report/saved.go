package report

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/internal/verdict"
)

// PagesFolder holds the saved pages, in a run's folder.
const PagesFolder = "pages"

const mostSaved = 30

// SavedPage is a page as the crawl got it. It is shown as text, so that nothing in it runs or loads.
type SavedPage struct {
	URL, Kind string
	Status    int
	FetchedAt time.Time
	Words     string // what a reader would see
	Source    string
	Try       string // the command that shows what it yields
}

// PagesToSave returns the first URLs that the report of a run with problems shows.
func (r Run) PagesToSave() (urls []string) {
	add := func(more ...string) {
		for _, address := range more[:min(len(more), 5)] {
			if prose.IsWholeWebURL(address) && !slices.Contains(urls, address) && len(urls) < mostSaved {
				urls = append(urls, address)
			}
		}
	}
	problems := verdict.Problems(r.Results)
	if len(problems) == 0 {
		return nil
	}
	for _, result := range problems {
		add(result.Examples...)
		for _, sample := range []*verdict.Sample{result.Sample, evidence{Result: result}.Changes()} {
			if sample != nil {
				add(sample.Pages...)
			}
		}
	}
	for _, group := range r.Rejects {
		add(group.URLs...)
	}
	for _, group := range r.Lost {
		add(group.URLs...)
	}
	add(r.Missing...)
	return urls
}

// SavePage writes the page of a URL into a run's folder, and returns its file's name there.
func SavePage(dir, address string, page SavedPage) (string, error) {
	name := path.Join(PagesFolder, fmt.Sprintf("%.8x.html", sha256.Sum256([]byte(address))))
	if err := os.MkdirAll(filepath.Join(dir, PagesFolder), 0o777); err != nil {
		return "", err
	}
	return name, writeHTML(dir, name, "saved.html", page)
}
