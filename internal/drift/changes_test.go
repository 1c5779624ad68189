package drift_test

import (
	"strings"
	"testing"

	"github.com/crawlgate/crawlgate/internal/drift"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
	"github.com/crawlgate/crawlgate/items"
)

func TestAListOfNumbersIsOneCellInTheFileOfChanges(t *testing.T) {
	kind := &items.Type{Name: "shoe", Key: []string{"id"}, Fields: []items.Field{
		{Name: "id", Kind: items.Int}, {Name: "sizes", Kind: items.Int, List: true}, {Name: "stock", Kind: items.Int},
	}}
	night := func(size, stock int64) drift.Table {
		sizes := items.ListValue([]items.Value{items.IntValue(40), items.IntValue(size)})
		return tableOf(kind, []items.Row{{items.IntValue(1), sizes, items.IntValue(stock)}})
	}
	var file strings.Builder
	write, err := drift.NewCSV(&file)
	testenv.Must(t, err)
	_, err = drift.Compare(night(41, 3), night(42, -1), nil, write)
	testenv.Must(t, err)
	for _, want := range []string{`shoe,changed,1,sizes,"[40,41]","[40,42]",`, "shoe,changed,1,stock,3,-1,"} {
		if !strings.Contains(file.String(), want) {
			t.Errorf("no line starts with %s:\n%s", want, &file)
		}
	}
}
