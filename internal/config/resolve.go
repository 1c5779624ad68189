package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // timezone must work where the system has no zone files

	"github.com/go-playground/validator/v10"
	"go.yaml.in/yaml/v3"

	"github.com/crawlgate/crawlgate/crawler"
	"github.com/crawlgate/crawlgate/internal/alert"
	"github.com/crawlgate/crawlgate/internal/mongodb"
	"github.com/crawlgate/crawlgate/internal/place"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/queue"
	"github.com/crawlgate/crawlgate/internal/secret"
	"github.com/crawlgate/crawlgate/internal/shell"
	"github.com/crawlgate/crawlgate/internal/store"
	"github.com/crawlgate/crawlgate/internal/warehouse"
	"github.com/crawlgate/crawlgate/items"
	"github.com/crawlgate/crawlgate/monitors"
)

var pipelineName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN_.-]*$`)

// Resolve fills in the variables and checks every setting. The error is
// Mistakes. A missing variable is none: see Pipeline.Need.
func (f *File) Resolve(values Values) (*Pipeline, error) {
	d := &decoder{
		variables: &variables{Values: values, zone: cmp.Or(f.program.Spider.Validation.Zone, time.UTC), hidden: &secret.Set{}, found: namedSecrets{}},
		lines:     map[string]int{},
	}
	p := &Pipeline{File: f, Hidden: d.hidden}
	p.Prints = &Prints{pipeline: p, program: map[Part]string{}}
	d.prepare(f.root)
	p.Date, p.Zone = d.Date, d.zone
	d.addProgram(p, f.program)
	d.decode(f.root, reflect.ValueOf(&p.Settings).Elem(), nil, setting{})
	p.checkAddresses(&d.problems)
	unreadable := slices.Clone(d.problems)
	d.problems = nil
	p.uses, p.Prints.written = d.uses, d.written
	p.complete(&d.problems)
	d.gatherSecrets(p)
	// A start URL's variable may choose, by a cookie, what every later page shows.
	p.Crawl.Variant += fmt.Sprint(p.Prints.variableDigests(func(path problem.Path) bool { return aspectOf(path) == Fetched }))
	p.compile(&d.problems)

	for i := range p.uses {
		p.uses[i].line = d.line(p.uses[i].path)
		if p.uses[i].missing() {
			unreadable = append(unreadable, problem.Problem{Path: p.uses[i].path})
		}
	}
	if age := p.Keep.Age; age >= time.Minute && age < time.Hour {
		note := fmt.Sprintf("keep is %.0f minutes, so prune deletes nearly every run; for as many months write %.0fd", age.Minutes(), 30*age.Minutes())
		p.Notes = append(p.Notes, f.mistake(d.line(problem.Path{"keep"}), note))
	}
	var mistakes Mistakes
	for i, found := range slices.Concat(unreadable, d.problems) {
		if found.Message != "" && (i < len(unreadable) || !d.hasUnknownPart && !followsFrom(found, unreadable)) {
			mistakes = append(mistakes, d.pinpoint(f.mistake(d.line(found.Path), p.Hidden.Hide(found.Message)), found, f.text))
		}
	}
	return p, mistakes.sorted()
}

// followsFrom reports whether a problem may be only the echo of a setting that
// could not be read: it is at that setting, inside it, or around it.
func followsFrom(found problem.Problem, unreadable problem.List) bool {
	return slices.ContainsFunc(unreadable, func(cause problem.Problem) bool {
		shared := min(len(found.Path), len(cause.Path))
		return slices.Equal(found.Path[:shared], cause.Path[:shared])
	})
}

// prepare reads the settings that filling in the other ones depends on.
func (d *decoder) prepare(root *yaml.Node) {
	var zone string
	if root.Kind == yaml.MappingNode {
		scratch := decoder{variables: &variables{Values: d.Values, zone: time.UTC, hidden: &secret.Set{}}, lines: d.lines}
		scratch.entries(root, nil, map[string]bool{}, func(key string, value *yaml.Node) {
			switch key {
			case "timezone":
				scratch.decode(value, reflect.ValueOf(&zone).Elem(), problem.Path{key}, setting{})
			case "warehouse":
				scratch.decode(value, reflect.ValueOf(&d.warehouse).Elem(), problem.Path{key}, setting{})
			case "secrets":
				scratch.decode(value, reflect.ValueOf(&d.secrets).Elem(), problem.Path{key}, setting{})
			}
		})
	}
	if location, err := time.LoadLocation(zone); err == nil && zone != "Local" && zone != "" {
		d.zone = location
	} else if zone != "" && !strings.Contains(zone, "${") {
		d.problems.Add(problem.Path{"timezone"}, "unknown timezone %q; use an IANA name such as Europe/Berlin or UTC", zone)
	}
	d.Date = cmp.Or(d.Date, time.Now().In(d.zone).Format(time.DateOnly))
	for _, name := range d.secrets {
		d.hidden.Add(name, cmp.Or(d.Vars[name], os.Getenv(name)))
	}
}

// addProgram puts a Go program's settings in first, so that the file adds to them and overrides them.
func (d *decoder) addProgram(p *Pipeline, program Program) {
	p.Name, p.Crawl, p.Imports = program.Name, program.Spider, slices.Clone(program.Spider.Imports)
	for _, t := range program.Spider.Items {
		p.Items = append(p.Items, Item{Type: *t})
	}
	fill := func(text *string, name string, path ...string) {
		*text, _ = d.scalar(*text, append(path, name), setting{name: name})
	}
	fillAll := func(values map[string]string, path ...string) map[string]string {
		values = maps.Clone(values)
		for _, name := range slices.Sorted(maps.Keys(values)) {
			values[name], _ = d.scalar(values[name], append(path, name), setting{})
		}
		return values
	}
	p.Crawl.Start, p.Crawl.Headers = slices.Clone(p.Crawl.Start), fillAll(p.Crawl.Headers, "crawl", "headers")
	for n := range p.Crawl.Start {
		start := &p.Crawl.Start[n]
		fill(&start.URL, "url", "crawl", "start", fmt.Sprint(n))
		fill(&start.Sitemap, "sitemap", "crawl", "start", fmt.Sprint(n))
		fill(&start.Body, "body", "crawl", "start", fmt.Sprint(n))
		start.Headers = fillAll(start.Headers, "crawl", "start", fmt.Sprint(n), "headers")
	}
	if p.Crawl.OAuth2 != nil {
		client := new(*p.Crawl.OAuth2)
		fill(&client.TokenURL, "token_url", "crawl", "oauth2")
		fill(&client.ClientID, "client_id", "crawl", "oauth2")
		fill(&client.ClientSecret, "client_secret", "crawl", "oauth2")
		p.Crawl.OAuth2 = client
	}
	for n := range p.Imports {
		key, address := p.Imports[n].File()
		fill(address, key, "imports", fmt.Sprint(n))
		fill(&p.Imports[n].MongoDB, "mongodb", "imports", fmt.Sprint(n))
		if !d.Format1 {
			p.Imports[n].Headers = fillAll(p.Imports[n].Headers, "imports", fmt.Sprint(n), "headers")
		}
	}
	if login := p.Crawl.Login; login != nil {
		p.Crawl.Login = &crawler.Login{URL: login.URL, Form: fillAll(login.Form, "crawl", "login", "form"), Success: login.Success}
		fill(&p.Crawl.Login.URL, "url", "crawl", "login")
	}
	if program.Spider.Pages != nil || program.Spider.Items != nil {
		pages, _ := json.Marshal(program.Spider.Pages) // plain data
		types, _ := json.Marshal(program.Spider.Items)
		p.Prints.program[CrawlPart], p.Prints.program[FieldsPart] = digest(string(pages)), digest(string(types))
	}
	for _, monitor := range program.Monitors {
		p.Prints.program[MonitorsPart] += monitor.Name + string(monitor.Severity)
	}
}

// complete fills in the defaults of addresses, and makes paths absolute.
func (p *Pipeline) complete(problems *problem.List) {
	if !pipelineName.MatchString(p.Name) || len(p.Name) > 100 {
		problems.Add(problem.Path{"name"}, "a pipeline needs a name of up to 100 letters, digits, _ . and -, such as name: shop")
	}
	p.Data = p.File.Dir
	if folder := os.Getenv(DataVariable); folder != "" {
		p.Data, _ = filepath.Abs(folder) // Read has found the working folder
	}
	embedded := func(address, prefix, extension string) string {
		address = cmp.Or(address, prefix+filepath.Join("data", p.Name+extension))
		if path, isFile := strings.CutPrefix(address, prefix); isFile && path != "" && !filepath.IsAbs(path) {
			return prefix + filepath.Join(p.Data, path)
		}
		return address
	}
	p.Store, p.Warehouse = embedded(p.Store, store.SQLitePrefix, ".sqlite"), embedded(p.Warehouse, warehouse.DuckDBPrefix, ".duckdb")
	for n, source := range p.Imports {
		if _, address := p.Imports[n].File(); !source.IsURL() {
			*address = within(p.File.Dir, *address)
		}
	}
	for n, start := range p.Crawl.Start {
		if each := start.Each; each != nil && each.File != "" && !filepath.IsAbs(each.File) {
			p.Crawl.Start[n].Each = &crawler.Each{Lists: each.Lists, File: filepath.Join(p.File.Dir, each.File)}
		}
	}
	problems.Nest(exportTo, place.CheckAddress(p.Export.To))
	p.Export.To = within(p.Data, p.Export.To)
	if files := cmp.Or(p.Crawl.Files, "files"); place.CheckAddress(files) == nil { // a wrong one is left for the crawler to refuse
		p.Crawl.Files = within(p.Data, files)
	}
	p.Alerts = append(p.Alerts, p.File.program.Alerts...)
	for n, alert := range p.Alerts {
		if !filepath.IsAbs(alert.Dir) {
			p.Alerts[n].Dir = filepath.Join(p.File.Dir, alert.Dir)
		}
	}
	p.Crawl.Imports, p.Crawl.Items, p.Crawl.Date = p.Imports, nil, p.Date
	for n := range p.Items {
		p.Crawl.Items = append(p.Crawl.Items, &p.Items[n].Type)
	}
	rules := map[string]validator.Func{}
	maps.Copy(rules, p.Crawl.Validation.Rules)
	maps.Copy(rules, p.File.program.Rules)
	p.Crawl.Validation.Zone, p.Crawl.Validation.Rules = p.Zone, rules
	p.Crawl.Validation.Locale = cmp.Or(p.Locale, p.Crawl.Validation.Locale)
}

// gatherSecrets gives the spider the secrets that a site may repeat, and hides those in addresses.
func (d *decoder) gatherSecrets(p *Pipeline) {
	secrets := namedSecrets{}
	maps.Copy(secrets, p.Crawl.Secrets)
	for _, u := range p.uses {
		if u.secret && partOf(u.path) == CrawlPart {
			secrets.add(u.name, u.value)
			if u.quoted != "" && u.quoted != u.value {
				secrets.add(u.name+"|quoted", u.quoted)
			}
		}
	}
	for _, name := range d.secrets {
		if !p.Uses(name, Parts...) { // the program's own code reads it
			secrets.add(name, cmp.Or(d.Vars[name], os.Getenv(name)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.found)) {
		if value := d.found[name]; !slices.Contains(slices.Collect(maps.Values(secrets)), value) {
			secrets.add(name, value)
		}
	}
	p.Crawl.Secrets = secrets
	p.Crawl.Credentials(p.Hidden.Add)
	for name, address := range map[string]string{"STORE": p.Store, "WAREHOUSE": p.Warehouse, "QUEUE": p.Queue} {
		p.Hidden.AddURLPassword(name+"_PASSWORD", address)
	}
}

// compile has each package check its own settings.
func (p *Pipeline) compile(problems *problem.List) {
	problems.Nest(problem.Path{"store"}, store.CheckAddress(p.Store))
	p.checkDestination(problems)
	if p.Queue != "" {
		problems.Nest(problem.Path{"queue"}, queue.CheckAddress(p.Queue))
		if !mongodb.IsURI(p.Store) && !strings.Contains(p.Store, "${") {
			problems.Add(problem.Path{"queue"}, "workers cannot share the embedded store; set store to mongodb://host/DATABASE, or remove queue")
		}
	}
	var err error
	p.Crawler, err = crawler.New(p.Crawl)
	problems.Nest(nil, err)
	crawlProblems, _ := errors.AsType[problem.List](err)

	sinceLastLoad := p.Uses(LastLoadedVariable, CrawlPart) && !slices.ContainsFunc(p.Items, Item.Incremental)
	for _, item := range p.Items {
		if !item.Incremental() && (sinceLastLoad || slices.Contains(p.Crawler.Incremental(), item.Name)) {
			problems.Add(problem.Path{"items", item.Name, "load"}, "the crawl fetches only what is new, and that would replace all of %s; give it load: {mode: merge}", item.Name)
		}
	}
	known := slices.Clone(p.Secrets)
	for _, u := range p.uses {
		if secret.Is(u.name, "") { // whatever its value
			known = append(known, u.name)
		}
	}
	shape := monitors.Shape{Try: p.File.Hint("try"), HasFiles: p.Crawler.Reader.Types.HaveFiles()}
	for _, item := range p.Items {
		rules := map[string]string{}
		for _, field := range item.Fields {
			rules[field.Name] = field.Validate
		}
		shape.Items = append(shape.Items, monitors.ItemShape{Name: item.Name, Fields: item.FieldNames(), Validate: rules, Incremental: item.Incremental(), Key: item.Key, Secrets: known, Evolves: item.Contract == items.Evolve})
	}
	for _, name := range p.Crawler.Reader.KindNames() {
		shape.Pages = append(shape.Pages, monitors.PageShape{Name: name, Item: p.Crawl.Pages[name].Item})
	}
	p.Suite, err = monitors.NewSuite(shape, p.Monitors, p.File.program.Monitors...)
	problems.Nest(problem.Path{"monitors"}, err)
	problems.Nest(problem.Path{"alerts"}, alert.Check(p.Alerts))
	p.checkReportURL(problems)
	// Checks cannot be tried on a table whose columns are wrong.
	if !slices.ContainsFunc(crawlProblems, func(found problem.Problem) bool {
		return found.Path[0] == "items" && !slices.Contains(found.Path, "validate") && !slices.Contains(found.Path, "format") && !slices.Contains(found.Path, "locale")
	}) {
		problems.Nest(problem.Path{"items"}, quality.Lint(p.Types(), p.Checks()))
	}
	problems.Nest(nil, warehouse.Lint(p.Warehouse, p.Types(), p.Targets(), p.Load))
}

// Hint returns a command line on this pipeline, ready to paste into a shell.
func (f *File) Hint(command string, arguments ...string) string {
	words := []string{f.Command, command}
	if f.Path != "" {
		words = append(words, f.Path)
	}
	return shell.Command(append(words, arguments...)...)
}
