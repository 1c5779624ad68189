package report

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/crawlgate/crawlgate/internal/atomicfile"
	"github.com/crawlgate/crawlgate/jenkins"
)

// The files that Write makes.
const (
	JSONFile    = "run.json"
	JUnitFile   = "junit.xml"
	HTMLFile    = "report.html"
	StyleFile   = "report.css"
	MetricsFile = "metrics.prom"
)

// Write replaces each of the report's files in dir atomically. One that cannot
// be written does not keep the others from being.
func Write(dir string, run Run, history History) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("make the run's folder: %w", err)
	}
	var errs []error
	// There is no sync, as these files derive from the ledger and are written after every stage.
	replace := func(name string, render func(io.Writer) error) {
		path := filepath.Join(dir, name)
		if err := atomicfile.Write(path, 0o666, false, render); err != nil {
			errs = append(errs, fmt.Errorf("write %s: %w", path, err))
		}
	}
	replace(JSONFile, run.writeJSON)
	replace(JUnitFile, func(w io.Writer) error { return jenkins.WriteJUnit(w, run.Pipeline, run.Results) })
	replace(MetricsFile, func(w io.Writer) error { return writeMetrics(w, run) })
	replace(StyleFile, func(w io.Writer) error {
		_, err := io.WriteString(w, style)
		return err
	})
	replace(HTMLFile, func(w io.Writer) error { return pageTemplate().Execute(w, newPage(run, history)) })
	return errors.Join(errs...)
}
