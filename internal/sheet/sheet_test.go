package sheet_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/crawlgate/crawlgate/internal/sheet"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// readAll returns the header and the rows.
func readAll(source io.Reader, options sheet.Options) ([][]string, error) {
	reader, err := sheet.Open(source, options)
	if err != nil {
		return nil, err
	}
	rows := [][]string{reader.Header}
	for {
		cells, _, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		rows = append(rows, cells)
	}
}

var spellings = []string{
	"id,user_name\n1,é\n2,b\n", "id;user_name\r\n1;é\r\n2;b", "id\tuser_name\r1\té\r2\tb\r", "id|user_name\n1|é\n2|b\n",
	"\ufeff\"id\",\"user_name\"\n1,é\n2,b\n", "sep=;\nid;user_name\n1;é\n2;b\n", "id, user_name\n1, \"é\"\n2, b\n",
	"The \"big\" report\n\nid,user_name\n1,é\n2,b\n", "Report;\n;\nid;user_name\n1;é\n2;b\n", ",id,user_name,,\n,1,é,,\n,,,,\n\n,2,b,,\n",
	"id,user_name\n1,é\n\ufeffid,user_name\n2,b\n", "\xff\xfei\x00d\x00,\x00u\x00s\x00e\x00r\x00_\x00n\x00a\x00m\x00e\x00\n\x001\x00,\x00\xe9\x00\n\x002\x00,\x00b\x00",
}

func TestEverySpellingGivesTheSameRows(t *testing.T) {
	want := [][]string{{"id", "user_name"}, {"1", "é"}, {"2", "b"}}
	expect := func(text string, options sheet.Options) {
		if got, err := readAll(iotest.OneByteReader(strings.NewReader(text)), options); !reflect.DeepEqual(got, want) {
			t.Errorf("%q with %v: got %q, %v", text, options, got, err)
		}
	}
	for _, text := range spellings {
		expect(text, sheet.Options{})
		expect(text, sheet.Options{Columns: want[0]})
	}
	expect("by,Ann\n ID ,User Name\n1,é\n2,b\n", sheet.Options{Columns: want[0]})
	expect("id:user_name\n1:\xe9\n2:b\n", sheet.Options{Separator: ':', Encoding: "windows-1252"})
}

