package faults_test

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/crawlgate/crawlgate/internal/mongodb"
	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/rig"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// A MongoDB that crashes forgets writes that it has acknowledged. A real crash seldom hits just these.
func TestForgottenWritesAreMadeAgain(t *testing.T) {
	t.Parallel()
	mongo := testenv.Mongo(t)
	var site shop
	var afterImport atomic.Pointer[func()]
	base := rig.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/list" {
			(*afterImport.Load())()
		}
		site.ServeHTTP(w, r)
	}))
	run := func(t *testing.T, database string, forgotten map[string]bson.M) rig.Yield {
		store, err := mongodb.Connect(t.Context(), mongo.URL+"/"+database)
		testenv.Must(t, err)
		defer mongodb.Close(store)
		forget := sync.OnceFunc(func() {
			for collection, filter := range forgotten {
				if result, err := store.Collection(collection).DeleteMany(t.Context(), filter); err != nil || result.DeletedCount == 0 {
					t.Errorf("nothing was removed from %s: %v", collection, err)
				}
			}
		})
		afterImport.Store(&forget)
		f := clitest.NewFolder(t, "STORE="+mongo.URL+"/"+database, "BASE="+base)
		f.Write(file, shopPipeline)
		return rig.YieldOf(f, f.Run("run", file, "--json"))
	}
	want := run(t, "undisturbed", nil)
	for name, forgotten := range map[string]map[string]bson.M{
		"one_imported_row": {"stock": {"id": 1100}},
		"the_whole_import": {"stock": {}, "crawlgate_pages": {"import": 1}},
	} {
		t.Run(name, func(t *testing.T) { run(t, name, forgotten).MustEqual(t, want) })
	}
}
