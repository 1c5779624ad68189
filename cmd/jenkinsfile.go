package cmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crawlgate/crawlgate/internal/pipeline"
	"github.com/crawlgate/crawlgate/internal/report"
	"github.com/crawlgate/crawlgate/jenkins"
)

func jenkinsfileCommand(a *app) *cobra.Command {
	job := jenkins.Job{Values: map[string]string{}}
	var credentials []string
	command := &cobra.Command{
		Use: "jenkinsfile PIPELINE.yaml...", Short: "Print a Jenkinsfile that runs pipelines on a schedule, with a stage for each step",
		Example: a.example("jenkinsfile shop.yaml > Jenkinsfile", `jenkinsfile shop.yaml forum.yaml --cron "H 4 * * *" --credential WAREHOUSE`),
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, paths []string) error {
			for _, path := range paths {
				session, err := a.open(path)
				if err != nil {
					return err
				}
				job.Pipelines = append(job.Pipelines, describeForJenkins(session, credentials, job.Values))
			}
			text, err := jenkins.Jenkinsfile(job)
			if err != nil {
				return pipeline.UsageError(err.Error())
			}
			for _, described := range job.Pipelines {
				if described.Secrets != nil {
					fmt.Fprintf(a.stderr, "%s needs these \"Secret text\" credentials in Jenkins: %s\n", described.File, strings.Join(described.Secrets, ", "))
				}
			}
			return a.print(map[string]string{"jenkinsfile": text}, report.Pass, func() { fmt.Fprint(a.stdout, text) })
		},
	}
	flags := command.Flags()
	flags.StringVar(&job.Cron, "cron", "H 2 * * *", "the schedule, in Jenkins' syntax")
	flags.StringVar(&job.Agent, "agent", "", "the `LABEL` of the agent that keeps the data folder (default: any agent)")
	flags.StringVar(&job.Program, "program", a.name, "the command on the agent")
	flags.StringVar(&job.Data, "data", "", "the `DIR` for history and embedded databases, outside the workspace (default: crawlgate/<job> in the agent's home)")
	flags.StringArrayVar(&credentials, "credential", nil, "a further variable to take from a Jenkins credential of the same `NAME`; may be repeated")
	a.addVarFlag(command)
	return command
}

// describeForJenkins also adds the values of --var that are no secrets to values.
func describeForJenkins(session *pipeline.Session, credentials []string, values map[string]string) jenkins.Pipeline {
	file := session.File
	described := jenkins.Pipeline{File: file.Path, Name: session.Name, Store: file.Written("store"), Warehouse: file.Written("warehouse")}
	for _, variable := range session.Variables() {
		switch value, given := session.Options.Vars[variable.Name]; {
		case given && value == "":
			values[variable.Name] = ""
		case variable.Secret || slices.Contains(credentials, variable.Name):
			described.Secrets = append(described.Secrets, variable.Name)
		case given:
			values[variable.Name] = value
		case variable.Required:
			described.Variables = append(described.Variables, variable.Name)
		}
	}
	return described
}
