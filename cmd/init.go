package cmd

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/demo"
	"github.com/crawlgate/crawlgate/internal/pipeline"
	"github.com/crawlgate/crawlgate/internal/report"
)

const schemaFile = "crawlgate.schema.json"

func initCommand(a *app) *cobra.Command {
	var site string
	command := &cobra.Command{
		Use: "init [PIPELINE.yaml]", Short: "Write a starter pipeline, and the schema that editors complete it from",
		Example: a.example("init shop.yaml", "init docs.yaml --url https://example.org/docs/"), Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, arguments []string) error {
			path := append(arguments, "pipeline.yaml")[0]
			if err := config.CheckLocalPath("init", path); err != nil {
				return pipeline.UsageError(err.Error())
			}
			if filepath.Ext(path) == "" {
				path += ".yaml"
			}
			if parsed, err := url.Parse(site); site != "" && (err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https") {
				return pipeline.UsageError("--url takes a whole URL, such as https://example.org/")
			}
			if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
				return pipeline.UsageError(path + " exists already; name another file")
			}
			if err := writeStarter(path, site); err != nil {
				return err
			}
			file := config.File{Path: path, Command: a.name}
			return a.print(map[string]string{"file": path}, report.Pass, func() {
				fmt.Fprintf(a.stdout, "Wrote %s. Next:\n  %s\n  %s\n", path, file.Hint("try", demo.FirstPage(site)), file.Hint("run"))
			})
		},
	}
	command.Flags().StringVar(&site, "url", "", "the first page of your site (default: a small shop that is built in)")
	return command
}

func writeStarter(path, site string) error {
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	text := "# yaml-language-server: $schema=" + schemaFile + "\n" + demo.Starter(path, site)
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
