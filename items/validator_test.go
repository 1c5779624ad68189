package items_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-playground/validator/v10"
	"github.com/shopspring/decimal"

	"github.com/crawlgate/crawlgate/items"
)

func TestRules(t *testing.T) {
	order := &items.Type{Name: "order", Key: []string{"id"}, Fields: []items.Field{
		{Name: "id", Kind: items.Int},
		{Name: "status", Kind: items.String, Validate: "oneof=open paid 'on hold'"},
		{Name: "total", Kind: items.Decimal, Validate: "gte=0,required_if=status 'on hold'"},
		{Name: "views", Kind: items.Int, Validate: "required, gte=0"},
		{Name: "likes", Kind: items.Int, Validate: "ltefield=cap"},
		{Name: "cap", Kind: items.Int},
		{Name: "sold", Kind: items.Bool, Validate: "required"},
		{Name: "day", Kind: items.Date, Validate: "gte=2020-01-01"},
		{Name: "mail", Kind: items.String, Validate: "omitempty,email|shouting"},
		{Name: "tags", Kind: items.String, List: true, Validate: "max=2,dive,required,max=3"},
		{Name: "sizes", Kind: items.String, List: true, Validate: "max=2, dive, required"},
	}}
	shouting := func(field validator.FieldLevel) bool { return strings.HasSuffix(field.Field().String(), "!") }
	v, err := items.NewValidator(order, items.Options{Rules: map[string]validator.Func{"shouting": shouting}})
	if err != nil {
		t.Fatal(err)
	}
	for change, want := range map[string]string{
		"id=0": "", "id=": "id required", "views=": "views required", "views=-1": "views gte", "views=x": "views type",
		"status=lost": "status oneof", "status=on hold": "total required_if", "status=on hold&total=0": "", "total=-0.5": "total gte",
		"likes=5": "", "likes=5&cap=4": "likes ltefield", "likes=4&cap=4": "", "day=2019-12-31": "day gte", "day=2020-01-01": "",
		"mail=": "", "mail=hey!": "", "mail=hey": "mail email|shouting", "tags=a+b+c": "tags max", "tags=a+long": "tags max", "tags=a+": "tags required",
		"sizes=a": "", "sizes=a+": "sizes required",
	} {
		found := make([]items.Raw, len(order.Fields))
		for pair := range strings.SplitSeq("id=1&views=0&sold=false&"+change, "&") {
			name, texts, _ := strings.Cut(pair, "=")
			found[order.Index(name)] = nil
			for text := range strings.SplitSeq(texts, "+") {
				found[order.Index(name)] = append(found[order.Index(name)], items.Match{Text: text})
			}
		}
		_, failures := v.Row(found)
		var got []string
		for _, failure := range failures {
			got = append(got, failure.Field+" "+failure.Rule)
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: broke %q, want %q", change, got, want)
		}
	}
}

