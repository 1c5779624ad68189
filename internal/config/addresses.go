package config

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/crawlgate/crawlgate/internal/place"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/store"
	"github.com/crawlgate/crawlgate/internal/warehouse"
)

var (
	// Tools that join paths leave one slash of s3://.
	remotePath = regexp.MustCompile(`^(?:[A-Za-z][A-Za-z0-9+.-]+:/+|(?:md|motherduck|file):|:memory:)`)
	// An @ may stand in a parameter's value, and nowhere else after the host.
	lateAt = regexp.MustCompile(`^[^?]*@|^[^=]*@|^\?.*@|#.*@`)
)

// CheckLocalPath refuses what would become a file or folder with an odd name, such as s3://bucket/x. It quotes only the start.
func CheckLocalPath(what, path string) error {
	if start := remotePath.FindString(path); start != "" {
		return fmt.Errorf("%s takes a path on this machine, not an address that starts with %s", what, start)
	}
	if strings.HasPrefix(path, "~/") {
		return fmt.Errorf("%s starts with ~, which only a shell fills in; write the whole path, or use ${HOME}", what)
	}
	return nil
}

// within puts a relative path into a folder. It leaves a bucket, a whole path and "" as they are.
func within(folder, address string) string {
	if address == "" || place.IsBucket(address) || filepath.IsAbs(address) {
		return address
	}
	return filepath.Join(folder, address)
}

// checkUserInfo refuses an address whose password a driver would cut in two, and then show a part of as a host.
// Database drivers end the password at the first @, and others at the last before the path.
func checkUserInfo(address string, endsAtFirst bool) error {
	_, rest, isURL := strings.Cut(address, "://")
	end := strings.IndexAny(rest+"/", "/?#")
	userInfo := rest[:max(0, strings.LastIndexByte(rest[:end], '@'))]
	_, err := url.PathUnescape(userInfo)
	if isURL && (err != nil || endsAtFirst && strings.Contains(userInfo, "@") || lateAt.MatchString(rest[end:])) {
		return errors.New("the user name or password in this address is not percent-encoded; write @ as %40, / as %2F, ? as %3F, # as %23 and % as %25")
	}
	return nil
}

// checkAddresses looks at each address as it was given, before paths are made absolute.
func (p *Pipeline) checkAddresses(problems *problem.List) {
	problems.Nest(nil, CheckLocalPath(DataVariable, os.Getenv(DataVariable)))
	for _, database := range []struct{ name, prefix, address string }{{"store", store.SQLitePrefix, p.Store}, {"warehouse", warehouse.DuckDBPrefix, p.Warehouse}} {
		if path, isFile := strings.CutPrefix(database.address, database.prefix); isFile {
			problems.Nest(problem.Path{database.name}, CheckLocalPath(database.prefix, path))
		} else {
			problems.Nest(problem.Path{database.name}, checkUserInfo(database.address, true))
		}
	}
	problems.Nest(problem.Path{"archive"}, p.checkArchive())
	problems.Nest(problem.Path{"queue"}, checkUserInfo(p.Queue, false))
	for n, proxy := range p.Crawl.Proxy {
		problems.Nest(problem.Path{"crawl", "proxy"}.At(n), checkUserInfo(proxy, false))
	}
	for n, source := range p.Imports {
		path := problem.Path{"imports"}.At(n)
		problems.Nest(path.In("mongodb"), checkUserInfo(source.MongoDB, true))
		if key, address := source.File(); !source.IsURL() && !place.IsBucket(*address) {
			problems.Nest(path.In(key), CheckLocalPath(key+", unless it starts with http://, https://, s3:// or gs://,", *address))
		}
	}
}
