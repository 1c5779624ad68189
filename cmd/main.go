// Package cmd is crawlgate's command line. [Main] gives a Go program of your
// own every command, for a spider, rules, monitors and actions written in Go.
//
// It needs cgo, for DuckDB.
package cmd

import (
	"context"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/go-playground/validator/v10"

	"github.com/crawlgate/crawlgate/crawler"
	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/demo"
	"github.com/crawlgate/crawlgate/monitors"
)

// Program is what a Go program adds to crawlgate. A pipeline file, if one is
// given on the command line, adds to it in turn and overrides its settings.
type Program struct {
	// Name makes the program a pipeline of its own, whose commands need no file.
	Name string
	// Spider is the crawl. ${NAME} is filled in in its start URLs and bodies, headers, login and imports.
	Spider crawler.Spider
	// Rules are further validate tags, by name.
	Rules map[string]validator.Func
	// Monitors are judged beside the default ones.
	Monitors []monitors.Monitor
	// Alerts are sent beside those of the pipeline file.
	Alerts []monitors.Alert
	// Settings is a pipeline file's text, used where no file is given: for the store,
	// checks and so on. By default the variables STORE and WAREHOUSE are read.
	Settings string
}

// The exit codes.
const (
	ExitPassed      = 0 // perhaps with warnings
	ExitFailed      = 1 // a gate failed, or load refused
	ExitUsage       = 2 // the command line or the pipeline file is wrong
	ExitError       = 3 // it could not work
	ExitInterrupted = 130
)

// Main runs the command that os.Args name, and exits.
func Main(program Program) {
	ctx, interrupt := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Ignore(syscall.SIGXFSZ) // on one of DuckDB's threads it would kill; the write fails instead
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		interrupt()
		<-signals // the second does not wait for the last writes
		os.Exit(ExitInterrupted)
	}()
	paceCollector(struct{}{})
	os.Exit(Run(ctx, program, os.Args, os.Stdout, os.Stderr))
}

// Run runs one command line, whose first word is the program's name, and returns
// the exit code. Cancelling ctx interrupts it.
func Run(ctx context.Context, program Program, arguments []string, stdout, stderr io.Writer) int {
	a := &app{program: config.Program(program), name: filepath.Base(arguments[0]), stdout: stdout, stderr: stderr}
	if a.program.Spider.Prepare == nil {
		var site demo.Site
		defer site.Close()
		a.program.Spider.Prepare = site.Route
	}
	root := rootCommand(a)
	root.SetArgs(append([]string{}, arguments[1:]...))
	return a.exitCode(ctx, root.ExecuteContext(ctx))
}
