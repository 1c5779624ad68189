package formula

import (
	"errors"
	"strconv"
	"time"

	"github.com/expr-lang/expr/vm/runtime"
	"github.com/shopspring/decimal"

	"github.com/crawlgate/crawlgate/internal/timespan"
	"github.com/crawlgate/crawlgate/items"
)

// exact is a number with more digits than an int or a float holds. It is no decimal.Decimal, whose methods an expression could call.
type exact struct{ number decimal.Decimal }

var comparisons = map[string]func(a, b any) bool{
	"==": runtime.Equal, "!=": func(a, b any) bool { return !runtime.Equal(a, b) },
	"<": runtime.Less, "<=": runtime.LessOrEqual, ">": runtime.More, ">=": runtime.MoreOrEqual,
}

type operator struct {
	plain  func(a, b any) any
	digits func(a, b decimal.Decimal) decimal.Decimal
}

var arithmetic = map[string]*operator{
	"+": {runtime.Add, decimal.Decimal.Add},
	"-": {runtime.Subtract, decimal.Decimal.Sub},
	"*": {runtime.Multiply, decimal.Decimal.Mul},
	"/": {func(a, b any) any { return runtime.Divide(a, b) }, func(a, b decimal.Decimal) decimal.Decimal { return a.DivRound(b, 40) }},
}

// operate computes in decimal digits, so that 19.99 * 100 is 1999 and a large product does not wrap round.
func operate(symbol string, a, b any) (any, error) {
	_, isExactA := a.(exact)
	_, isExactB := b.(exact)
	compare, apply := comparisons[symbol], arithmetic[symbol]
	switch {
	case compare != nil && !isExactA && !isExactB:
		return compare(a, b), nil
	case symbol == "/" && runtime.Equal(b, 0):
		return nil, errors.New("it divides by zero")
	case isSmall(a) && isSmall(b):
		return apply.plain(a, b), nil
	}
	x, isNumberA := digitsOf(a)
	y, isNumberB := digitsOf(b)
	switch {
	case compare != nil && isNumberA && isNumberB:
		return compare(x.Cmp(y), 0), nil
	case compare != nil:
		return compare(a, b), nil
	case !isNumberA || !isNumberB:
		return byCalendar(apply.plain(a, b), a, b), nil
	}
	_, isIntA := a.(int)
	_, isIntB := b.(int)
	result := apply.digits(x, y)
	if isIntA && isIntB && symbol != "/" && result.BigInt().IsInt64() {
		return int(result.IntPart()), nil
	}
	return fromDigits(result.String()), nil
}

func isSmall(value any) bool {
	number, isInt := value.(int)
	return isInt && number == int(int32(number))
}

func digitsOf(value any) (decimal.Decimal, bool) {
	switch value := value.(type) {
	case int:
		return decimal.NewFromInt(int64(value)), true
	case float64:
		number, err := decimal.NewFromString(strconv.FormatFloat(value, 'g', -1, 64)) // quicker than NewFromFloat
		return number, err == nil
	case exact:
		return value.number, true
	}
	return decimal.Zero, false
}

// fromDigits returns a float, unless that would lose digits which a decimal field can hold.
func fromDigits(text string) any {
	const safeLength = 15
	float, _ := strconv.ParseFloat(text, 64) // one that is too large is infinite, which no field takes
	if len(text) <= safeLength || len(text) > 100 {
		return float
	}
	number, err := decimal.NewFromString(text)
	if err != nil || number.Exponent() > 0 || number.Exponent() < -100 {
		return float
	}
	const largestWithNinePlaces = 1e6 // below it a float has every digit that a decimal keeps
	if near, _ := digitsOf(float); near.Equal(number) || max(float, -float) < largestWithNinePlaces || number.Exponent() < -items.DecimalScale && max(float, -float) < 1e12 {
		return float
	}
	return exact{number.Round(items.DecimalScale)}
}

// byCalendar corrects a midnight that was moved by whole days, as a day may have 23 or 25 hours.
func byCalendar(result, a, b any) any {
	moved, isTime := result.(time.Time)
	if !isTime {
		return result
	}
	from, ok := a.(time.Time)
	if !ok {
		from = as[time.Time](b)
	}
	const day = 24 * time.Hour
	if length := moved.Sub(from); length%day == 0 && from.Equal(startOfDay(from, 0, from.Location())) {
		return startOfDay(from, int(length/day), from.Location())
	}
	return moved
}

// startOfDay returns the first moment in a zone of the day that lies some days after that of a time.
func startOfDay(moment time.Time, days int, zone *time.Location) time.Time {
	year, month, day := moment.Date()
	return timespan.InZone(time.Date(year, month, day+days, 0, 0, 0, 0, time.UTC), zone)
}
