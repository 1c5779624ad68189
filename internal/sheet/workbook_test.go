package sheet

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
)

var testFormats = []string{"General", "dd/mm/yyyy", "00000", `0.00 "days"`, "[h]:mm", "[$-F400]h:mm:ss AM/PM", `[Red]0.0%;[Magenta]\-0`, "mmm", `00000\-0000`}

// workbook packs sheets, each the XML inside a worksheet. A cell's s is a position in testFormats.
func workbook(sheets ...string) []byte {
	var index, related, own, styles string
	parts := map[string]string{}
	for n, sheet := range sheets {
		sheet, hidden := strings.CutPrefix(sheet, "hidden")
		index += fmt.Sprintf(`<sheet name="S%d" r:id="r%[1]d" state="%s"/>`, n+1, map[bool]string{true: "hidden", false: "visible"}[hidden])
		related += fmt.Sprintf(`<Relationship Id="r%d" Type="x/worksheet" Target="/xl/%[1]d.xml"/>`, n+1)
		parts[fmt.Sprintf("xl/%d.xml", n+1)] = "<worksheet>" + sheet + "</worksheet>"
	}
	for n, code := range testFormats {
		own, styles = own+fmt.Sprintf(`<numFmt numFmtId="%d" formatCode='%s'/>`, 164+n, code), styles+fmt.Sprintf(`<xf numFmtId="%d"/>`, 164+n)
	}
	parts["_rels/.rels"] = `<Relationships><Relationship Id="a" Type="x/officeDocument" Target="xl/book.xml"/></Relationships>`
	parts["xl/book.xml"] = "<workbook><sheets>" + index + "</sheets></workbook>"
	parts["xl/_rels/book.xml.rels"] = "<Relationships>" + related + `<Relationship Id="s" Type="x/styles" Target="s.xml"/><Relationship Id="t" Type="x/sharedStrings" Target="t.xml"/></Relationships>`
	parts["xl/s.xml"] = "<styleSheet><numFmts>" + own + "</numFmts><cellXfs>" + styles + "</cellXfs></styleSheet>"
	parts["xl/t.xml"] = `<sst><si><r><t>東</t></r><r><t xml:space="preserve">京_x000D_ _x005F_x0041_</t></r><rPh><t>トウキョウ</t></rPh></si></sst>`
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, text := range parts {
		w, _ := archive.CreateHeader(&zip.FileHeader{Name: name}) // into memory
		_, _ = io.WriteString(w, text)
	}
	_ = archive.Close()
	return file.Bytes()
}

// grid writes rows that are parted by semicolons. 'text' stands for a cell of text.
func grid(rows string) string {
	cells := regexp.MustCompile(`'([^']*)'`).ReplaceAllString(rows, `<c t="inlineStr"><is><t>$1</t></is></c>`)
	return "<sheetData><row>" + strings.ReplaceAll(cells, ";", "</row><row>") + "</row></sheetData>"
}

// readWorkbook returns the rows as "a|b;", and then any error, which must blame the file.
func readWorkbook(t testing.TB, file []byte, name string) (got string) {
	w, err := OpenWorkbook(bytes.NewReader(file), int64(len(file)), name, []string{"id", "value"})
	for err == nil {
		var cells []string
		w.Dates = []string{"day"}
		if cells, _, err = w.Next(); err == nil {
			got += strings.Join(cells, "|") + ";"
		}
	}
	if _, blamed := errors.AsType[*Error](err); blamed {
		return got + err.Error()
	} else if err != io.EOF { //nolint:errorlint // no other may pass for the end
		t.Fatal(err)
	}
	return got
}