func TestSeparatorsInsideValuesDoNotMislead(t *testing.T) {
	for text, want := range map[string]string{
		"a;b\n1,5;2,5\n3,5;4,5\n": "[[a b] [1,5 2,5] [3,5 4,5]]",
		"a,b\nx;y;z,1\nx;y;z,2\n": "[[a b] [x;y;z 1] [x;y;z 2]]",
		"a\nx\ny|z\nw\n":          "[[a] [x] [y|z] [w]]",
		",a\n0,x\n1,y\n":          "[[column_1 a] [0 x] [1 y]]",
	} {
		if got, err := readAll(strings.NewReader(text), sheet.Options{}); fmt.Sprint(got) != want {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestFaultsHaveTheirLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "the file is empty",
		"PK\x03\x04":                     "workbook",
		"a,A,a\n1,2,3\n":                 `line 1: two columns are named "a"`,
		"T\n\na,b\n1,2\n3,\"x\n\xe9\"\n": "line 6: the text is not valid",
		"a,b\n1,2\n3\n4,5\n":             "line 3: the row has 1 of",
		"a,b\n1,2\n3,4,5\n6,7\n":         "line 3: cell 3 has a value but no name",
		"a,b\n1,2,3\n4,5,6\n":            "line 2: cell 3",
		"a,b\n1,\"2\n3,4\n":              "line 2: a quoted value is not closed",
		"a,b\n1,2\n3,\"" + strings.Repeat("x", 2*sheet.MaxRowBytes): "line 3: the row is longer than 16 MiB",
	} {
		_, err := readAll(strings.NewReader(text), sheet.Options{})
		if _, ok := errors.AsType[*sheet.Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
	if _, err := readAll(strings.NewReader("1,2\n3,4\n"), sheet.Options{Columns: []string{"id"}}); err == nil {
		t.Error("a file without the expected header was read")
	}
	if _, err := readAll(iotest.ErrReader(io.ErrClosedPipe), sheet.Options{}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("an I/O error became %v", err)
	}
}

func TestQuotedTextComesBackUnchanged(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"\r", "\n", "\r\n", `"`, ",", ";", " ", "標", "x"}
	want, text := [][]string{{"n", "text"}}, strings.Builder{}
	text.WriteString("n,text\n")
	for n := range 30_000 {
		var cell string
		for range random.IntN(8) {
			cell += pieces[random.IntN(len(pieces))]
		}
		want = append(want, []string{fmt.Sprint(n), cell})
		fmt.Fprintf(&text, `%d,"%s"%s`, n, strings.ReplaceAll(cell, `"`, `""`), pieces[random.IntN(3)])
	}
	if got, err := readAll(strings.NewReader(text.String()), sheet.Options{}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %d rows that differ, %v", len(got), err)
	}
}

func TestCSVSpectrum(t *testing.T) {
	dir := testenv.Shared(t, "public/csv-spectrum")
	paths, _ := filepath.Glob(filepath.Join(dir, "csvs", "*.csv"))
	if len(paths) == 0 {
		t.Fatal("no files in", dir)
	}
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		expected, _ := os.ReadFile(filepath.Join(dir, "json", strings.TrimSuffix(filepath.Base(path), "csv")+"json"))
		var got, want []map[string]string
		rows, err := readAll(strings.NewReader(string(text)), sheet.Options{})
		if err = errors.Join(err, json.Unmarshal(expected, &want)); err != nil {
			t.Fatal(path, err)
		}
		for _, row := range rows[1:] {
			record := map[string]string{}
			for i, name := range rows[0] {
				record[name] = row[i]
			}
			got = append(got, record)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, text := range spellings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rows, err := readAll(strings.NewReader(text), sheet.Options{})
		if _, ok := errors.AsType[*sheet.Error](err); err != nil && !ok {
			t.Errorf("the error has no line and cause: %v", err)
		}
		for _, row := range rows {
			if len(row) != len(rows[0]) {
				t.Errorf("row %q under header %q", row, rows[0])
			}
		}
	})
}

func TestQuotesAsTextBetweenTabs(t *testing.T) {
	const rows = "\n\"Weird Al\" CD\t5\r\n24\" TV\t6\n\"a\tb\"\t7"
	got, err := readAll(strings.NewReader("name\tn"+strings.Repeat(rows, 20_000)), sheet.Options{})
	if len(got) != 60_001 || fmt.Sprint(got[59_998:]) != "[[\"Weird Al\" CD 5] [24\" TV 6] [a\tb 7]]" {
		t.Errorf("got %d rows, %v", len(got), err)
	}
	for _, row := range []string{"\"a\"\t5\" x", "\"a\t5", "\"a\" b\t5\t6", "\"a\"\" b\t5", "\"a\" \t5"} {
		if _, err := readAll(strings.NewReader("name\tn\nx\t1\n\n"+row+"\ny\t2\n"), sheet.Options{}); !strings.HasPrefix(fmt.Sprint(err), "line 4") {
			t.Errorf("%q: got %v", row, err)
		}
	}
}

func TestTotalsAreToldFromData(t *testing.T) {
	for _, text := range []string{ // * marks a total
		"a,x,1|*Total,,1|b,y,2", "a,1|*Subtotal:,1|b,2|*Total,3", "a,1|*Total,1|Exported today,", "a,1|Total,5|b,2", "a,,1|Total,,5|b,x,2", "a,x,1|Total,Recall,9",
	} {
		var totals sheet.Totals
		rows := append(strings.Split(text, "|"), "")
		for i, row := range rows[:len(rows)-1] {
			if cells, want := strings.CutPrefix(row, "*"); totals.Is(strings.Split(cells, ","), strings.Split(rows[i+1], ",")) != want {
				t.Errorf("%s: row %d", text, i+1)
			}
		}
	}
}

func TestStrayQuotesAreFound(t *testing.T) {
	for _, pattern := range []string{"#,item #,9.99", "SKU-#;blue mug;1,50;", "#\tmug", "mug|#", "#, mug, 3", "mug,blue,small", "A#"} {
		separator := regexp.MustCompile(`;|\t|\||, ?|$`).FindString(pattern)
		cells := strings.Split(pattern, cmp.Or(separator, ","))
		for column, cell := range cells {
			for _, apart := range []int{1, 2, 5, 100} {
				if hasNumber := strings.Contains(pattern, "#") && cell != "#"; cell == "" || apart < 5 && !hasNumber || apart < 100 && len(cells) == 1 {
					continue
				}
				lines := []string{strings.Join([]string{"a", "b", "c", ""}[:len(cells)], separator)}
				for n := range 110 {
					row := slices.Clone(cells)
					switch n {
					case 3:
						row[column] = `"` + cell
					case 3 + apart:
						row[column] = cell + `"`
					}
					lines = append(lines, strings.ReplaceAll(strings.Join(row, separator), "#", fmt.Sprint(n)))
				}
				_, err := readAll(strings.NewReader(strings.Join(lines, "\r\n")), sheet.Options{Columns: []string{"a", "b", "c"}})
				if want := fmt.Sprintf("line 5: a quote here and one on line %d ", 5+apart); !strings.Contains(fmt.Sprint(err), want) {
					t.Errorf("%q, column %d, %d lines apart: got %v", pattern, column, apart, err)
				}
			}
		}
	}
}

func TestTrueValuesOfSeveralLinesAreRead(t *testing.T) {
	for _, text := range []string{
		"id,address,country\n1,\"Main St 5, Apt 2\n10115 Berlin, Mitte\",DE\n",
		"id,address,country\n1,\"12 Main St,Apt 2\n10115 Berlin,Mitte\",DE\n",
		"id,poem\n1,\"Roses\n" + strings.Repeat("are red,\n", 50) + "so,\"\n",
		"name,text\nAnn,\"Hello\n" + strings.Repeat("one, two\n", 50) + "Yours, Ann\"\n",
		"id,json\n1,\"[\n" + strings.Repeat("1,\n", 50) + "2\n]\"\n",
		"id,sizes,price\n1,\"Sizes:\n" + strings.Repeat("36,37,38\n", 50) + "and more\",9\n",
		"id,text\n1,\"two\nlines\"\n2,\"it costs\n3,50\"\n",
		"id,table\n\"1\",\"a\n" + strings.Repeat("2,b\n", 50) + "3,c\"\n",
		"text\n\"" + strings.Repeat("a line\nor two\n\n", 50) + "\"\n",
	} {
		if rows, err := readAll(strings.NewReader(text), sheet.Options{}); err != nil || len(rows) > 3 {
			t.Errorf("%.60q: got %d rows, %v", text, len(rows), err)
		}
	}
}
