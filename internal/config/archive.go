package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/place"
)

// The values of the setting archive that name no place.
const (
	ArchiveAll = "all"
	ArchiveOff = "off"
)

// ArchivePlace returns the bucket or folder that the setting archive names, or "".
func (p *Pipeline) ArchivePlace() string {
	if !strings.Contains(p.Archive, "/") {
		return ""
	}
	return within(p.Data, p.Archive)
}

func (p *Pipeline) checkArchive() error {
	if p.ArchivePlace() != "" {
		return place.CheckAddress(p.Archive)
	} else if !slices.Contains([]string{"", ArchiveAll, ArchiveOff}, p.Archive) {
		return fmt.Errorf("unknown archive %q; write all, off, s3://BUCKET/PATH, gs://BUCKET/PATH or a folder such as ./pages, or leave it out for the default", p.Archive)
	}
	return nil
}
