package items

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"
	"github.com/shopspring/decimal"

	"github.com/crawlgate/crawlgate/internal/locale"
	"github.com/crawlgate/crawlgate/internal/timespan"
)

const relativeFormat = "relative"

// timeReader reads one way of writing a time.
type timeReader func(match Match) (time.Time, error)

// IsRelative reports whether the field reads text such as "3 days ago", and so differs from fetch to fetch.
func (f *Field) IsRelative() bool {
	return f.Kind.isTime() && slices.Contains(f.formats(), relativeFormat)
}

// CountsFromFetch reports whether the field's values depend on when they were fetched. See [Raw.FetchedAt].
func (f *Field) CountsFromFetch() bool {
	return f.Kind.isTime() && (f.IsRelative() || slices.ContainsFunc(f.formats(), lacksYear))
}

func (m Match) fetchedAt() time.Time {
	if m.At == 0 {
		return time.Now()
	}
	return time.Unix(int64(m.At), 0)
}

func newTimeConverter(field Field, format string, zone *time.Location, in *locale.Locale) (converter, error) {
	names, err := newDateNames(field.Months, in)
	if err != nil {
		return nil, err
	}
	readPlain, _ := newTimeReader(field.Kind, "", zone, names) // only a format can be wrong
	read, err := newTimeReader(field.Kind, format, zone, names)
	return func(match Match) (Value, error) {
		match.Text = strings.TrimSpace(match.Text)
		t, err := read(match)
		if err != nil && match.Origin == FromJSON {
			// The time of a Go struct, a database or a workbook is exact, whatever the format says.
			if exact, exactErr := readPlain(match); exactErr == nil && strings.Index(match.Text, "-") == len("2006") {
				t, err = exact, nil
			} else if format == "" {
				err = errors.New("is not a date; for a count since 1970 set format to unix or unix_ms")
			}
		}
		if err != nil {
			return Value{}, err
		}
		if field.Kind == DateTime {
			t = t.UTC()
		}
		switch year := t.Year(); {
		case year > 9999 && format == "unix":
			return Value{}, errors.New("is after the year 9999; if it counts milliseconds, set format to unix_ms")
		case year < 1 || year > 9999:
			return Value{}, errors.New("is outside the years 1 to 9999")
		case field.Kind == Date:
			return DateValue(t), nil
		}
		return DateTimeValue(t), nil
	}, err
}

var literalUTC = regexp.MustCompile(`%-?[HMSLfNTRXp] ?Z\b|(?:^|%-?\pL|[^%\pL])(?:UTC|GMT)\b`)

func newTimeReader(kind Kind, format string, zone *time.Location, names dateNames) (timeReader, error) {
	wallZone := zone
	if kind == Date || literalUTC.MatchString(format) {
		wallZone = time.UTC // a date stays as written, whatever the clocks did on it
	}
	plain := plainTimes{kind: kind, zone: wallZone, names: names}
	switch format {
	case "":
		return plain.read, nil
	case relativeFormat:
		return relativeReader(plain, zone), nil
	case "unix":
		return unixReader(6, zone), nil
	case "unix_ms":
		return unixReader(3, zone), nil
	}
	return patternReader(format, wallZone, names), checkPattern(format)
}

var sampleDay = time.Date(2026, 11, 23, 0, 0, 0, 0, time.UTC)

// readBack returns what a pattern keeps of sampleDay.
func readBack(format string) (time.Time, error) {
	return strftime.Parse(format, strftime.Format(format, sampleDay))
}

func lacksYear(format string) bool {
	back, _ := readBack(format)
	return back.Year() == 0 && back.Day() == sampleDay.Day() && back.Month() == sampleDay.Month()
}

