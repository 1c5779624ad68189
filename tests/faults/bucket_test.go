//go:build linux

package faults_test

import (
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/tidwall/gjson"

	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/rig"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// bucket is an S3 server, which crawlgate reaches through a proxy.
type bucket struct {
	*testenv.Server
	client *minio.Client
	// While lossy is set, every third request takes effect and gets no reply.
	lossy             atomic.Bool
	requests, dropped atomic.Int64
}

func newBucket(t *testing.T, folder *clitest.Folder) *bucket {
	server := testenv.S3(t)
	client, err := minio.New(server.Address(), &minio.Options{Creds: credentials.NewStaticV4(testenv.S3Reader, testenv.S3Secret, ""), MaxRetries: 60})
	testenv.Must(t, err)
	b, origin := &bucket{Server: server.Server, client: client}, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.Address()})
	origin.ErrorLog = log.New(io.Discard, "", 0)
	proxy := rig.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if b.lossy.Load() && b.requests.Add(1)%3 == 0 {
			origin.ServeHTTP(httptest.NewRecorder(), r)
			b.dropped.Add(1)
			panic(http.ErrAbortHandler)
		}
		origin.ServeHTTP(w, r)
	}))
	folder.Env = slices.Concat(folder.Env, server.Env, []string{"AWS_ENDPOINT_URL=" + proxy, "TO=" + server.URL})
	return b
}

// Publishing takes a small part of a run, so the mixed soak hits it too seldom.
func TestSoakOfPublishing(t *testing.T) {
	testenv.OnlyInSoak(t)
	t.Parallel()
	w := newWorld(t, true, *seed)
	w.suffer(w.aimed("load", "kill -9", "SIGINT", "S3 crash", "S3 drops replies")...)
}

func (w *world) dropReplies(p *clitest.Process) bool {
	before := w.bucket.dropped.Load()
	w.bucket.lossy.Store(true)
	defer w.bucket.lossy.Store(false)
	p.Wait()
	return w.bucket.dropped.Load() > before
}

func (w *world) publishedFile(name string) string {
	w.t.Helper()
	if w.bucket == nil {
		return w.Read("published/" + name)
	}
	object, err := w.bucket.client.GetObject(w.t.Context(), testenv.Bucket, name, minio.GetObjectOptions{})
	testenv.Must(w.t, err)
	text, err := io.ReadAll(object)
	testenv.Must(w.t, err)
	return string(text)
}

// checkPublished follows the manifest. Its files must be all of the old edition or all of the new; once the run has passed, the new, under their plain names too.
func (w *world) checkPublished(passed bool) {
	w.t.Helper()
	got := map[string]string{}
	for _, entry := range gjson.Get(w.publishedFile("manifest.json"), "items").Array() {
		plain := entry.Get("item").Str + ".csv"
		got[plain] = w.publishedFile(entry.Get("files.0.name").Str)
		if passed && w.publishedFile(plain) != got[plain] {
			w.t.Fatalf("%s is not the manifest's", plain)
		}
	}
	isEdition := func(n int) bool {
		want := maps.Clone(w.yields[n])
		maps.DeleteFunc(want, func(name, _ string) bool { return !strings.HasSuffix(name, ".csv") })
		return maps.Equal(got, want)
	}
	if fresh := w.runs % 2; !isEdition(fresh) && (passed || !isEdition(1-fresh)) {
		w.t.Fatalf("the published files are not the new data; has the run passed? %t", passed)
	}
}
