package workers_test

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/crawlgate/crawlgate/internal/mongodb"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/internal/testing/rig"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

func TestTroubleIsLoud(t *testing.T) {
	t.Parallel()
	mongo := testenv.Mongo(t)
	base := rig.Serve(t, &recorder{})
	t.Run("the embedded store", func(t *testing.T) {
		newCluster(t, mongo, numbered("", "", base+"/1")).Run("lint", file, "--var", "STORE=sqlite:x.sqlite").Expect(2, "cannot share the embedded store")
	})
	t.Run("no queue", func(t *testing.T) {
		c := newCluster(t, mongo, numbered("", "", base+"/1"))
		c.valkey.Kill()
		c.lead("run").Wait().Expect(3, "does not answer")
	})
	t.Run("no worker", func(t *testing.T) {
		c := newCluster(t, mongo, numbered("", "deadline: 5s", base+"/1"))
		c.lead("run").Wait().Expect(1, "no worker is alive", "worker "+file)
		c.mustBeEmpty()
	})
	t.Run("a differing pipeline", func(t *testing.T) {
		site := &recorder{}
		c := newCluster(t, mongo, numbered("", "", rig.Serve(t, site)+"/{1..9}"))
		c.Write("other.yaml", strings.Replace(c.Read(file), "n: h1", "n: h2", 1))
		other, leader := c.Start("worker", "other.yaml"), c.lead("run")
		rig.UntilLogged(t, other, "refused")
		rig.UntilLogged(t, leader, "one refused it")
		if arrivals, _ := site.seen(); len(arrivals) > 0 {
			t.Errorf("it fetched %d pages", len(arrivals))
		}
		c.workers(1)
		leader.Wait().Expect(0)
	})
	t.Run("an every monitor", func(t *testing.T) {
		c := newCluster(t, mongo, numbered("delay: 10ms", "monitors: {few: {stat: item_scraped_count, max: 30, every: 1s}}", base+"/{1..5000}"))
		c.workers(3)
		stats := c.lead("run").Wait().Expect(1, "few").Report().Stats
		if stats.Get(stat.Scraped) <= 30 || stats.Get(stat.Unvisited) == 0 {
			t.Errorf("it was not stopped in mid-crawl: %v", stats)
		}
		c.mustBeEmpty()
	})
	t.Run("a frozen contract", func(t *testing.T) {
		api := rig.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `[{"n": 1, "surprise": 2}]`) }))
		c := newCluster(t, mongo, `name: api
store: ${STORE}
crawl: {robots: false, start: [{url: "`+api+`/{1..50}", page: p}], pages: {p: {item: row, rows: {json: "$[*]"}}}}
items: {row: {contract: freeze, fields: {n: int}}}`)
		c.workers(2)
		c.lead("run").Wait().Expect(1, "surprise")
		c.mustBeEmpty()
	})
	t.Run("a failed login", func(t *testing.T) {
		door := rig.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `<html><form method=post><input name=password type=password></form>`)
		}))
		c := newCluster(t, mongo, numbered("login: {url: "+door+"/login, form: {password: wrong-password}, success: .welcome}", "", door+"/{1..50}"))
		c.workers(2)
		c.lead("run").Wait().Expect(1, "login")
		c.mustBeEmpty()
	})
	t.Run("workers that cannot write", func(t *testing.T) {
		database, err := mongodb.Connect(t.Context(), mongo.URL+"/picky")
		testenv.Must(t, err)
		defer mongodb.Close(database)
		refuseAll := bson.D{{Key: "create", Value: "number"}, {Key: "validator", Value: bson.M{"absent": 1}}}
		testenv.Must(t, database.RunCommand(t.Context(), refuseAll).Err())
		c := newCluster(t, mongo, numbered("", "", base+"/{1..200}"))
		c.Env = append(c.Env, "STORE="+mongo.URL+"/picky")
		c.workers(3)
		c.lead("run").Wait().Expect(3, "workers failed")
		c.mustBeEmpty()
	})
	t.Run("a pruned run whose coordinator was killed", func(t *testing.T) {
		site := newGate(&recorder{}, 20)
		c := newCluster(t, mongo, numbered("", "", rig.Serve(t, site)+"/{1..200}"))
		c.workers(2)
		leader := c.lead("run")
		site.awaitRequest(t)
		c.signal(leader, syscall.SIGKILL)
		if len(c.runKeys()) == 0 {
			t.Fatal("the queue holds nothing to prune")
		}
		c.Write("newer.yaml", numbered("", "", base+"/1"))
		c.Run("crawl", "newer.yaml").Expect(0)
		c.Run("prune", file, "--keep", "1").Expect(0, "spread")
		c.mustBeEmpty()
	})
}
