package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/secret"
	"github.com/crawlgate/crawlgate/internal/timespan"
)

// The variables that a run sets itself.
const (
	DateVariable       = "date"
	LastLoadedVariable = "last_loaded"
)

// Values are what a pipeline's variables are filled in from, before the environment.
type Values struct {
	Vars map[string]string
	// Date is the logical date, as YYYY-MM-DD. The default is today in the pipeline's zone.
	Date string
	// LastLoaded is when the last loaded run started, or zero.
	LastLoaded time.Time
	// Format1 is for a run whose fingerprint has that format.
	Format1 bool
}

// use is one place where a variable is used.
type use struct {
	name       string
	path       problem.Path
	line       int
	value      string
	quoted     string // a secret as it stands in its setting
	given      bool   // by --var or the environment, not by a default
	hasDefault bool
	secret     bool
}

func (u use) missing() bool { return !u.given && !u.hasDefault }

func (u use) builtIn() bool { return u.name == DateVariable || u.name == LastLoadedVariable }

type variables struct {
	Values
	zone    *time.Location
	secrets []string // the names listed under secrets
	hidden  *secret.Set
	uses    []use
	// found are the secrets in the crawl's settings that depend on Format1, so the spider does not look for them.
	found namedSecrets
}

// namedSecrets are values by the name of their placeholder.
type namedSecrets map[string]string

// add keeps two values of one name apart.
func (s namedSecrets) add(name, value string) {
	free := name
	for n := 2; s[free] != "" && s[free] != value; n++ {
		free = fmt.Sprintf("%s_%d", name, n)
	}
	s[free] = value
}

var (
	// $${ is a literal ${, and ${1} is a regex's group.
	reference = regexp.MustCompile(`\$\$\{|\$\{[^\d}][^}]*\}?`)
	// How a shell or Airflow writes a variable.
	foreignVariable = regexp.MustCompile(`(?:^|[ =/])\$[A-Z][A-Z_]{2,}\b|\{\{ *\w+ *\}\}`)
	variableForm    = regexp.MustCompile(`^\$\{([A-Za-z_]\w*)(?:([-+])(\d\w*))?(?:\|([^}]+?))?(:-[^}]*)?\}$`)
)

// expand fills in the variables of one value. A missing one stays as it is written.
func (v *variables) expand(text string, path problem.Path, quote quoter) (expanded string, complete bool, err error) {
	var out strings.Builder
	complete, from := true, 0
	for _, at := range reference.FindAllStringIndex(text, -1) {
		written := text[at[0]:at[1]]
		out.WriteString(text[from:at[0]])
		from = at[1]
		if written == "$${" {
			out.WriteString("${")
			continue
		}
		u, useErr := v.resolve(written, text[from:], path)
		if u.missing() {
			u.value, complete = written, false
		}
		if quote != nil && useErr == nil && complete {
			u.value, useErr = quote(u.value, out.String())
			if u.secret {
				v.hidden.Add(u.name, strings.Trim(u.value, "'"))
				v.uses[len(v.uses)-1].quoted = u.value
			}
		}
		out.WriteString(u.value)
		err = errors.Join(err, useErr)
	}
	return out.String() + text[from:], complete, err
}

func (v *variables) resolve(written, after string, path problem.Path) (use, error) {
	match := variableForm.FindStringSubmatch(written)
	if match == nil {
		return use{}, errors.New("a variable is written ${NAME} or ${NAME:-default}; write $${ for a plain ${")
	}
	sign, shift, format := match[2], match[3], match[4]
	u := use{name: match[1], path: path}
	fallback, hasDefault := strings.CutPrefix(match[5], ":-")
	var err error
	switch {
	case written == runVariable && slices.Equal(path, reportURL):
		return use{value: written, given: true}, nil // see Pipeline.ReportAddress
	case u.name == LastLoadedVariable && v.LastLoaded.IsZero() && hasDefault:
	case u.builtIn():
		u.given = true
		u.value, err = v.moment(u.name, sign, shift, format, v.zoneOf(format+restOfTime.FindString(after)))
	case shift+format != "":
		return use{}, fmt.Errorf("only ${date} and ${last_loaded} can be shifted or formatted; a default is written ${%s:-default}", u.name)
	default:
		u.value, u.given = v.Vars[u.name]
		if !u.given {
			u.value, u.given = os.LookupEnv(u.name)
		}
	}
	u.hasDefault = hasDefault
	if u.value == "" && hasDefault {
		u.value, u.given = fallback, false
	}
	if v.isSecret(u) {
		u.secret = true
		v.hidden.Add(u.name, u.value)
	}
	v.hidden.AddURLPassword(u.name+"_PASSWORD", u.value)
	v.uses = append(v.uses, u)
	return u, err
}

