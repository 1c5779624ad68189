package items

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/ncruces/go-strftime"
	"github.com/shopspring/decimal"
)

var errNotTime = errors.New(`is not a date or time that is known; say how to read it with format, such as "%d %B %Y"`)

// errUnfit stands for the error that unfitError words.
var errUnfit = errors.New("does not fit the format")

func unfitError(field Field) error {
	switch {
	case !strings.Contains(strings.ToLower(field.Format), "%b"):
		return fmt.Errorf("%w %q", errUnfit, field.Format)
	case field.Months != nil:
		return fmt.Errorf("%w %q, or its month is not spelt as in months", errUnfit, field.Format)
	}
	return fmt.Errorf("%w %q; month names that are not English need months", errUnfit, field.Format)
}

var (
	literalUTC       = regexp.MustCompile(`%-?[HMSLfNTRXp] ?Z\b|(?:^|%-?\pL|[^%\pL])(?:UTC|GMT)\b`)
	halfOfDay        = regexp.MustCompile(`(?i)[ap]m\b`)
	weekdayDirective = regexp.MustCompile(`^%[Aa][., ]*`)
	firstWord        = regexp.MustCompile(`^[\pL\pM-]+[., ]*`)
)

// timeReader reads one way of writing a time.
type timeReader func(text string) (time.Time, error)

// inZone returns the moment at which the clocks of a zone show the date and time that wall shows in its own.
// Of a time that the zone repeats it is the first, and a time that it skips is moved forward by the gap.
// time.Date promises neither, and puts a skipped midnight on the day before.
func inZone(wall time.Time, zone *time.Location) time.Time {
	_, own := wall.Zone()
	asUTC := wall.Add(time.Duration(own) * time.Second)
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offsetAt(asUTC.Add(-24*time.Hour)), offsetAt(asUTC.Add(24*time.Hour))
	if offsetAt(asUTC.Add(-before)) != before && offsetAt(asUTC.Add(-after)) == after {
		return asUTC.Add(-after).In(zone)
	}
	return asUTC.Add(-before).In(zone)
}

func parseTimeFormat(kind Kind, format string, zone *time.Location) (timeReader, error) {
	wallZone := zone
	if kind == Date || literalUTC.MatchString(format) {
		wallZone = time.UTC // a date stays as written, whatever the clocks did on it
	}
	switch format {
	case "":
		return func(text string) (time.Time, error) { return readAnyTime(kind, text, wallZone) }, nil
	case "unix":
		return unixReader(6, zone), nil
	case "unix_ms":
		return unixReader(3, zone), nil
	}
	sample := time.Date(2026, 11, 23, 0, 0, 0, 0, time.UTC)
	if back, err := strftime.Parse(format, strftime.Format(format, sample)); err != nil {
		return nil, fmt.Errorf("format %q cannot be read: %w", format, err)
	} else if back.Year() != sample.Year() {
		return nil, fmt.Errorf(`format %q has no year; write a strftime pattern such as "%%d/%%m/%%Y", unix or unix_ms`, format)
	}
	if strings.Contains(format, "%M") && !strings.ContainsAny(format, "HIkl") || strings.Count(format, "%m") > 1 || strings.Count(format, "%M") > 1 {
		return nil, fmt.Errorf("format %q mixes up %%m, the month, and %%M, the minute", format)
	}
	if strings.Contains(format, "%Z") {
		return nil, errors.New("%Z is refused because zone names are ambiguous; write the name itself, and set timezone")
	}
	hasOffset := strings.Contains(format, "%z") || strings.Contains(format, "%:z")
	return func(text string) (time.Time, error) {
		t, err := strftime.Parse(format, text)
		if err != nil { // %p and %P each take one letter case only
			t, err = strftime.Parse(strings.ReplaceAll(format, "%P", "%p"), halfOfDay.ReplaceAllStringFunc(text, strings.ToUpper))
		}
		switch {
		case err != nil:
			return t, errUnfit
		case hasOffset:
			return t, nil
		}
		return inZone(t, wallZone), nil
	}, nil
}

