package jenkins

import (
	"cmp"
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"text/template"

	"github.com/crawlgate/crawlgate/internal/shell"
	"github.com/crawlgate/crawlgate/internal/verdict"
)

//go:embed Jenkinsfile.tmpl
var jenkinsfileText string

var jenkinsfileTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("Jenkinsfile").Funcs(template.FuncMap{
		"groovy":   groovyEscapes.Replace,
		"shell":    shell.Escape,
		"argument": shell.NoFlag,
	}).Parse(jenkinsfileText))
})

var (
	// For the inside of '...' and '''...''' in Groovy.
	groovyEscapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`)

	plainWord = regexp.MustCompile(`^[\w./-]+$`)
	reference = regexp.MustCompile(`\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}`)
)

// Jenkinsfile returns a declarative pipeline that runs the job's pipelines on
// a schedule, one Jenkins stage for each of theirs. A failed gate makes the
// build FAILURE and a warning makes it UNSTABLE.
func Jenkinsfile(job Job) (string, error) {
	job.Program, job.Cron = cmp.Or(job.Program, "crawlgate"), cmp.Or(job.Cron, "H 2 * * *")
	if err := job.check(); err != nil {
		return "", err
	}
	file, name := `"$CRAWLGATE_FILE"`, "$CRAWLGATE_PIPELINE"
	if len(job.Pipelines) == 1 {
		file, name = shellWord(shell.NoFlag(job.Pipelines[0].File)), shell.Escape(job.Pipelines[0].Name)
	}
	type stage struct{ Name, Command string }
	var stages []stage
	for _, step := range verdict.Stages {
		stages = append(stages, stage{step, fmt.Sprintf(`%s %s %s --run "$CRAWLGATE_RUN" --out "$CRAWLGATE_DATA/output/%s/$CRAWLGATE_RUN"`,
			shellWord(job.Program), step, file, name)})
	}
	var text strings.Builder
	err := jenkinsfileTemplate().Execute(&text, struct {
		Job
		Matrix                        bool
		Stages                        []stage
		Secrets, Variables, Databases []string
		WarnedMark                    string
	}{job, len(job.Pipelines) > 1, stages, job.secrets(), job.unsetVariables(), job.collect(Pipeline.databases), warnedMark})
	return text.String(), err
}

// shellWord uses double quotes, as single ones would be escaped again for Groovy.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return `"` + shell.Escape(text) + `"`
}

// databases returns, for the inside of "..." in sh, each address that may name
// a file. A server's address is left out, as it may hold a password.
func (p Pipeline) databases() []string {
	var words []string
	for _, address := range []string{p.Store, p.Warehouse} {
		first := reference.FindStringSubmatch(address)
		switch {
		case first == nil && !namesFile(address):
		case namesFile(address), strings.HasPrefix(address, first[0]) && namesFile(first[2]):
			words = append(words, shellExpansion(address))
		case strings.HasPrefix(address, first[0]):
			words = append(words, "${"+first[1]+":-}")
		}
	}
	return words
}

func namesFile(address string) bool {
	return strings.HasPrefix(address, "sqlite:") || strings.HasPrefix(address, "duckdb:")
}

// shellExpansion lets sh fill in the variables of a setting, and nothing else.
func shellExpansion(setting string) string {
	var word strings.Builder
	references := reference.FindAllStringSubmatch(setting, -1)
	for i, literal := range reference.Split(setting, -1) {
		word.WriteString(shell.Escape(literal))
		if i < len(references) {
			fmt.Fprintf(&word, `${%s:-%s}`, references[i][1], shell.Escape(references[i][2]))
		}
	}
	return word.String()
}