func (v *variables) isSecret(u use) bool {
	switch {
	case secret.Is(u.name, u.value) || slices.Contains(v.secrets, u.name):
		return true
	case v.Format1:
		return format1Name.MatchString(u.name)
	}
	input := loginInput(u.path)
	return input != "" && u.given && !u.builtIn() && secret.IsLoginSecret(input, u.name, u.value)
}

// loginInput returns the name of the login form's input that a path leads to, or "".
func loginInput(path problem.Path) string {
	if len(path) == 4 && slices.Equal(path[:3], problem.Path{"crawl", "login", "form"}) {
		return path[3]
	}
	return ""
}

// findSecrets looks for secrets in one setting, with its variables filled in.
func (v *variables) findSecrets(path problem.Path, text string) {
	switch input := loginInput(path); {
	case v.Format1:
		eachFormat1Secret(path, text, v.found.add)
	case aspectOf(path) == Fetched && path[len(path)-1] == "body":
		secret.EachInBody(text, v.found.add)
	case secret.IsPassword(input):
		secret.EachCredential(input, text, v.found.add)
	}
}

var (
	restOfTime = regexp.MustCompile(`^[\w:.+ ]*`)
	directive  = regexp.MustCompile(`%[-:EO]?.`)
	ownZone    = regexp.MustCompile(`%:?[zZs]`)
	utcLabel   = regexp.MustCompile(`[\d ]Z(?:$|\PL)|(?:^|\PL)(?:UTC|GMT)(?:$|[^\pL+-]|[-+]\D)|\+00:?00`)
)

// zoneOf returns UTC for a strftime pattern that labels its time so, and otherwise the pipeline's zone.
func (v *variables) zoneOf(pattern string) *time.Location {
	if utcLabel.MatchString(directive.ReplaceAllString(pattern, "1")) && !ownZone.MatchString(pattern) {
		return time.UTC
	}
	return v.zone
}

// moment returns ${date} or ${last_loaded}, shifted and formatted.
func (v *variables) moment(name, sign, shift, format string, zone *time.Location) (string, error) {
	var length time.Duration
	if shift != "" {
		var err error
		if length, err = timespan.Parse(shift); err != nil {
			return "", err
		}
	}
	if format != "" && !strings.Contains(format, "%") {
		return "", fmt.Errorf("the format %q is not a strftime pattern, such as %%Y/%%m/%%d", format)
	}
	if sign == "-" {
		length = -length
	}
	if name == LastLoadedVariable {
		moment := time.Unix(max(0, v.LastLoaded.Unix()), 0).UTC().Add(length)
		if format == "" {
			return moment.Format(time.RFC3339), nil
		}
		return strftime.Format(format, moment.In(zone)), nil
	}
	format = cmp.Or(format, "%Y-%m-%d")
	date, _ := time.Parse(time.DateOnly, v.Date) // the command has checked it
	if length%time.Hour != 0 && strftime.Format(format, date) == strftime.Format(format, date.Add(61*time.Minute)) {
		return "", fmt.Errorf("%q shifts a date by less than an hour, as m is minutes; for a month write 30d", shift)
	}
	// Whole days go by the calendar, as one may have 23 or 25 hours.
	const day = 24 * time.Hour
	return strftime.Format(format, startOfDay(date.AddDate(0, 0, int(length/day)), zone).Add(length%day)), nil
}

// startOfDay returns the first moment in a zone of a date that is given in UTC.
func startOfDay(date time.Time, zone *time.Location) time.Time {
	if start := timespan.InZone(date, zone); start.Day() == date.Day() {
		return start
	}
	return date // the zone skipped that day
}

// hideSetting registers a setting that is a secret. A webhook's path alone would give it away.
func (v *variables) hideSetting(name, value string) {
	name = strings.ToUpper(name)
	v.hidden.Add(name, value)
	if _, rest, isURL := strings.Cut(value, "://"); isURL {
		if _, path, _ := strings.Cut(rest, "/"); len(path) >= secret.TokenLength {
			v.hidden.Add(name+"_PATH", path)
		}
	}
}
