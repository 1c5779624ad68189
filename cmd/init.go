package cmd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/demo"
	"github.com/crawlgate/crawlgate/internal/pipeline"
	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/internal/repair/draft"
	"github.com/crawlgate/crawlgate/internal/report"
)

const schemaFile = "crawlgate.schema.json"

func initCommand(a *app) *cobra.Command {
	var site string
	var written []string
	command := &cobra.Command{
		Use: "init [PIPELINE.yaml]", Short: "Write a pipeline from a page and a few of its values, or a starter, and the schema that editors complete it from",
		Example: a.example("init shop.yaml", `init books.yaml --url https://example.org/books/1 --example title="Dune" --example price=8.99`), Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			path := append(arguments, "pipeline.yaml")[0]
			if err := config.CheckLocalPath("init", path); err != nil {
				return pipeline.UsageError(err.Error())
			}
			if filepath.Ext(path) == "" {
				path += ".yaml"
			}
			if site != "" && !prose.IsWholeWebURL(site) {
				return pipeline.UsageError("--url takes a whole URL, such as https://example.org/")
			}
			if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
				return pipeline.UsageError(path + " exists already; name another file")
			}
			examples, err := draft.ParseExamples(written)
			if err != nil {
				return pipeline.UsageError(err.Error())
			} else if examples != nil && site == "" {
				return pipeline.UsageError("--example needs --url, the page that has the value")
			}
			text, found := demo.Starter(path, site), (*draft.Draft)(nil)
			if site != "" {
				switch found, err = a.draftFrom(command.Context(), site, examples); {
				case command.Context().Err() != nil:
					return err
				case err == nil:
					text = found.Text(demo.NameFor(path))
				case examples != nil:
					return a.printLost(err)
				default:
					fmt.Fprintf(a.stderr, "%s: %s. So this is a plain starter; name a few values with --example.\n", a.name, pipeline.Printable(err.Error()))
				}
			}
			if err := writeStarter(path, text); err != nil {
				return err
			}
			file := config.File{Path: path, Command: a.name}
			return a.print(map[string]string{"file": path}, report.Pass, func() {
				if found != nil {
					printDraft(a.stdout, found, site)
				}
				fmt.Fprintf(a.stdout, "Wrote %s. Next:\n  %s\n  %s\n", path, file.Hint("try", demo.FirstPage(site)), file.Hint("run"))
			})
		},
	}
	command.Flags().StringVar(&site, "url", "", "the first page of your site (default: a small shop that is built in)")
	command.Flags().StringArrayVar(&written, "example", nil, "a field and its value on that page, as `NAME=VALUE`; may be repeated")
	return command
}

func writeStarter(path, text string) error {
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	text = "# yaml-language-server: $schema=" + schemaFile + "\n" + text
	return errors.Join(os.WriteFile(path, []byte(text), 0o644), os.WriteFile(filepath.Join(folder, schemaFile), config.Schema(), 0o644))
}

func schemaCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "schema", Short: "Print the JSON Schema of pipeline files, for an editor",
		Example: a.example("schema > " + schemaFile), Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := a.stdout.Write(config.Schema())
			return err
		},
	}
}
