package redshift

import (
	"testing"

	"github.com/crawlgate/crawlgate/internal/warehouse/postgres"
)

func TestAnAddressHasDefaults(t *testing.T) {
	if config, err := postgres.Config(asPostgres("redshift://u@db.example/x")); err != nil || config.Port != 5439 || config.ConnectTimeout == 0 {
		t.Errorf("got %+v, %v", config, err)
	}
}