func TestWorkbookValues(t *testing.T) {
	for cell, want := range map[string]string{
		`<c><v>19.989999999999998</v></c>`: "19.99", `<c><v>1.5E-7</v></c>`: "0.00000015", `<c><v>9007199254740993</v></c>`: "9007199254740993",
		`<c s="1"><v>46023</v></c>`: "2026-01-01", `<c s="1"><v>46023.99999999999</v></c>`: "2026-01-02", `<c s="1"><v>59</v></c>`: "1900-02-28", `<c s="7"><v>61.5</v></c>`: "1900-03-01T12:00:00",
		`<c s="8"><v>5011234</v></c>`: "005011234", `<c s="2"><v>870</v></c>`: "00870", `<c s="3"><v>2</v></c>`: "2", `<c s="4"><v>1.5</v></c>`: "36:00:00", `<c s="5"><v>0.4375</v></c>`: "10:30:00", `<c s="6"><v>0.15</v></c>`: "0.15",
		`<c t="s"><v>0</v></c>`: "東京\r _x0041_", `<c t="e"><f>NA()</f><v>#N/A</v></c>`: "#N/A", `<c t="str"><f>""</f><v/></c>`: "", `<c t="d"><v>2026-01-01T00:00:00</v></c>`: "2026-01-01", ``: "",
	} {
		if got := readWorkbook(t, workbook(grid(`'id''value';'a'`+cell)), ""); got != "a|"+want+";" {
			t.Errorf("%s gives %q, want %q", cell, got, want)
		}
	}
}

func TestWorkbookLayouts(t *testing.T) {
	table := grid(`'ID''Value';'a''1'`)
	for _, c := range []struct {
		sheets     []string
		name, want string
	}{
		{[]string{grid(`'Read me'`), "hidden" + table, grid(`'Title';;'id''value';;'b''2'`)}, "", "b|2;"},
		{[]string{grid(`'id';'b'`), "hidden" + table}, "s2", "a|1;"},
		{[]string{table, table}, "", `the sheets "S1" and "S2" both have the expected columns`},
		{[]string{table}, "S3", `no sheet "S3"; did you mean "S1"?`},
		{[]string{grid(`'x''y'`)}, "", `sheet "S1", row 1: no header names any`},
		{[]string{grid(`'id''value';'a''1';<c/>'2';<c/>'3'`) + `<mergeCells><mergeCell ref="A2:A3"/></mergeCells>`}, "", "a|1;a|2;|3;"},
		{[]string{grid(`'id''day';<c><v>46023</v></c><c><v>46023</v></c>`)}, "", "46023|2026-01-01;"},
		{[]string{grid(`'id''value';'a'<c><f>1+1</f></c>`)}, "", "row 2: the formula in column 2 has never been computed"},
		{[]string{grid(`<c><f>TODAY()</f></c>`), grid(`<c><f>TODAY()</f></c>;'id''value';'a''1'`)}, "", "a|1;"},
		{[]string{grid(`'id''value';'a''1''x'`)}, "", "row 2: column 3 has a value but no name"},
		{[]string{strings.TrimSuffix(table, "</sheetData>")}, "", "cut off before </sheetData>"},
		{[]string{grid(`'id';<c r="ZZZZ2"><v>1</v></c>`)}, "", "more than 16384 columns"},
		{[]string{grid(`'id';'` + strings.Repeat("a", MaxRowBytes+1<<16) + `'`)}, "", "longer than 16 MiB"},
	} {
		if got := readWorkbook(t, workbook(c.sheets...), c.name); !strings.Contains(got, c.want) || strings.HasSuffix(c.want, ";") && got != c.want {
			t.Errorf("got %.200q, want %q", got, c.want)
		}
	}
	for formula, want := range map[string]bool{
		"=SUM(B2:B9)": true, "=SUBTOTAL(9,$B$2:$B$9)": true, "=SUBTOTAL(109,Sales[Net])": true,
		"=SUM(A$2:A9)": false, "=SUM(B9:D9)": false, "=SUM(Jan!B2:B9)": false, "=SUBTOTAL(3,B$1:B8)": false, "=SUBTOTAL(103,Sales[[#This Row],[Net]])": false,
	} {
		if sumsColumn(formula, 1) != want {
			t.Errorf("%s in column B is a total: %t", formula, !want)
		}
	}
	flipped := bytes.Replace(workbook(table), []byte("<t>1<"), []byte("<t>7<"), 1)
	if got := readWorkbook(t, flipped, ""); !strings.HasPrefix(got, "the workbook cannot be read: zip: checksum error") {
		t.Errorf("a changed byte gives %q", got)
	}
}

func FuzzWorkbook(f *testing.F) {
	f.Add(grid(`'id''value';<c r="A3" s="1"><v>46023</v></c><c t="s"><v>0</v></c>;'a'<c><f>1</f></c>`) + `<mergeCell ref="A2:A4"/>`)
	f.Fuzz(func(t *testing.T, sheet string) { readWorkbook(t, workbook(sheet), "") })
}