func TestMistakesAreFoundAtLoad(t *testing.T) {
	for want, field := range map[string]items.Field{
		`did you mean "required"?`: {Name: "a", Kind: items.Int, Validate: "requird"},
		`unknown rule "emial"`:     {Name: "a", Kind: items.String, Validate: "min=5,url|emial"},
		"min=1 does not work":      {Name: "a", Kind: items.Bool, Validate: "min=1"},
		"gte=x does not work":      {Name: "a", Kind: items.Int, Validate: "lt=0,gte=x"},
		"id x does not work":       {Name: "a", Kind: items.Int, Validate: "required_if=id x"},
		`unknown field "idd"`:      {Name: "a", Kind: items.Int, Validate: "ltfield=idd"},
		"compares a float with":    {Name: "a", Kind: items.Float, Validate: "ltfield=id"},
		"needs a date":             {Name: "a", Kind: items.Date, Validate: "gt=soon"},
		"dive needs a list":        {Name: "a", Kind: items.Int, Validate: "dive"},
		"has no year":              {Name: "a", Kind: items.Date, Format: "dd/mm/yyyy"},
		"unknown locale":           {Name: "a", Kind: items.Date, Locale: "german"},
		"locale is for numbers":    {Name: "a", Kind: items.String, Locale: "de"},
		"nor a month and a day":    {Name: "a", Kind: items.Date, Formats: []string{"relative", "%H:%M"}},
		"the minute":               {Name: "a", Kind: items.Date, Format: "%d.%M.%Y"},
		"not a sample number":      {Name: "a", Kind: items.Int, Format: "#,##"},
		`did you mean "string"?`:   {Name: "a", Kind: "strng"},
		"apart":                    {Name: "ID", Kind: items.Int},
		"only letters":             {Name: "a.b", Kind: items.Int},
		"reserved":                 {Name: "_run", Kind: items.Int},
		"63 bytes":                 {Name: strings.Repeat("標", 22), Kind: items.Int},
	} {
		_, err := items.NewValidator(&items.Type{Name: "t", Fields: []items.Field{{Name: "id", Kind: items.Int}, field}}, items.Options{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", field, err, want)
		}
	}
}

func TestOversizedItemIsDropped(t *testing.T) {
	if got := outcome(fieldValidator(t, items.Field{Kind: items.String}), items.Match{Text: strings.Repeat("a", items.MaxRowBytes+1)}); !strings.Contains(got, "over 15 MiB") {
		t.Errorf("got %.40q", got)
	}
}

func TestStructRoundTrip(t *testing.T) {
	type product struct {
		ShopID   uint16 `item:",key"`
		SKU      string `item:"code,key"`
		Price    decimal.Decimal
		Stock    *int      `validate:"ltefield=ShopID"`
		Weight   float32   `format:"1,5"`
		Listed   time.Time `item:",date" format:"%d/%m/%Y"`
		ImageIDs []int
		HTMLData json.RawMessage
		Skipped  string `item:"-"`
	}
	kind := items.Of[product]("product")
	if want := strings.Fields("shop_id code price stock weight listed image_ids html_data"); !slices.Equal(kind.FieldNames(), want) {
		t.Fatalf("fields %v, want %v", kind.FieldNames(), want)
	}
	v, err := items.NewValidator(kind, items.Options{})
	if err != nil {
		t.Fatal(err)
	}
	in := product{7, "a", decimal.RequireFromString("1.5"), new(0), 0.1, time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC), []int{1, 2}, json.RawMessage(`{"a":1}`), ""}
	found, _ := kind.Raw(in)
	row, failures := v.Row(found)
	var out product
	if err := kind.Scan(row, &out); err != nil || failures != nil || !reflect.DeepEqual(in, out) {
		t.Errorf("got %+v, %v, %v", out, failures, err)
	}
	row[0] = items.IntValue(70000)
	if err := kind.Scan(row, &out); err == nil {
		t.Error("70000 was put into a uint16")
	}
	type audit struct{ Token string }
	if names := items.Of[struct {
		audit `item:"-"`
		ID    int
	}]("t").FieldNames(); !slices.Equal(names, []string{"id"}) {
		t.Errorf("a struct that is left out gives the fields %v", names)
	}
	if _, err := items.NewValidator(items.Of[struct{ Tags map[string]int }]("t"), items.Options{}); err == nil {
		t.Error("a map was taken as a field")
	}
}

func TestKeysAreDistinctAndOrdered(t *testing.T) {
	kind := &items.Type{Key: []string{"n", "a", "b"}, Fields: []items.Field{{Name: "n"}, {Name: "a"}, {Name: "b"}}}
	previous := ""
	for _, key := range []struct {
		n    int64
		a, b string
	}{{-5, "a", "b"}, {2, "a", "\x01b"}, {2, "a", "b"}, {2, "a\x01", "b"}, {2, "ab", ""}, {10, "", ""}} {
		text := string(kind.AppendKey(nil, items.Row{items.IntValue(key.n), items.TextValue(key.a), items.TextValue(key.b)}))
		if text <= previous {
			t.Errorf("%+v does not sort after the key before it", key)
		}
		previous = text
	}
}

func Example() {
	type book struct {
		Title string  `validate:"required"`
		Price float64 `validate:"gt=0"`
	}
	books, _ := items.NewValidator(items.Of[book]("books"), items.Options{})
	for _, price := range []string{"£1,051.77", "1.500 €"} {
		row, failures := books.Row([]items.Raw{{{Text: "Emma"}}, {{Text: price}}})
		if failures != nil {
			fmt.Println("dropped:", failures[0].Field, failures[0].Message)
			continue
		}
		fmt.Println(row)
	}
	// Output:
	// [Emma 1051.77]
	// dropped: price "1.500 €" could be misread; say how with format, such as "1.234,56" or "1,234.56", or with locale
}
