package quality_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/crawlgate/crawlgate/internal/quality"
)

func TestProfile(t *testing.T) {
	job := newJob(t, append([]string{"4|4111111111111111|0|b", "5|1|-0.5|b"}, goodOrders...))
	profile := run(t, job).Profiles[0]
	for i, want := range map[int][]string{
		1: {`"nulls":1,"distinct":3,"duplicates":1,"min":"1","max":"****************","top"`},
		2: {`"min":"-0.5","max":"30","numbers":{"mean":12,`, `"p25":0,"median":10,"p75":20.5,`, `"zeros":1,"negatives":1}`},
		3: {`"min":"=a","max":"b","lengths":{"min":1,"max":2,"mean":1.2,"empty":0},"top":[{"value":"b","count":4},{"value":"=a","count":1}],` +
			`"histogram":[{"from":"1","to":"1","count":4},{"from":"2","to":"2","count":1}]`},
		4: {`"nulls":2,`, `"min":"2026-03-01T00:00:00Z"`, `"to":"2026-03-09T00:00:00Z","count":1}]`},
		5: {`{"value":"[\"x\",\"y\"]","count":1}`},
	} {
		for _, part := range want {
			if got, _ := json.Marshal(profile.Columns[i]); !strings.Contains(string(got), part) {
				t.Errorf("got %s, want %s", got, part)
			}
		}
	}
	for _, name := range []string{"orders.csv", "orders.jsonl", "orders.parquet"} {
		if got, err := quality.ProfileFile(t.Context(), filepath.Join(job.Dir, name), quality.FileOptions{}); !reflect.DeepEqual(got, profile) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func profileOf(t *testing.T, name, content string, formats map[string]string) (quality.Profile, error) {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return quality.ProfileFile(t.Context(), path, quality.FileOptions{Formats: formats})
}

func TestAFilesTypesAreNeverGuessed(t *testing.T) {
	const content = "n;code;price;day;huge;N\n1;007;1,5;03/04/2026;1e308;\n2;8;1.234;05/04/2026;-1e308;\n"
	for want, formats := range map[string]map[string]string{
		"int 1; string 007; string 1,5 misread; string 03/04/2026 misread; float -1e+308; ": nil,
		"int 1; string 007; decimal 1.5; date 2026-04-03; float -1e+308; ":                  {"price": "1.234,56", "day": "%d/%m/%Y"},
	} {
		profile, err := profileOf(t, "a.csv", content, formats)
		if _, jsonErr := json.Marshal(profile); err != nil || jsonErr != nil {
			t.Fatal(err, jsonErr)
		}
		var got string
		for _, column := range profile.Columns[:5] {
			got += fmt.Sprint(column.Kind, " ", *column.Min)
			if strings.Contains(column.Note, "line 2") && strings.Contains(column.Note, "could be misread") {
				got += " misread"
			}
			got += "; "
		}
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRowsThatMayNotBeDataAreNoted(t *testing.T) {
	profile, err := profileOf(t, "a.csv", "Report\n\nname,weight\n,kg\na,1\nb,2\nTotal,3\n", nil)
	if err != nil || len(profile.Notes) != 2 || profile.Columns[0].Note != "" || !strings.Contains(profile.Columns[1].Note, `line 4: "kg" is not a number`) {
		t.Errorf("got %+v, %v", profile, err)
	}
}

func TestAMalformedFileGetsItsLineAndCause(t *testing.T) {
	for want, content := range map[string]string{
		"a.csv:3: the row has 1":                      "a,b\n1,2\n3\n4,5\n",
		"a.jsonl:3: bad JSON":                         "{\"a\":1}\n\n{\"a\":\n",
		"a.jsonl:1: this is not a JSON object":        "[{}]",
		"a.parquet: this is not a whole Parquet file": "PAR1",
	} {
		name, _, _ := strings.Cut(want, ":")
		_, err := profileOf(t, name, content, nil)
		if _, ok := errors.AsType[*quality.FileError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestSuggestedChecksPassOnTheirData(t *testing.T) {
	var rows []string
	for i := range 40 {
		rows = append(rows, fmt.Sprintf("%d|%d|%d.5|%s", i, i%3, i-9, []string{"null", `a, "b": #c`, "007"}[i%3]))
	}
	job := newJob(t, append(rows, "99"))
	suggested := quality.Suggest(run(t, job).Profiles[0])
	var block struct{ Checks []map[string]any }
	if err := yaml.Unmarshal([]byte(suggested), &block); err != nil {
		t.Fatal(err, suggested)
	}
	for _, entry := range block.Checks {
		for key, value := range entry { // as the pipeline's decoder reads them
			if _, isList := value.([]any); !isList && (key == "not_null" || key == "unique") {
				entry[key] = []any{value}
			} else if !isList {
				entry[key] = fmt.Sprint(value)
			}
		}
	}
	text, _ := json.Marshal(block.Checks)
	var checks []quality.Check
	if err := json.Unmarshal(text, &checks); err != nil || !strings.Contains(suggested, "accepted: 標題") || !strings.Contains(suggested, "min: -100, max: 100") {
		t.Fatal(err, suggested)
	}
	job.Checks["orders"] = checks
	expectStatuses(t, run(t, job).Results, strings.Repeat("pass ", 1+len(checks)))
}
