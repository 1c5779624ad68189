package faults_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/crawlgate/crawlgate/cmd"
	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// It is not parallel, so no other test's goroutines come and go meanwhile.
func TestNoGoroutineOutlivesACommand(t *testing.T) {
	mongo, postgres, valkey := testenv.Mongo(t), testenv.Postgres(t), testenv.Valkey(t)
	servers := []string{"--var", "STORE=" + mongo.URL + "/shop", "--var", "WAREHOUSE=" + postgres.URL + "/postgres"}
	for name, variables := range map[string][]string{"embedded": nil, "servers": servers, "workers": append([]string{"--var", "QUEUE=" + valkey.URL}, servers...)} {
		t.Run(name, func(t *testing.T) {
			var site shop
			var onProduct atomic.Pointer[context.CancelFunc]
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/product/20" {
					(*onProduct.Load())()
				}
				site.ServeHTTP(w, r)
			}))
			defer server.Close()
			// The site is still up, so a connection that was left open shows too.
			defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
			path := filepath.Join(t.TempDir(), file)
			testenv.Must(t, os.WriteFile(path, []byte("queue: ${QUEUE:-}\n"+shopPipeline), 0o644))
			command := func(ctx context.Context, want int, arguments ...string) {
				var printed clitest.Buffer
				arguments = append(append([]string{"crawlgate"}, arguments...), append([]string{path, "--var", "BASE=" + server.URL}, variables...)...)
				if code := cmd.Run(ctx, cmd.Program{}, arguments, &printed, &printed); code != want {
					t.Errorf("%s: exit %d, want %d\n%s", arguments[1], code, want, &printed)
				}
			}
			if name == "workers" {
				working, dismiss := context.WithCancel(t.Context())
				left := make(chan struct{})
				go func() { command(working, 0, "worker"); close(left) }()
				defer func() { dismiss(); <-left }()
			}
			interrupted, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			onProduct.Store(&interrupt)
			command(interrupted, 130, "run", "--run", name)
			command(t.Context(), 0, "run", "--run", name)
		})
	}
}