// unixReader reads a count since 1970, whose unit is 10^shift microseconds.
func unixReader(shift int32, zone *time.Location) timeReader {
	return func(text string) (time.Time, error) {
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

// The ways to write a day that can be read in one way only, after readAnyTime has tidied them.
var dayLayouts = []string{
	"2006-1-2", "2006/1/2", "2006.1.2", "2006年1月2日", "2006년 1월 2일", "20060102",
	"2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2-Jan-2006", "2/Jan/2006",
}

// The zone names of RFC 822, which feeds use, but for CST, which is also China's.
var zoneOffsets = map[string]string{
	"Z": "+0000", "UT": "+0000", "UTC": "+0000", "GMT": "+0000",
	"EST": "-0500", "EDT": "-0400", "CDT": "-0500", "MST": "-0700", "MDT": "-0600", "PST": "-0800", "PDT": "-0700",
}

type timePatterns struct{ clock, span, weekday, ordinal, dayFirst, yearFirst *regexp.Regexp }

var patterns = sync.OnceValue(func() timePatterns {
	return timePatterns{
		clock:     regexp.MustCompile(`(?i)(?:T| at | |日)(\d\d?:\d\d)(:\d\d(?:[.,]\d+)?)? ?([AP]M)? ?(?:(?:GMT|UTC)?([-+]\d\d):?(\d\d)?|([A-Z]{1,4}))?$`),
		span:      regexp.MustCompile(`(?i)(T?)(\d\d?):\d\d(:\d\d(?:[.,]\d+)?)?( ?[AP]M)?( ?)-(\d\d)(:?\d\d)?$`),
		yearFirst: regexp.MustCompile(`^\d{4}-`),
		weekday:   regexp.MustCompile(`(?i)^(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*\.? `),
		ordinal:   regexp.MustCompile(`(?i)(\d)(?:st|nd|rd|th)\b|([a-z]{3})\.`),
		dayFirst:  regexp.MustCompile(`^\d\d?([-/. ])(?:\d\d?[-/. ]\d\d(?:\d\d)?|([A-Za-z]+)[-/. ]\d\d)$`),
	}
})

func readAnyTime(kind Kind, text string, zone *time.Location) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
		if len(text) == len(layout) || layout == time.RFC3339 && len(text) > 19 && text[10] == 'T' {
			if t, err := time.Parse(layout, text); err == nil && layout == time.RFC3339 {
				return t, nil
			} else if err == nil {
				return inZone(t, zone), nil
			}
		}
	}
	if len(text) > 80 {
		return time.Time{}, errNotTime
	}
	p := patterns()
	day := strings.Join(strings.Fields(strings.ReplaceAll(text, ", ", " ")), " ")
	day = p.ordinal.ReplaceAllString(p.weekday.ReplaceAllString(day, ""), "$1$2")
	day = strings.Replace(day, "Sept ", "Sep ", 1)
	if kind == DateTime && mayBeRange(day) {
		return time.Time{}, errors.New("could be a range of times; keep one of them with regex, or if the end is an offset say so with a format that has %:z")
	}
	day, clock, clockLayout, err := cutClock(day, zone)
	if err != nil {
		return time.Time{}, err
	}
	for _, layout := range dayLayouts {
		if t, err := time.Parse(layout+clockLayout, day+clock); err == nil && strings.HasSuffix(clockLayout, offsetLayout) {
			return t, nil
		} else if err == nil {
			return inZone(t, zone), nil
		}
	}
	if t, err := time.Parse("2 Jan 06"+clockLayout, day+clock); err == nil && strings.HasSuffix(clockLayout, offsetLayout) { // RFC 822
		return t, nil
	}
	if match := p.dayFirst.FindStringSubmatch(day); match != nil && match[2] != "" {
		return time.Time{}, fmt.Errorf(`could be misread; say how with format, such as "%%d%s%%b%[1]s%%y"`, match[1])
	} else if match != nil {
		return time.Time{}, fmt.Errorf(`could be misread; say how with format, such as "%%d%s%%m%[1]s%%Y" or "%%m%[1]s%%d%[1]s%%Y"`, match[1])
	}
	return time.Time{}, errNotTime
}

