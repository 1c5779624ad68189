package items

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/crawlgate/crawlgate/internal/timespan"
)

// span is a length of time in the calendar's units, which differ in length.
type span struct{ months, days, seconds int }

func (s span) plus(unit span, count int) span {
	return span{s.months + count*unit.months, s.days + count*unit.days, s.seconds + count*unit.seconds}
}

// from keeps the time of day over a change of the clocks, and takes a month from 31 March to the end of February.
func (s span) from(t time.Time) time.Time {
	if s.months != 0 || s.days != 0 {
		wall := time.Date(t.Year(), t.Month()+time.Month(s.months), 1, t.Hour(), t.Minute(), t.Second(), 0, time.UTC)
		t = timespan.InZone(wall.AddDate(0, 0, min(t.Day(), wall.AddDate(0, 1, -1).Day())-1+s.days), t.Location())
	}
	return t.Add(time.Duration(s.seconds) * time.Second)
}

// relativeWords is the vocabulary of English, German, French, Spanish, Portuguese, Italian and Dutch.
type relativeWords struct {
	units              map[string]span
	days, signs, count map[string]int
	token, vague       *regexp.Regexp
}

func byWord[T comparable](lists map[T]string) map[string]T {
	meanings := map[string]T{}
	for meaning, list := range lists {
		for word := range strings.SplitSeq(list, ",") {
			meanings[word] = meaning
		}
	}
	return meanings
}

var vocabulary = sync.OnceValue(func() relativeWords {
	return relativeWords{
		units: byWord(map[span]string{
			{seconds: 1}:    "s,sec,secs,second,seconds,sek,sekunde,sekunden,seconde,secondes,seconden,segundo,segundos,secondo,secondi",
			{seconds: 60}:   "m,min,mins,minute,minutes,minuten,minuut,minuto,minutos,minuti",
			{seconds: 3600}: "h,hr,hrs,hour,hours,std,stunde,stunden,heure,heures,hora,horas,ora,ore,uur",
			{days: 1}:       "d,day,days,tag,tagen,jour,jours,día,días,dia,dias,giorno,giorni,dag,dagen",
			{days: 7}:       "w,wk,wks,week,weeks,woche,wochen,semaine,semaines,semana,semanas,settimana,settimane,weken",
			{months: 1}:     "mo,mos,month,months,monat,monaten,mois,mes,mês,meses,mese,mesi,maand,maanden",
			{months: 12}:    "y,yr,yrs,year,years,jahr,jahren,an,ans,año,años,ano,anos,anno,anni,jaar",
		}),
		days: byWord(map[int]string{
			-2: "day before yesterday,vorgestern,avant hier,anteayer,anteontem,eergisteren",
			-1: "yesterday,gestern,hier,ayer,ontem,ieri,gisteren",
			0:  "today,now,just now,right now,moments ago,a moment ago,seconds ago,a few seconds ago,less than a minute ago,heute,gerade eben,aujourd hui,hoy,hoje,oggi,vandaag",
			1:  "tomorrow,morgen,demain,mañana,amanhã,domani",
			2:  "day after tomorrow,übermorgen,après demain,overmorgen",
		}),
		signs: byWord(map[int]string{-1: "ago,last,vor,il y a,hace,há,atrás,fa,geleden", 1: "in,next,from now,dans,dentro,em,tra,fra"}),
		count: byWord(map[int]string{
			1: "a,an,one,einem,einer,un,une,una,um,uma,een", 2: "two", 3: "three", 4: "four", 5: "five", 6: "six", 7: "seven", 8: "eight", 9: "nine", 10: "ten", 11: "eleven", 12: "twelve",
		}),
		token: regexp.MustCompile(`il y a|from now|\d+|\pL+|[^\s'’-]`),
		vague: regexp.MustCompile(`^(?:posted|updated|published|edited|about|around|almost|and|etwa|environ)$`),
	}
})

var errNotRelative = errors.New(`is not a time such as "3 days ago", "yesterday 14:05" or a whole date; for "Jan 16" add a format such as "%b %d" to the list`)

// relativeReader also reads whole dates, which sites show in place of the older ones.
func relativeReader(plain plainTimes, zone *time.Location) timeReader {
	return func(match Match) (time.Time, error) {
		if len(match.Text) > longestTime {
			return time.Time{}, errNotRelative
		}
		now := match.fetchedAt().In(zone)
		if distance, ok := readDistance(match.Text); ok {
			return distance.from(now), nil
		}
		rest, at, _ := plain.cutClock(match.Text) // read reports its errors
		if distance, ok := readDistance(tidyDay(rest)); ok && at.isGiven && distance.seconds == 0 {
			return plain.at(DateValue(distance.from(now)).Time(), at)
		}
		t, err := plain.read(match)
		if errors.Is(err, errNotTime) {
			err = errNotRelative
		}
		return t, err
	}
}

// readDistance reads "yesterday", "2 hours 5 minutes ago" or "in a week". Without its direction a distance is none.
func readDistance(text string) (distance span, ok bool) {
	words := vocabulary()
	var tokens []string
	for _, token := range words.token.FindAllString(strings.ToLower(strings.TrimSuffix(strings.ReplaceAll(strings.ReplaceAll(text, ", ", " "), ". ", " "), ".")), -1) {
		if !words.vague.MatchString(token) {
			tokens = append(tokens, token)
		}
	}
	if days, known := words.days[strings.Join(tokens, " ")]; known {
		return span{days: days}, true
	}
	if strings.Contains(text, "-") { // 2-3 days ago
		return span{}, false
	}
	const none, most = -1, 99_999
	sign, count := 0, none
	for _, token := range tokens {
		number, err := strconv.Atoi(token)
		unit, isUnit := words.units[token]
		switch {
		case isUnit && count != none:
			distance, count, ok = distance.plus(unit, count), none, true
		case words.signs[token] != 0 && sign == 0 && count == none:
			sign = words.signs[token]
			if token == "last" || token == "next" {
				count = 1
			}
		case count == none && err == nil && number <= most:
			count = number
		case count == none && words.count[token] != 0:
			count = words.count[token]
		default:
			return span{}, false
		}
	}
	return span{}.plus(distance, sign), ok && sign != 0 && count == none
}
