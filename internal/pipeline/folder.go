package pipeline

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/crawlgate/crawlgate/export"
	"github.com/crawlgate/crawlgate/internal/report"
)

func (j *job) outputRoot() string { return filepath.Join(j.Data, "output", j.Name) }

// reportFiles are what every run writes, beside its export. run.json is last, as it vouches for the others.
var reportFiles = []string{rejectsFile, lostFile, report.JUnitFile, report.HTMLFile, report.StyleFile, report.MetricsFile, report.JSONFile}

// checkFolder refuses a folder in which the run would replace a file that it imports, or that no run of its pipeline wrote.
func checkFolder(j *job) error {
	own := export.Written(j.Folder, j.Name)
	if found, err := report.Read(filepath.Join(j.Folder, report.JSONFile)); err == nil && found.Pipeline == j.Name {
		if own = append(own, reportFiles...); found.Run == j.Report.Run && j.Manifest != nil {
			own = append(own, j.Manifest.Names()...)
		}
	} else if info, err := os.Stat(filepath.Join(j.Folder, report.JSONFile)); err == nil && info.Size() == 0 || err != nil && own != nil {
		own = append(own, reportFiles...) // a power cut may empty it, or take it
	}
	isDefault := j.Folder == filepath.Join(j.outputRoot(), folderName(j.Report.Run))
	for _, name := range slices.Concat(export.Job{Types: j.Types(), Formats: j.Export.Formats}.Names(), reportFiles, own) {
		path := filepath.Join(j.Folder, name)
		there, err := os.Stat(path)
		if err != nil {
			continue
		}
		for _, source := range j.Imports {
			if imported, err := os.Stat(source.CSV); err == nil && os.SameFile(there, imported) {
				return usage("the run would overwrite %s, which it imports; name another folder with --out", ShortPath(path))
			}
		}
		if !isDefault && !slices.Contains(own, name) {
			return usage("the run would overwrite %s, which no run of %s wrote; move the file, or name another folder with --out", ShortPath(path), j.Name)
		}
	}
	return nil
}

// folderName escapes a run's ID, so that each ID has a folder of its own and none lies elsewhere.
func folderName(id string) string {
	var name strings.Builder
	for at, letter := range id {
		if unicode.IsLetter(letter) || unicode.IsDigit(letter) || strings.ContainsRune("_+=,", letter) || at > 0 && strings.ContainsRune(".-", letter) {
			name.WriteRune(letter)
			continue
		}
		for _, b := range []byte(string(letter)) {
			fmt.Fprintf(&name, "%%%02X", b)
		}
	}
	const longest = 200
	if name.Len() > longest {
		return fmt.Sprintf("%s~%.8x", strings.ToValidUTF8(name.String()[:longest], ""), sha256.Sum256([]byte(id)))
	}
	return name.String()
}

// ShortPath returns a path from the working folder, if it lies below that.
func ShortPath(path string) string {
	if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
			return relative
		}
	}
	return path
}
