package testenv

import (
	"os"
	"testing"
)

// Soaking reports whether the tests run under `make soak`, which has time for long ones.
func Soaking() bool { return os.Getenv("CRAWLGATE_SOAK") != "" }

// OnlyInSoak skips a slow test, except under `make soak`. Its name must hold "Soak".
func OnlyInSoak(t testing.TB) {
	t.Helper()
	if !Soaking() {
		t.Skip("this test is slow; `make soak` runs it")
	}
}
