package items_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/shopspring/decimal"

	"github.com/crawlgate/crawlgate/internal/testing/itemtest"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
	"github.com/crawlgate/crawlgate/items"
)

func fieldValidator(t testing.TB, field items.Field) *items.Validator {
	t.Helper()
	field.Name = "x"
	v, err := items.NewValidator(&items.Type{Name: "t", Fields: []items.Field{field}}, items.Options{Zone: time.FixedZone("", 8*3600)})
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// outcome returns a match's canonical text, NULL, or "! " and the reason for its drop.
func outcome(v *items.Validator, match items.Match) string {
	switch row, failures := v.Row([]items.Raw{{match}}); {
	case failures != nil:
		return "! " + failures[0].Message
	case row[0].IsNull():
		return "NULL"
	default:
		return row[0].String()
	}
}

func TestConversion(t *testing.T) {
	const misread, notNumber = "!could be misread", "!is not a number"
	for _, group := range []struct {
		kind   items.Kind
		format string
		origin items.Origin
		cases  map[string]string
	}{
		{kind: items.Int, cases: map[string]string{
			"1\u00a0234": "1234", "1 234 567": "1234567", "-5": "-5", "+7": "7", "−5": "-5", "1,234": "1234", "12,34,567": "1234567", "1'000": "1000",
			"007": "7", " 12 ": "12", "12.00": "12", "１２": "12", "$5": "5", "-$5": "-5", "$-5": "-5", "NT$ 1,200": "1200", "5 €": "5", "USD 5": "5", "": "NULL",
			"12.5": "!whole", "1,5": "!whole", "1.000": misread, "12 34": misread, "0,123": "!whole", "1,234 567": misread, "1234,567": misread,
			"12 apples": notNumber, "5K€": notNumber, "5K": notNumber, "--5": notNumber, "-": notNumber, "0x10": notNumber, "12%": notNumber, "(5)": notNumber,
			"1.23457E+11": "!scientific", "9223372036854775808": "!64-bit",
		}},
		{kind: items.Int, format: "1.234", cases: map[string]string{"1.000": "1000", "1.5": "!format"}},
		{kind: items.Int, format: "1.234,56", origin: items.FromJSON, cases: map[string]string{"1.000": "1", "1e3": "1000", "true": notNumber, "[1,2]": "!is a list"}},
		{kind: items.Float, cases: map[string]string{
			"1,234.5": "1234.5", ".5": "0.5", "1e-9": "1e-09", "1.234": "1.234", "NaN": notNumber, "Inf": notNumber, "1e309": "!too large", "1.234,56": "1234.56", "1.2.3": misread,
		}},
		{kind: items.Float, origin: items.FromSemicolonFile, cases: map[string]string{"1,234": misread, "1.234": misread, "1.5": "1.5", "0.125": "0.125"}},
		{kind: items.Decimal, format: "1.234,56", cases: map[string]string{"1.234,50 €": "1234.5", "1,5": "1.5", "12,– €": "12", "–5,00 zł": "-5", "1 234,5": "1234.5", "1.5": "!format"}},
		{kind: items.Decimal, cases: map[string]string{
			"0.10": "0.1", "-0.0": "0", "1.5e3": "1500", "0.0000000001": "!more digits", strings.Repeat("9", 26): "!more digits", "1e999999999": notNumber,
		}},
		{kind: items.Decimal, cases: map[string]string{
			"1.299 €": misread, "45.000 ₫": misread, "2.490 Ft": misread, "1,659 €": misread, "€ 1,659": misread, "-$1.299": misread, "R$ 5,899": misread, "1,659 EUR": misread,
			"１．２９９円": misread, "€1,299": "1299", "$1,299": "1299", "1,299 USD": "1299", "45,000 ₫": "45000", "0.125": "0.125", "0.125 €": "0.125",
			"3.141": "3.141", "-3.141": "-3.141", "1,299.00 €": "1299", "1,299,000 €": "1299000", "$1234.567": "1234.567",
		}},
		{kind: items.Decimal, format: "1,234.56", origin: items.FromCommaPage, cases: map[string]string{"$3.499": "3.499"}},
		{kind: items.Float, origin: items.FromCommaPage, cases: map[string]string{"1.299": misread, "1,299": misread, "4.5": "4.5", "0.125": "0.125", "1299": "1299"}},
		{kind: items.Int, origin: items.FromCommaPage, cases: map[string]string{"1.299": misread, "1.000": misread, "1,299": "1299"}},
		{kind: items.DateTime, cases: map[string]string{
			"18 October 2018 10:00-12:00": "!range", "18 October 2018 09:00-11:30": "!range", "18 October 2018 22:00-02:00": "!range", "18 October 2018 9:00-11": "!range",
			"October 18, 2018 9:00 am-05:00": "!range", "2018-10-18 09:00-10:00": "!range", "2018-10-18 22:00-02:00": "!range", "2018-10-18T10:00-17:00": "!range", "18 October 2018 10:00 - 12:00": "!",
			"2018-10-18 10:00-05:00": "2018-10-18T15:00:00Z", "2018-10-18T02:00-05:00": "2018-10-18T07:00:00Z", "2018-10-18 02:00:00-08:00": "2018-10-18T10:00:00Z",
			"18 Oct 2018 10:00 -0500": "2018-10-18T15:00:00Z", "18 Oct 2018 10:00 GMT-05:00": "2018-10-18T15:00:00Z", "18 Oct 2018 10:00+12:00": "2018-10-17T22:00:00Z",
		}},
		{kind: items.Date, cases: map[string]string{"18 October 2018 10:00-12:00": "2018-10-18"}},
		{kind: items.DateTime, format: "unix", cases: map[string]string{"1772618400000": "!unix_ms"}},
		{kind: items.DateTime, format: "%Y-%m-%dT%H:%M:%SZ", cases: map[string]string{"2026-07-04T10:00:00Z": "2026-07-04T10:00:00Z"}},
		{kind: items.DateTime, format: "%F %R (GMT)", cases: map[string]string{"2026-07-04 10:00 (GMT)": "2026-07-04T10:00:00Z"}},
		{kind: items.DateTime, format: "%F %H:%MUTC", cases: map[string]string{"2026-07-04 10:00UTC": "2026-07-04T10:00:00Z"}},
		{kind: items.DateTime, format: "Z dnia %F %R Zeit", cases: map[string]string{"Z dnia 2026-07-04 10:00 Zeit": "2026-07-04T02:00:00Z"}},
		{kind: items.DateTime, format: "%F %I:%M %p", cases: map[string]string{"2026-07-04 01:10 pm": "2026-07-04T05:10:00Z", "2026-07-04 01:10 PM": "2026-07-04T05:10:00Z"}},
		{kind: items.DateTime, cases: map[string]string{"Wed, 04 Mar 26 10:00:00 +0000": "2026-03-04T10:00:00Z", "04 Mar 26 10:00": "!%d %b %y", "4 Sept. 2026": "2026-09-03T16:00:00Z"}},
		{kind: items.Decimal, cases: map[string]string{"TOP 10": notNumber, "ALL 5": notNumber, "99¢": notNumber, "99 ￠": notNumber, "500 ALL": "500", "TRY 10": "10"}},
		{kind: items.Bool, cases: map[string]string{"TRUE": "true", "no": "false", "0": "false", "maybe": "!neither"}},
		{kind: items.Bool, format: "Ja/Nein", cases: map[string]string{"ja": "true", "NEIN": "false", "no": "!neither"}},
		{kind: items.Date, cases: map[string]string{
			"2026-03-04": "2026-03-04", "2026/3/4": "2026-03-04", "4 March 2026": "2026-03-04", "Mar. 4th, 2026": "2026-03-04", "04-MAR-2026": "2026-03-04",
			"2026年3月4日": "2026-03-04", "2026-03-04T23:30:00-05:00": "2026-03-04",
			"03/04/2026": misread, "4-Mar-26": misread, "2026-02-30": "!not a date", "46085": "!not a date", "0000-01-01": "!years",
		}},
		{kind: items.Date, format: "%d/%m/%Y", cases: map[string]string{"03/04/2026": "2026-04-03", "3/4/2026": "2026-04-03", "31/02/2026": "!format"}},
		{kind: items.DateTime, cases: map[string]string{
			"2026-03-04 08:00:00": "2026-03-04T00:00:00Z", "2026-03-04T08:00": "2026-03-04T00:00:00Z", "2026-03-04T08:00:00.1234567Z": "2026-03-04T08:00:00.123456Z",
			"2026-03-04 08:00:00+01": "2026-03-04T07:00:00Z", "Wed, 04 Mar 2026 08:00:00 GMT": "2026-03-04T08:00:00Z", "Wed, 4 Mar 2026 08:00:00 EST": "2026-03-04T13:00:00Z",
			"March 4, 2026 at 8:00 pm": "2026-03-04T12:00:00Z", "2026年3月4日 08:00": "2026-03-04T00:00:00Z", "2026-03-04 08:00 IST": misread, "3/4/2026 8:00": misread,
		}},
		{kind: items.DateTime, format: "%d.%m.%Y %H:%M", cases: map[string]string{"04.03.2026 08:00": "2026-03-04T00:00:00Z"}},
		{kind: items.DateTime, format: "unix_ms", cases: map[string]string{"1500": "1970-01-01T00:00:01.5Z", "1772618400": "!seconds", "1728000000": "1970-01-21T00:00:00Z", "1772618400000": "2026-03-04T10:00:00Z", "9e99": notNumber}},
		{kind: items.DateTime, origin: items.FromJSON, cases: map[string]string{"1772582400": "!unix"}},
		{kind: items.String, cases: map[string]string{"": "", " a\x00b\xff": " ab\ufffd"}},
		{kind: items.JSON, cases: map[string]string{`{ "b": 1.50, "a": "\u0000\\u0000\ud800" }`: `{"b":1.50,"a":"\\u0000` + "\ufffd\"}", "null": "NULL", "{": "!valid JSON"}},
		{kind: items.JSON, origin: items.FromJSONString, cases: map[string]string{"{": `"{"`, "": `""`}},
	} {
		v := fieldValidator(t, items.Field{Kind: group.kind, Format: group.format})
		for text, want := range group.cases {
			got := outcome(v, items.Match{Text: text, Origin: group.origin})
			reason, refused := strings.CutPrefix(want, "!")
			if refused && (!strings.HasPrefix(got, "! ") || !strings.Contains(got, reason)) || !refused && got != want {
				t.Errorf("%q as %s %s: got %q, want %q", text, group.kind, group.format, got, want)
			}
		}
	}
}

func TestMonthNames(t *testing.T) {
	months := strings.Fields("janvier février mars avril mai juin juillet août septembre octobre novembre décembre")
	for format, cases := range map[string]map[string]string{
		"":            {"3 Août 2026": "2026-08-03", "3 juil. 2026": "2026-07-03", "3 jui 2026": "! "},
		"%d %B %Y":    {"4 juil. 2026": "2026-07-04", "4 jui 2026": `! "4 jui 2026" does not fit the format "%d %B %Y", or its month`},
		"%d %b. %Y":   {"4 juil. 2026": "2026-07-04"},
		"%a %d %b %Y": {"mar. 3 mars 2026": "2026-03-03", "mardi 3 mars 2026": "2026-03-03"},
		"le %d %b %Y": {"le 3 février 2026": "2026-02-03"},
	} {
		for text, want := range cases {
			if got := outcome(fieldValidator(t, items.Field{Kind: items.Date, Format: format, Months: months}), items.Match{Text: text}); !strings.HasPrefix(got, want) {
				t.Errorf("%q gave %q, want %q", text, got, want)
			}
		}
	}
}

func TestMonthThatStartsAnother(t *testing.T) {
	v := fieldValidator(t, items.Field{Kind: items.Date, Format: "%d. %B %Y", Months: strings.Fields("leden únor březen duben květen červen červenec srpen září říjen listopad prosinec")})
	for text, want := range map[string]string{"4. červen 2026": "2026-06-04", "4. červenec 2026": "2026-07-04", "4. čer 2026": "! "} {
		if got := outcome(v, items.Match{Text: text}); !strings.HasPrefix(got, want) {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestCanonicalTextReadsBackUnchanged(t *testing.T) {
	for i, field := range itemtest.Type().Fields {
		if field.List {
			continue
		}
		v := fieldValidator(t, field)
		for _, row := range itemtest.Rows(1, 300) {
			if row[i].IsNull() {
				continue
			}
			if got, failures := v.Row([]items.Raw{{{Text: row[i].String()}}}); failures != nil || !got[0].Equal(row[i]) {
				t.Fatalf("%s %q came back as %q, %v", field.Kind, row[i], got[0], failures)
			}
		}
	}
}

func FuzzConversionIsStable(f *testing.F) {
	for _, seed := range []string{"1,234.5", "−$5", "1e3", "Wed, 4 Mar 2026 08:00 EST", "2026年3月4日08:00", `{"a":1}`, "1 2", ",", "1.e1"} {
		f.Add(seed)
	}
	var validators []*items.Validator
	for _, kind := range items.Kinds {
		validators = append(validators, fieldValidator(f, items.Field{Kind: kind}))
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, v := range validators {
			row, failures := v.Row([]items.Raw{{{Text: text}}})
			row[0].Garbled() // it must not panic
			if failures != nil || row[0].IsBlank() {
				continue
			}
			if again := outcome(v, items.Match{Text: row[0].String()}); again != row[0].String() && again != "NULL" {
				t.Errorf("%q as %s gave %q, and that gave %q", text, v.Type.Fields[0].Kind, row[0], again)
			}
		}
	})
}

func TestGarbled(t *testing.T) {
	for text, want := range map[string]bool{
		"caf\ufffd": true, "cafÃ©": true, "itâ€™s": true, "è³‡æ–™": true, "Ð´Ð°Ð½Ñ–": true, "naÃ¯ve": true, "Ã¼ber": true,
		"20Â°C": true, "NIKEÂ®": true, "Â© 2026": true, "5Â km": true, "voilÃ": true, "Ã  la carte": true, "ACCIÃ“N": true, "MALMÃ–": true, "PERÃš": true, "SÃ\u00ad": true, "2 Ã— 3": true,
		"Ã–l": true, "Å›wiat": true, "Ä°zmir": true, "ÄŒR": true, "Å’uvre": true, "È™i": true, "5 Î©": true, "Î²": true, "Ð°": true, "20Ç°C": true,
		"“IRMÃ”": false, "AMANHÃ…": false, "MAÇÃ\u00a0VERDE": false, "A IRMÃ DELE": false, "CHÂTEAU": false, "Âge": false, "«\u00a0ÉTÉ\u00a0»": false, "É…": false, "”PÅ”": false, "Å\u00a0være": false,
		"Ä\u00adgypten": false, "UMEÅ’s": false, "A–Ö»": false, "Ä–Ö": false, "Úžasný": false, "20 Å²": false, "20°C": false, "«Ñ»": false,
		"Ïðèâåò ìèð": true, "Ñìàðòôîí Samsung": true, "ÊáëçìÝñá": true, "РџСЂРёРІРµС‚": true, "ΞΊΞ±Ξ»Ξ·": true,
		"Привет": false, "Сірі Ріки": false, "«С» і «Р»": false, "ΟΞΟΣ": false, "óþýð": false, "jäääär": false, "ÄÖÜäöüß": false, "áéíóúñ": false, "àáâãäå": false,
		"café": false, "naïve 資料": false, "„Fuß“": false, "«\u00a0café\u00a0»": false, "VÝŠKA": false, "SÃO PAULO": false, "Ã": false, "NESTLÉ®": false,
	} {
		if got := items.ListValue([]items.Value{items.TextValue(text)}).Garbled(); got != want {
			t.Errorf("Garbled(%q) = %v", text, got)
		}
	}
}

func TestTimesAroundAChangeOfClocks(t *testing.T) {
	for _, c := range []struct {
		zone               string
		kind               items.Kind
		format, text, want string
	}{
		{"America/Santiago", items.Date, "", "2026-09-06", "2026-09-06"},
		{"America/Santiago", items.Date, "", "6 September 2026 00:30", "2026-09-06"},
		{"America/Santiago", items.Date, "%d/%m/%Y", "06/09/2026", "2026-09-06"},
		{"Pacific/Apia", items.Date, "", "2011-12-30", "2011-12-30"},
		{"America/Santiago", items.DateTime, "", "2026-09-06", "2026-09-06T04:00:00Z"},
		{"America/Santiago", items.DateTime, "%d/%m/%Y", "06/09/2026", "2026-09-06T04:00:00Z"},
		{"America/New_York", items.DateTime, "", "2026-03-08 02:30:00", "2026-03-08T07:30:00Z"},
		{"America/New_York", items.DateTime, "", "2026-03-08 03:30:00", "2026-03-08T07:30:00Z"},
		{"America/New_York", items.DateTime, "", "2026-11-01 01:30", "2026-11-01T05:30:00Z"},
		{"Europe/Berlin", items.DateTime, "", "2026-03-29 02:30", "2026-03-29T01:30:00Z"},
		{"Europe/Berlin", items.DateTime, "", "2026-10-25 02:30", "2026-10-25T00:30:00Z"},
		{"Europe/Berlin", items.DateTime, "", "2026-10-25 03:00", "2026-10-25T02:00:00Z"},
	} {
		zone, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		v, _ := items.NewValidator(&items.Type{Name: "t", Fields: []items.Field{{Name: "x", Kind: c.kind, Format: c.format}}}, items.Options{Zone: zone})
		if got := outcome(v, items.Match{Text: c.text}); got != c.want {
			t.Errorf("%+v gave %s", c, got)
		}
	}
}

func TestMarks(t *testing.T) {
	v := fieldValidator(t, items.Field{Kind: items.Decimal})
	for want, texts := range map[items.Mark][]string{
		items.NoMark:       {"", "1299", "1 299", "n/a", "1.2.3", "3 for 2,50", "1e3"},
		items.AssumedPoint: {"1.299", "$1,299", "-45.000"},
		items.ShowsPoint:   {"12.99", "0.125", "1,299.00", "1,299,000", "1234.567"},
		items.ShowsComma:   {"349,00", "4,5 €", "1.299,00", "1.299.000", "0,125", "1 299,50", "12,– €"},
	} {
		for _, text := range texts {
			if got := v.Mark(0, items.Match{Text: text}); got != want {
				t.Errorf("%q has mark %d, want %d", text, got, want)
			}
		}
	}
	if fieldValidator(t, items.Field{Kind: items.Decimal, Format: "1.234,56"}).Mark(0, items.Match{Text: "1.299"}) != items.NoMark {
		t.Error("a field with a format assumes nothing")
	}
}

// A bare 129.900 cannot be told from 3.141, so for those the fact that the point was assumed must be known.
func TestRealPricesAreRightOrRefused(t *testing.T) {
	data, err := os.ReadFile(testenv.Shared(t, "public/prices.csv"))
	if err != nil {
		t.Fatal(err)
	}
	prices, err := csv.NewReader(strings.NewReader(string(data))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	v, right := fieldValidator(t, items.Field{Kind: items.Decimal}), 0
	for _, price := range prices[1:] {
		match := items.Match{Text: price[0]}
		got, err := decimal.NewFromString(outcome(v, match))
		switch {
		case err != nil:
		case got.Equal(decimal.RequireFromString(price[1])):
			right++
		case strings.Trim(price[0], "0123456789") != "." || v.Mark(0, match) != items.AssumedPoint:
			t.Errorf("%q was read as %s, not %s", price[0], got, price[1])
		}
	}
	t.Logf("%d of %d are read", right, len(prices)-1)
	if right*100 < 80*(len(prices)-1) {
		t.Error("too many are refused")
	}
}

// A price may be refused, but is never read as another number.
func FuzzPrices(f *testing.F) {
	f.Add(uint64(129900), uint8(0), "Price: $", "")
	f.Add(uint64(123456789), uint8(1), "", " € inkl. MwSt.")
	f.Add(uint64(99), uint8(2), "Rs.", " each")
	styles := []struct{ locale, group, point string }{{"en", ",", "."}, {"de", ".", ","}, {"fr", "\u202f", ","}, {"de-CH", "’", "."}}
	validators := map[string]*items.Validator{"": fieldValidator(f, items.Field{Kind: items.Decimal})}
	for _, style := range styles {
		validators[style.locale] = fieldValidator(f, items.Field{Kind: items.Decimal, Locale: style.locale})
	}
	f.Fuzz(func(t *testing.T, cents uint64, choice uint8, before, after string) {
		if strings.ContainsFunc(before+after, unicode.IsNumber) {
			return
		}
		style, want := styles[int(choice)%len(styles)], decimal.NewFromUint64(cents).Shift(-2)
		price := strings.ReplaceAll(humanize.Comma(int64(cents/100)), ",", style.group) + fmt.Sprintf("%s%02d", style.point, cents%100)
		for _, v := range []*items.Validator{validators[""], validators[style.locale]} {
			if got := outcome(v, items.Match{Text: price}); got != want.String() {
				t.Errorf("%q gave %s", price, got)
			}
			if got := outcome(v, items.Match{Text: before + price + after}); got[0] != '!' && strings.TrimPrefix(got, "-") != want.String() {
				t.Errorf("%q gave %s", before+price+after, got)
			}
		}
	})
}
