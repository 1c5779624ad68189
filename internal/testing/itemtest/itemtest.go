// Package itemtest makes awkward items for round-trip tests.
package itemtest

import (
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/crawlgate/crawlgate/items"
)

// Type returns an item type with a field of every kind, alone and as a list.
func Type() *items.Type {
	t := &items.Type{Name: "things", Key: []string{"id"}, Fields: []items.Field{{Name: "id", Kind: items.Int}}}
	names := []string{"標題", "order", "ratio", "Price", "user", "day", "seen_at", "link", "extra"}
	for i, kind := range items.Kinds {
		t.Fields = append(t.Fields, items.Field{Name: names[i], Kind: kind}, items.Field{Name: string(kind) + "_list", Kind: kind, List: true})
	}
	return t
}

// Rows returns n rows of Type with the ids 1 to n. The same seed gives the same rows.
func Rows(seed uint64, n int) []items.Row {
	random, fields := rand.New(rand.NewPCG(seed, 0)), Type().Fields
	rows := make([]items.Row, n)
	for i := range rows {
		rows[i] = items.Row{items.IntValue(int64(i + 1))}
		for _, field := range fields[1:] {
			var cell items.Value
			switch {
			case random.IntN(6) == 0:
			case field.List:
				elements := make([]items.Value, random.IntN(4))
				for j := range elements {
					elements[j] = value(random, field.Kind)
				}
				cell = items.ListValue(elements)
			default:
				cell = value(random, field.Kind)
			}
			rows[i] = append(rows[i], cell)
		}
	}
	return rows
}

var fragments = []string{
	"", " ", `"`, `""`, ",", "\n", "\r\n", "\r", "\t", `\`, `\.`, "\n\\.\n", `\N`, "NULL", "null", "'", "''", "=", "=1+1", "'=", "+", "-", "@",
	"0870", "{", "}", "[", "]", "{a,b}", "%s", "$1", "資料", "café", "😀", "\u2028", "\ufeff", "\x01", "\x02", "\x7f", "<b>", "plain text",
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func text(random *rand.Rand) string {
	var built strings.Builder
	for range 1 + random.IntN(4) {
		built.WriteString(pick(random, fragments...))
	}
	return built.String()
}

func digits(random *rand.Rand, most int) string {
	built := make([]byte, 1+random.IntN(most))
	for i := range built {
		built[i] = byte('0' + random.IntN(10))
	}
	return string(built)
}

func moment(random *rand.Rand) time.Time {
	first, last := time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(9999, 12, 31, 23, 59, 59, 999999000, time.UTC)
	anyTime := time.UnixMicro(first.UnixMicro() + random.Int64N(last.UnixMicro()-first.UnixMicro()))
	return pick(random, first, last, time.Unix(0, 0), time.UnixMicro(-1), anyTime, time.Unix(random.Int64N(2e9), 0)).UTC()
}

func value(random *rand.Rand, kind items.Kind) items.Value {
	switch kind {
	case items.Int:
		return items.IntValue(pick(random, 0, -1, math.MaxInt64, math.MinInt64, random.Int64(), random.Int64N(1000)))
	case items.Float:
		return items.FloatValue(pick(random, 0, -1.5, 0.1, math.MaxFloat64, math.SmallestNonzeroFloat64, 1e21, random.NormFloat64()*1e6))
	case items.Decimal:
		number := pick(random, "0", "-0.000000001", "9999999999999999999999999.999999999", pick(random, "", "-")+digits(random, 25)+"."+digits(random, 9))
		return items.DecimalValue(decimal.RequireFromString(number).String())
	case items.Bool:
		return items.BoolValue(random.IntN(2) == 0)
	case items.Date:
		return items.DateValue(moment(random))
	case items.DateTime:
		return items.DateTimeValue(moment(random))
	case items.URL:
		return items.TextValue("https://example.org/" + digits(random, 6) + pick(random, "", "?a=1,2&b=%22", "#top"))
	case items.JSON:
		quoted := string(items.TextValue(text(random)).AppendJSON(nil))
		return items.JSONValue(pick(random, "{}", "[]", "true", "-1.50", "12345678901234567890123", quoted, `{"b":`+quoted+`,"a":[1,null]}`))
	default:
		return items.TextValue(text(random))
	}
}
