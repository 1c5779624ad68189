package commands

import (
	"context"
	"database/sql"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	_ "modernc.org/sqlite"

	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

func TestStoreOfFormat1Opens(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"SQLite", "MongoDB"} {
		t.Run(kind, func(t *testing.T) {
			folder := clitest.NewFolder(t)
			for _, name := range []string{"books.yaml", "books.csv", "store.sqlite"} {
				folder.Copy("testdata/format1/" + name)
			}
			if kind == "MongoDB" {
				folder.Env = append(folder.Env, "STORE="+copyToMongo(t, folder.Path("store.sqlite")))
			}
			expectJSON(t, folder.Run("runs", "books.yaml", "--json"), "#.status", `["fail","pass"]`)
			folder.Run("export", "books.yaml", "--run", "loaded", "--out", "loaded").Expect(0)
			folder.Run("load", "books.yaml", "--run", "loaded").Expect(0, "Loaded 11 rows") // on the verdicts in the ledger
			resumed := folder.Run("run", "books.yaml", "--run", "paused", "--out", "paused", "--json").Expect(0)
			expectJSON(t, resumed, "stats.response_received_count", "12")
			for _, run := range []string{"loaded", "paused"} {
				equal(t, "the export of "+run, folder.Read(run+"/books.csv"), folder.Read("books.csv"))
				equal(t, "a reject in "+run, strings.Contains(folder.Read(run+"/rejects.jsonl"), "sold out"), true)
			}
		})
	}
}

// copyToMongo fills a database from an SQLite store, as both hold the same documents.
func copyToMongo(t *testing.T, path string) string {
	address := testenv.Mongo(t).URL + "/format1"
	client, err := mongo.Connect(options.Client().ApplyURI(address))
	testenv.Must(t, err)
	defer func() { testenv.Must(t, client.Disconnect(context.Background())) }()
	db, err := sql.Open("sqlite", path)
	testenv.Must(t, err)
	defer func() { testenv.Must(t, db.Close()) }()
	rows, err := db.Query("select id, document from crawlgate")
	testenv.Must(t, err)
	for rows.Next() {
		var id string
		var document []byte
		testenv.Must(t, rows.Scan(&id, &document))
		collection, _, _ := strings.Cut(id, "/")
		_, err := client.Database("format1").Collection(collection).InsertOne(t.Context(), bson.Raw(document))
		testenv.Must(t, err)
	}
	testenv.Must(t, rows.Err())
	return address
}
