package items

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/width"

	"github.com/crawlgate/crawlgate/internal/locale"
	"github.com/crawlgate/crawlgate/internal/timespan"
)

const longestTime = 120

var (
	errNotTime = errors.New(`is not a date or time that is known; say how to read it with format, such as "%d %B %Y" or relative, or with locale`)
	errRange   = errors.New("could be a range of times; keep one of them with regex, or if the end is an offset say so with a format that has %:z")
)

// These are tried first, as they need no tidying.
var commonLayouts = []string{time.DateOnly, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "January 2, 2006", "Jan 2, 2006", "2 January 2006", "2 Jan 2006"}

// The ways to write a day that can be read in one way only, once they are tidied.
var dayLayouts = []string{
	"2006-1-2", "2006/1/2", "2006.1.2", "2006 1 2", "2006年1月2日", "2006년 1월 2일", "20060102",
	"2 Jan 2006", "Jan 2 2006", "2006 Jan 2", "2-Jan-2006", "2/Jan/2006", "Jan-2-2006", "2006-Jan-2", "2Jan2006",
}

type timePatterns struct{ hasClock, half, noon, hour, compact, remark, clock, span, until, firstWord, ordinal, numeric, shortYear, yearFirst *regexp.Regexp }

var patterns = sync.OnceValue(func() timePatterns {
	return timePatterns{
		hasClock:  regexp.MustCompile(`(?i):|\d(?:[th]| ?(?:[ap]\.? ?m|u))|noon|midday`),
		half:      regexp.MustCompile(`(?i)(\d) ?([ap])\.? ?m\b\.?`),
		noon:      regexp.MustCompile(`(?i)\b(?:12(?::00)? ?)?(?:noon|midday)\b`),
		hour:      regexp.MustCompile(`(?i)(^|[ @])(\d\d?)(?:(?:[.:](\d\d))?(?:( [AP]M)| ?(?:Uhr|uur))|h(\d\d)?|:(\d\d) ?hr?s?)\b`),
		compact:   regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)?`),
		remark:    regexp.MustCompile(`([-+]\d\d:?\d\d) ?(?:\([^()]*\)|\[[^\[\]]*\]|[A-Z]{3,4})$`),
		clock:     regexp.MustCompile(`(?:^|[Tt @日_])(\d\d?:\d\d)(:\d\d(?:[.,]\d+)?)?( [AP]M)?(?: ?\(?(?:(?:GMT|UTC) ?([-+])(\d\d?)|([-+])(\d\d))(?::?(\d\d))?\)?| ?\(?([A-Z]{1,4}|z|utc|gmt)\b\)?)?`),
		span:      regexp.MustCompile(`(?i)(T?)(\d\d?):\d\d(:\d\d(?:[.,]\d+)?)?( ?[AP]M)?( ?)-(\d\d)(:?\d\d)?$`),
		until:     regexp.MustCompile(`(\d:\d\d(?: [AP]M)?) ?(?:-|–|—|to|until) ?(?:\d\d?(?::\d\d)? [AP]M|\d\d?:\d\d)`),
		firstWord: regexp.MustCompile(`^[\pL\pM-]+[., ]*`),
		ordinal:   regexp.MustCompile(`(?i)(\d)(?:(?:st|nd|rd|th|er)\b|\.?[º°])`),
		numeric:   regexp.MustCompile(`^(\d\d?)([-/. ])(\d\d?)[-/. ](\d\d(?:\d\d)?)$`),
		shortYear: regexp.MustCompile(`^\d\d?([-/. ])[A-Za-z]+[-/. ]\d\d$`),
		yearFirst: regexp.MustCompile(`^\d{4}-`),
	}
})

// plainTimes reads the dates and times that need no format, as they have one meaning only.
type plainTimes struct {
	kind  Kind
	zone  *time.Location
	names dateNames
}

func (p plainTimes) read(match Match) (time.Time, error) {
	text := match.Text
	if len(text) > 19 && text[10] == 'T' {
		if t, err := time.Parse(time.RFC3339, text); err == nil {
			return t, nil
		}
	}
	if len(text) == len(time.RFC1123Z) || strings.HasSuffix(text, " GMT") { // as feeds write it
		if t, err := time.Parse(time.RFC1123Z, strings.Replace(text, " GMT", " +0000", 1)); err == nil {
			return t, nil
		}
	}
	for _, layout := range commonLayouts {
		if layout[1] == '0' && len(text) != len(layout) || layout[1] != '0' && p.names.isForeign {
			continue
		} else if t, err := time.Parse(layout, text); err == nil {
			return timespan.InZone(t, p.zone), nil
		}
	}
	written, at, err := p.cutClock(text)
	if err != nil {
		return time.Time{}, err
	}
	day, err := p.readDay(written, at.zoneName+at.offset != "", match.Origin)
	if err != nil {
		return time.Time{}, err
	}
	return p.at(day, at)
}

// clock is a time of day, as far as it was written.
type clock struct {
	isGiven          bool
	sinceMidnight    time.Duration
	offset, zoneName string
}

// tidyHalves spells the half of the day as %p does, after one space.
func tidyHalves(text string) string {
	return patterns().half.ReplaceAllStringFunc(patterns().noon.ReplaceAllString(text, "12:00 PM"), func(found string) string {
		return found[:1] + " " + strings.ToUpper(strings.TrimLeft(found[1:], " ")[:1]) + "M"
	})
}

// cutClock parts a text into its time of day and the rest.
func (p plainTimes) cutClock(text string) (rest string, at clock, err error) {
	if len(text) > longestTime {
		return "", at, errNotTime
	}
	find := patterns()
	text = strings.Join(strings.Fields(strings.ReplaceAll(width.Fold.String(text), ", ", " ")), " ")
	if !find.hasClock.MatchString(text) {
		return text, at, nil
	}
	text = tidyHalves(text)
	text = find.remark.ReplaceAllString(text, "$1")
	if parts := find.compact.FindStringSubmatch(text); parts != nil {
		text = fmt.Sprintf("%s-%s-%sT%s:%s:%s", parts[1], parts[2], parts[3], parts[4], parts[5], cmp.Or(parts[6], "00")) + text[len(parts[0]):]
	}
	text = find.hour.ReplaceAllStringFunc(text, func(found string) string {
		parts := find.hour.FindStringSubmatch(found)
		return parts[1] + parts[2] + ":" + cmp.Or(parts[3], parts[5], parts[6], "00") + parts[4]
	})
	if p.kind == Date {
		text = find.until.ReplaceAllString(text, "$1")
	} else if mayBeRange(text) {
		return "", at, errRange
	}
	parts := find.clock.FindStringSubmatch(text)
	if parts == nil {
		return text, at, nil
	}
	before, after, _ := strings.Cut(text, strings.TrimPrefix(parts[0], "日"))
	// Before the day, what looks like an offset may end a range.
	if find.until.MatchString(text) && (strings.Contains(after, ":") || parts[6] == "-" && after != "") {
		return "", at, errRange
	}
	layout := "15:04:05"
	if parts[3] != "" {
		layout = "3:04:05 PM"
	}
	t, err := time.Parse(layout, parts[1]+cmp.Or(parts[2], ":00")+parts[3])
	if err != nil {
		return "", at, errNotTime
	}
	at = clock{isGiven: true, sinceMidnight: t.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)), zoneName: strings.ToUpper(parts[9])}
	if sign := parts[4] + parts[6]; sign != "" {
		at.offset = fmt.Sprintf("%s%02s%02s", sign, parts[5]+parts[7], parts[8])
	}
	return before + " " + after, at, nil
}

// at returns the moment at which a day's clocks show a time.
func (p plainTimes) at(day time.Time, at clock) (time.Time, error) {
	wall, zone := day.Add(at.sinceMidnight), p.zone
	switch {
	case at.offset != "":
		t, err := time.Parse("-0700", at.offset)
		if err != nil {
			return t, errNotTime
		}
		_, seconds := t.Zone()
		zone = time.FixedZone("", seconds)
	case at.zoneName != "" && p.kind == DateTime:
		if zone = zoneNamed(at.zoneName, p.zone, day.Year()); zone == nil {
			return day, fmt.Errorf("has the zone name %s, which could be misread; write it into format, and set timezone", at.zoneName)
		}
	}
	return timespan.InZone(wall, zone), nil
}

var fillers = byWord(map[bool]string{true: "-,–,—,|,@,·,•,/,at,on,of,the,de,del,a,las,le,à,às,um,den,om,alle,ore,kl,klo,o,godz,в,г,года,р,року,r"})

// tidyDay leaves out the words and marks that say nothing of the day.
func tidyDay(text string) string {
	var words []string
	for word := range strings.FieldsSeq(patterns().ordinal.ReplaceAllString(text, "$1")) {
		if !fillers[strings.ToLower(strings.TrimSuffix(word, "."))] {
			words = append(words, strings.TrimRight(word, ".,:"))
		}
	}
	return strings.Join(words, " ")
}

// readDay returns midnight in UTC. Only a feed's time, which has a zone, may have a year of two digits.
func (p plainTimes) readDay(written string, hasZone bool, origin Origin) (time.Time, error) {
	layouts, find := dayLayouts, patterns()
	if hasZone {
		layouts = append([]string{"2 Jan 06", "2-Jan-06"}, layouts...)
	}
	var text string
	for _, text = range p.names.withAndWithoutWeekday(tidyDay(written)) {
		text = p.names.inEnglish(text)
		for _, layout := range layouts {
			if t, err := time.Parse(layout, text); err == nil {
				return t, nil
			}
		}
	}
	if parts := find.shortYear.FindStringSubmatch(text); parts != nil {
		return time.Time{}, fmt.Errorf(`could be misread; say how with format, such as "%%d%s%%b%[1]s%%y"`, parts[1])
	}
	parts := find.numeric.FindStringSubmatch(text)
	if parts == nil {
		return time.Time{}, errNotTime
	}
	order := p.names.order
	if order == locale.EitherOrder && origin == FromCommaPage && parts[2] == "." {
		order = locale.DayFirst
	}
	text = parts[1] + " " + parts[3] + " " + parts[4]
	dayFirst, dayErr := time.Parse("2 1 2006", text)
	monthFirst, monthErr := time.Parse("1 2 2006", text)
	switch byDay, byMonth := dayErr == nil, monthErr == nil; {
	case byDay && (order == locale.DayFirst || order == locale.EitherOrder && (!byMonth || dayFirst.Equal(monthFirst))):
		return dayFirst, nil
	case byMonth && (order == locale.MonthFirst || order == locale.EitherOrder && !byDay):
		return monthFirst, nil
	case len(parts[4]) == 2:
		return time.Time{}, fmt.Errorf(`could be misread; say how with format, such as "%%d%s%%m%[1]s%%y" or "%%m%[1]s%%d%[1]s%%y"`, parts[2])
	case !byDay && !byMonth:
		return time.Time{}, errNotTime
	}
	return time.Time{}, fmt.Errorf(`could be misread; say how with format, such as "%%d%s%%m%[1]s%%Y" or "%%m%[1]s%%d%[1]s%%Y"`, parts[2])
}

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