const offsetLayout = "-0700"

// mayBeRange reports whether what looks like an offset west of Greenwich may be the end of a range, as in 10:00-12:00.
func mayBeRange(text string) bool {
	match := patterns().span.FindStringSubmatch(text)
	if match == nil {
		return false
	}
	start, _ := strconv.Atoi(match[2]) // both are digits
	end, _ := strconv.Atoi(match[6])
	isISO, hasSeconds, isSetApart, isCompact := match[1] == "T", match[3] != "", match[5] != "", len(match[7]) == 2
	const westmost, longestNight = 11, 10
	switch {
	case end > westmost:
		return true
	case isISO || hasSeconds || isSetApart || isCompact:
		return false
	case match[4] == "" && patterns().yearFirst.MatchString(text): // a program's 24-hour clock
		return end >= start || end+24-start <= longestNight
	}
	return true
}

// Where people use one of the names in zoneOffsets for their own time.
var ownZoneNames = map[string][]string{
	"PST": {"Asia/Manila", "Asia/Karachi"}, "MST": {"Asia/Kuala_Lumpur", "Asia/Kuching"}, "CDT": {"America/Havana", "Cuba"},
	"EST": {"Australia/"}, "EDT": {"Australia/"},
}

func hasOwnMeaning(name string, zone *time.Location) bool {
	return slices.ContainsFunc(ownZoneNames[name], func(place string) bool { return strings.HasPrefix(zone.String(), place) })
}

// cutClock splits off the time of day, rewritten to fit the layout that it returns.
func cutClock(text string, zone *time.Location) (day, clock, layout string, err error) {
	match := patterns().clock.FindStringSubmatch(text)
	if match == nil {
		return text, "", "", nil
	}
	minutes, seconds, half, offsetHours, offsetMinutes, zoneName := match[1], match[2], match[3], match[4], match[5], match[6]
	day = strings.TrimSuffix(text, strings.TrimPrefix(match[0], "日"))
	clock, layout = " "+minutes+seconds, " 15:04"
	if half != "" {
		layout = " 3:04"
	}
	if seconds != "" {
		layout += ":05"
	}
	if half != "" {
		clock, layout = clock+strings.ToUpper(half), layout+"PM"
	}
	offset, known := zoneOffsets[strings.ToUpper(zoneName)]
	if zoneName != "" && (!known || hasOwnMeaning(strings.ToUpper(zoneName), zone)) {
		return "", "", "", fmt.Errorf("has the zone name %s, which could be misread; write it into format, and set timezone", zoneName)
	}
	if offsetHours != "" {
		offset = (offsetHours + offsetMinutes + "00")[:5]
	}
	if offset != "" {
		clock, layout = clock+offset, layout+offsetLayout
	}
	return day, clock, layout, nil
}

var word = regexp.MustCompile(`[\pL\pM]+\.?`)

// inEnglish translates each month name, or its start if no other month starts so, into what a format expects.
func inEnglish(text string, months []string, format string) string {
	point := ""
	if strings.Contains(format, "%b.") || strings.Contains(format, "%B.") {
		point = "."
	}
	return word.ReplaceAllStringFunc(text, func(written string) string {
		found := strings.TrimSuffix(written, ".")
		var fitting []string
		for n, month := range months {
			if strings.EqualFold(strings.TrimSuffix(month, "."), found) { // červen is whole, though červenec starts so
				fitting = []string{time.Month(n + 1).String()}
				break
			}
			if utf8.RuneCountInString(found) >= 3 && strings.HasPrefix(strings.ToLower(month), strings.ToLower(found)) {
				fitting = append(fitting, time.Month(n+1).String())
			}
		}
		switch {
		case len(fitting) != 1:
			return written
		case strings.Contains(format, "%b"):
			return fitting[0][:3] + point
		}
		return fitting[0] + point
	})
}
