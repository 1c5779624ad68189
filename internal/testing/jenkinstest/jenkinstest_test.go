package jenkinstest

import (
	"strings"
	"testing"
)

func TestMalformedFilesAreRefused(t *testing.T) {
	for want, text := range map[string]string{
		"startup failed":       `pipeline { agent any; stages { stage('a') { steps { sh 'it's' } } } }`,
		"shh is not allowed":   `pipeline { agent any; stages { stage('a') { steps { shh 'true' } } } }`,
		"secrets too, into th": `pipeline { agent any; stages { stage('a') { steps { sh "echo ${env.HOME}" } } } }`,
	} {
		if _, err := Try(t, Build{Jenkinsfile: text, Workspace: t.TempDir()}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", text, err, want)
		}
	}
}