func checkPattern(format string) error {
	switch back, err := readBack(format); {
	case err != nil:
		return fmt.Errorf("format %q cannot be read: %w", format, err)
	case strings.Contains(format, "%M") && !strings.ContainsAny(format, "HIkl") || strings.Count(format, "%m") > 1 || strings.Count(format, "%M") > 1:
		return fmt.Errorf("format %q mixes up %%m, the month, and %%M, the minute", format)
	case back.Year() != sampleDay.Year() && !lacksYear(format):
		return fmt.Errorf(`format %q has no year, nor a month and a day; write a strftime pattern such as "%%d/%%m/%%Y", relative, unix or unix_ms`, format)
	case strings.Contains(format, "%Z"):
		return errors.New("%Z is refused because zone names are ambiguous; write the name itself, and set timezone")
	}
	return nil
}

var (
	halfDirective    = regexp.MustCompile(` ?%[pP]`)
	monthDirective   = regexp.MustCompile(`%[bBh]\.?`)
	weekdayDirective = regexp.MustCompile(`^%[Aa][., ]*`)
)

// patternReader also takes the other spellings of what the pattern names, such as Sept. for %b and 9:30am for "%I:%M %p".
func patternReader(format string, zone *time.Location, names dateNames) timeReader {
	loose := monthDirective.ReplaceAllString(halfDirective.ReplaceAllString(weekdayDirective.ReplaceAllString(format, ""), " %p"), "%b")
	hasOffset, isYearless := strings.Contains(format, "%z") || strings.Contains(format, "%:z"), lacksYear(format)
	hasWeekday, unfit := weekdayDirective.MatchString(format), names.unfitError(format)
	return func(match Match) (time.Time, error) {
		t, err := strftime.Parse(format, match.Text)
		if (err != nil || names.isForeign) && len(match.Text) <= longestTime {
			text := strings.Join(strings.Fields(match.Text), " ")
			if hasWeekday {
				text = patterns().firstWord.ReplaceAllString(text, "")
			}
			text = tidyHalves(patterns().ordinal.ReplaceAllString(names.inEnglish(text), "$1"))
			if other, otherErr := strftime.Parse(loose, text); otherErr == nil {
				t, err = other, nil
			}
		}
		if err != nil {
			return t, unfit
		}
		if isYearless {
			t, err = inNearestYear(t, match, hasWeekday && !names.isForeign)
		}
		if hasOffset {
			return t, err
		}
		return timespan.InZone(t, zone), err
	}
}

// inNearestYear moves a time to the year in which it lies nearest to the fetch, and on the weekday that its text may start with.
func inNearestYear(t time.Time, match Match, hasWeekday bool) (time.Time, error) {
	now, reach := match.fetchedAt(), 1
	if t.Month() == time.February && t.Day() == 29 {
		reach = 4
	}
	var near []time.Time
	for year := now.Year() - reach; year <= now.Year()+reach; year++ {
		moved := t.AddDate(year, 0, 0)
		if moved.Day() == t.Day() && (!hasWeekday || strings.HasPrefix(strings.ToLower(match.Text), strings.ToLower(moved.Format("Mon")))) {
			near = append(near, moved)
		}
	}
	if near == nil {
		return t, errors.New("has no year, and is not on that weekday in this year or those beside it")
	}
	return slices.MinFunc(near, func(a, b time.Time) int { return cmp.Compare(a.Sub(now).Abs(), b.Sub(now).Abs()) }), nil
}

// unixReader reads a count since 1970, whose unit is 10^shift microseconds.
func unixReader(shift int32, zone *time.Location) timeReader {
	return func(match Match) (time.Time, error) {
		text := match.Text
		if len(text) > 32 || strings.ContainsAny(text, "eE") {
			return time.Time{}, errNotNumber
		}
		count, err := decimal.NewFromString(text)
		if err != nil || !count.Shift(shift).BigInt().IsInt64() {
			return time.Time{}, errNotNumber
		}
		// As milliseconds these are early in 1970. A true date of those weeks falls on a quarter of an hour.
		const leastSeconds, mostSeconds, quarterHour = 1e8, 1e10, 15 * 60 * 1000
		if shift == 3 {
			if n := count.IntPart(); n >= leastSeconds && n < mostSeconds && n%quarterHour != 0 {
				return time.Time{}, errors.New("looks like seconds, not milliseconds; set format to unix")
			}
		}
		return time.UnixMicro(count.Shift(shift).IntPart()).In(zone), nil
	}
}
