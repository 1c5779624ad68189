package cases

import (
	"os"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

func (p *project) stillHolds(name, want string) {
	p.t.Helper()
	if got := p.Read(name); got != want {
		p.t.Errorf("%s holds %.80q, want %.80q", name, got, want)
	}
}

func TestARunOverwritesNoFileOfOthers(t *testing.T) {
	p := newProject(t, stockImport, nil)
	p.stockOf(3)
	source := p.Read("stock.csv")
	p.do("run", "--out", ".").Expect(2, "stock.csv, which it imports")
	p.stillHolds("stock.csv", source)
	for _, name := range []string{"stock.csv", "report.html", "run.json", "manifest.json", "junit.xml", "rejects.jsonl"} {
		p.Write("shared/"+name, `{"mine": true}`)
		p.do("run", "--out", "shared").Expect(2, name+", which no run of stock wrote")
		p.stillHolds("shared/"+name, `{"mine": true}`)
		testenv.Must(t, os.Remove(p.Path("shared/"+name)))
	}
	p.passes("--out", "shared")
	p.passes("--out", "shared", "--run", "again")
	p.Write("shared/manifest.json", "damaged")
	p.do("export", "--run", "again").Expect(0)
}

func TestPruneDeletesOnlyWhatARunWrote(t *testing.T) {
	p := newProject(t, stockImport, nil)
	p.stockOf(3)
	p.Write("shared/stock.parquet", "mine")
	p.passes("--out", "shared")
	p.passes("--out", "replaced")
	p.Write("replaced/stock.csv", "mine")
	p.passes()
	p.do("prune", "--keep", "1").Expect(0)
	for folder, name := range map[string]string{"shared": "stock.parquet", "replaced": "stock.csv"} {
		p.stillHolds(folder+"/"+name, "mine")
		if left, _ := os.ReadDir(p.Path(folder)); len(left) != 1 {
			t.Errorf("%s still has %v", folder, left)
		}
	}
}

func TestADateFarInTheFutureBlocksNoRun(t *testing.T) {
	p := newProject(t, stockImport, nil)
	p.stockOf(3)
	future := time.Now().AddDate(45, 0, 0).Format(time.DateOnly)
	p.do("run", "--date", future).Expect(1, "is in the future")
	p.do("run").Expect(0)
	p.do("run", "--date", future, "--var", "MODE=partition").Expect(0)
}
