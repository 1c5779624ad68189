package config

import (
	"fmt"
	"maps"
	"slices"

	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/secret"
)

// Part is a group of settings that a command needs, and whose change voids a stage.
type Part string

// The parts. Every command needs Common.
const (
	Common       Part = "common"
	StorePart    Part = "store"
	QueuePart    Part = "queue"
	AlertsPart   Part = "alerts"
	CrawlPart    Part = "crawl"
	FieldsPart   Part = "fields"
	MonitorsPart Part = "monitors"
	ExportPart   Part = "export"
	ChecksPart   Part = "checks"
	LoadPart     Part = "load"
)

// Parts lists them all.
var Parts = []Part{Common, StorePart, QueuePart, AlertsPart, CrawlPart, FieldsPart, MonitorsPart, ExportPart, ChecksPart, LoadPart}

func partOf(path problem.Path) Part {
	switch {
	case len(path) == 0:
		return Common
	case path[0] == "items" && len(path) > 2 && (path[2] == "checks" || path[2] == "load"):
		return Part(path[2])
	case path[0] == "items" || path[0] == "timezone" || path[0] == "locale":
		return FieldsPart
	case path[0] == "monitors" && len(path) > 1 && path[1] == "drift" && (len(path) == 2 || path[2] == "ignore" || path[2] == "severity"):
		return ChecksPart
	case slices.Equal(path, reportURL):
		return AlertsPart
	case path[0] == "imports":
		return CrawlPart
	case path[0] == "warehouse", slices.Equal(path, exportTo):
		return LoadPart
	case slices.Contains(Parts, Part(path[0])):
		return Part(path[0])
	}
	return Common
}

// Need returns the missing variables of these parts as mistakes.
func (p *Pipeline) Need(parts ...Part) error {
	return p.need(parts, func(problem.Path) bool { return true })
}

// NeedOffline is Need for a command that sends the site nothing, and so needs no login, header or proxy.
func (p *Pipeline) NeedOffline(parts ...Part) error {
	return p.need(parts, func(path problem.Path) bool {
		return len(path) < 2 || path[0] != "crawl" || slices.Contains([]string{"start", "pages", "hosts", "files"}, path[1]) || aspectOf(path) != Fetched
	})
}

// NeedFiles is Need for crawl.files alone.
func (p *Pipeline) NeedFiles() error {
	return p.need([]Part{CrawlPart}, func(path problem.Path) bool { return slices.Equal(path, problem.Path{"crawl", "files"}) })
}

func (p *Pipeline) need(parts []Part, pick func(problem.Path) bool) error {
	var mistakes Mistakes
	told := map[string]bool{}
	for _, u := range p.uses {
		if part := partOf(u.path); u.missing() && !told[u.name] && pick(u.path) && (part == Common || part == FieldsPart || slices.Contains(parts, part)) {
			told[u.name] = true
			mistakes = append(mistakes, p.File.mistake(u.line, fmt.Sprintf("the variable %s is not set; give --var %[1]s=VALUE, set it in the environment, or write ${%[1]s:-default}", u.name)))
		}
	}
	return mistakes.sorted()
}

// Uses reports whether one of these parts uses a variable.
func (p *Pipeline) Uses(name string, parts ...Part) bool {
	return slices.ContainsFunc(p.uses, func(u use) bool { return u.name == name && slices.Contains(parts, partOf(u.path)) })
}

// Variable describes a variable that the pipeline uses.
type Variable struct {
	Name     string
	Secret   bool // by its name, or because it holds a webhook, key or password
	Required bool // it lacks a default somewhere
	Given    bool
}

// Variables returns the variables that users set, sorted by name.
func (p *Pipeline) Variables() []Variable {
	byName := map[string]Variable{}
	for _, u := range p.uses {
		if !u.builtIn() {
			known := byName[u.name]
			inSecret := slices.Contains([]string{"webhook", "token", "routing_key", "password"}, u.path[len(u.path)-1])
			byName[u.name] = Variable{u.name, known.Secret || u.secret || secret.IsName(u.name) || inSecret || p.Hidden.HideInRequest(u.value) != u.value, known.Required || !u.hasDefault, u.given}
		}
	}
	var variables []Variable
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		variables = append(variables, byName[name])
	}
	return variables
}
