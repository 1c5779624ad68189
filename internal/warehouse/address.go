package warehouse

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/crawlgate/crawlgate/internal/warehouse/backend"
	"github.com/crawlgate/crawlgate/internal/warehouse/duckdb"
	"github.com/crawlgate/crawlgate/internal/warehouse/postgres"
	"github.com/crawlgate/crawlgate/internal/warehouse/redshift"
)

// DuckDBPrefix starts the address of a warehouse that is a file. Its path follows.
const DuckDBPrefix = "duckdb:"

// servers holds the warehouses that have a URL, by its scheme.
var servers = map[string]backend.Use{"postgres": postgres.Use, "postgresql": postgres.Use, "redshift": redshift.Use}

// CheckAddress says what is wrong with a warehouse's address, and never quotes it.
func CheckAddress(address string) error {
	_, _, err := parseAddress(address)
	return err
}

// parseAddress returns the database that an address names, and the path or URL to give it.
func parseAddress(address string) (use backend.Use, location string, err error) {
	if path, ok := strings.CutPrefix(address, DuckDBPrefix); ok {
		if path == "" || strings.HasSuffix(path, ":memory:") || strings.HasSuffix(path, "/") {
			return nil, "", errors.New("duckdb: must be followed by the path of a file, as in duckdb:data/shop.duckdb")
		}
		if strings.Contains(path, "?") { // it would look for its log in another place
			return nil, "", errors.New("DuckDB cannot write a file whose path holds a question mark, even in a folder's name; set warehouse to duckdb: and another path")
		}
		return duckdb.Use, path, nil
	}
	scheme, _, isURL := strings.Cut(address, "://")
	if !isURL || servers[scheme] == nil {
		return nil, "", errors.New("the warehouse must be duckdb:PATH, postgres://USER:PASSWORD@HOST/DATABASE or redshift://USER:PASSWORD@HOST/DATABASE")
	}
	if server, err := url.Parse(address); err != nil || strings.Contains(address, "#") || hasStrayAt(server) {
		return nil, "", errors.New("the warehouse's address is not a valid URL; check its port, and percent-encode any / ? # @ % or space in the password")
	}
	return servers[scheme], address, nil
}

// hasStrayAt finds an @ after the host. It means that a password was cut in two, and its rest would show in errors.
func hasStrayAt(server *url.URL) bool {
	firstName, _, _ := strings.Cut(server.RawQuery, "=")
	return strings.Contains(server.EscapedPath()+firstName, "@")
}

// withWarehouse lets work use the warehouse at an address, as a backend.Use does.
func withWarehouse(ctx context.Context, address string, readOnly bool, work func(backend.Warehouse) error) error {
	use, location, err := parseAddress(address)
	if err != nil {
		return err
	}
	if err := use(ctx, location, readOnly, work); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}
