package commands

import (
	"context"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// expectCaught makes a change after every gate has passed. load must find it by itself, and so must reconcile.
func (p *project) expectCaught(change func(), cause string) {
	p.t.Helper()
	p.passStages("r", "crawl", "export", "reconcile", "check")
	change()
	p.on("r", "load").Expect(1, "refused", cause)
	p.on("r", "reconcile").Expect(1, cause)
	p.on("r", "load").Expect(1, "refused: reconcile failed")
	p.on("r", "accept", "--reason", "no matter").Expect(2, "accept passes only monitors and checks")
	if tables := p.query("select count(*) from duckdb_tables()"); tables != "no warehouse" {
		equal(p.t, "tables in the warehouse", tables, "0")
	}
	p.expectAlert(cause)
}

func TestAChangedCSVIsNeverLoaded(t *testing.T) {
	t.Parallel()
	const line = "7,Café story 7,desk,0,false\n"
	for name, c := range map[string]struct{ replacement, cause string }{
		"removed": {"", "stories.csv holds 19 items"},
		"added":   {line + "99,Café story 99,desk,0,false\n", "stories.csv holds 21 items"},
		"edited":  {"7,Café story 7,desk,5,false\n", "stories.csv"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newNews(t, 20, "")
			p.expectCaught(func() { p.edit("output/news/r/stories.csv", line, c.replacement) }, c.cause)
			p.paste(p.on("r", "reconcile")).Expect(0, "Loaded 20 rows")
			equal(t, "likes", p.query("select max(likes) from stories"), "0")
			p.expectAlert("recovered")
		})
	}
}

func TestAChangedStoreIsNeverLoaded(t *testing.T) {
	t.Parallel()
	server := testenv.Mongo(t)
	client, err := mongo.Connect(options.Client().ApplyURI(server.URL))
	testenv.Must(t, err)
	defer func() { testenv.Must(t, client.Disconnect(context.Background())) }()
	ctx, seventh := t.Context(), bson.M{"id": 7, "_pipeline": "news", "_run": "r"}
	for name, c := range map[string]struct {
		change func(*mongo.Collection) error
		cause  string
	}{
		"removed": {func(stories *mongo.Collection) error { return stories.FindOneAndDelete(ctx, seventh).Err() }, "the store holds 19 items"},
		"added": {func(stories *mongo.Collection) error {
			_, err := stories.InsertOne(ctx, bson.M{"id": 99, "_pipeline": "news", "_run": "r"})
			return err
		}, "the store holds 21 items"},
	} {
		t.Run(name, func(t *testing.T) {
			database := "news_" + name
			p := newProject(t, newsPipeline, edition{stories: 20}, "STORE="+server.URL+"/"+database)
			p.expectCaught(func() { testenv.Must(t, c.change(client.Database(database).Collection("stories"))) }, c.cause)
			p.on("r", "reconcile").Expect(1, "start a new run")
		})
	}
	t.Run("edited", func(t *testing.T) {
		p := newProject(t, newsPipeline, edition{stories: 20}, "STORE="+server.URL+"/news_edited")
		p.passStages("r", "crawl", "export")
		testenv.Must(t, client.Database("news_edited").Collection("stories").FindOneAndUpdate(ctx, seventh, bson.M{"$set": bson.M{"title": "other"}}).Err())
		p.on("r", "reconcile").Expect(1, "are not those in the store", "start a new run")
		p.on("r", "load").Expect(1, "refused: reconcile failed")
	})
}
