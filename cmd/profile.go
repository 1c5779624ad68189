package cmd

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/crawlgate/crawlgate/internal/config"
	"github.com/crawlgate/crawlgate/internal/pipeline"
	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/report"
)

// profileFlags are the flags that say how to read a file.
type profileFlags struct {
	separator, encoding, zone string
	formats                   []string
}

func profileCommand(a *app) *cobra.Command {
	var given profileFlags
	var suggest bool
	command := &cobra.Command{
		Use: "profile FILE", Short: "Profile the columns of a CSV, JSON Lines or Parquet file",
		Example: a.example("profile books.csv", "profile books.parquet --suggest", "profile sales.csv --format day=%d/%m/%Y --format total=1.234,56"),
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			if err := config.CheckLocalPath("profile", arguments[0]); err != nil {
				return pipeline.UsageError(err.Error())
			}
			options, err := given.options()
			if err != nil {
				return err
			}
			profile, err := quality.ProfileFile(command.Context(), arguments[0], options)
			if _, inFile := errors.AsType[*quality.FileError](err); inFile {
				return pipeline.UsageError(err.Error())
			} else if err != nil {
				return err
			}
			if suggest {
				checks := quality.Suggest(profile)
				return a.print(map[string]string{"checks": checks}, report.Pass, func() { fmt.Fprint(a.stdout, checks) })
			}
			return a.print(profile, report.Pass, func() { report.PrintProfile(a.stdout, profile) })
		},
	}
	flags := command.Flags()
	flags.BoolVar(&suggest, "suggest", false, "print a checks block that passes on this data")
	flags.StringVar(&given.separator, "separator", "", "a CSV file's separator, or tab (default: the one that its header uses)")
	flags.StringVar(&given.encoding, "encoding", "", "the file's charset (default: UTF-8)")
	flags.StringVar(&given.zone, "timezone", "UTC", "the `ZONE` of times without an offset")
	flags.StringArrayVar(&given.formats, "format", nil, "how to read a column, as `COLUMN=FORMAT` with a field's format; may be repeated")
	return command
}

func (f profileFlags) options() (options quality.FileOptions, err error) {
	options = quality.FileOptions{Encoding: f.encoding, Formats: map[string]string{}}
	switch letters := []rune(strings.NewReplacer("tab", "\t", `\t`, "\t").Replace(f.separator)); len(letters) {
	case 0:
	case 1:
		options.Separator = letters[0]
	default:
		return options, pipeline.UsageError("--separator takes one character, or tab")
	}
	if options.Zone, err = time.LoadLocation(f.zone); err != nil || f.zone == "Local" {
		return options, pipeline.UsageError("--timezone takes an IANA name, such as Europe/Berlin")
	}
	for _, pair := range f.formats {
		column, format, found := strings.Cut(pair, "=")
		if !found {
			return options, pipeline.UsageError("--format takes COLUMN=FORMAT, such as day=%d/%m/%Y")
		}
		options.Formats[column] = format
	}
	return options, nil
}
