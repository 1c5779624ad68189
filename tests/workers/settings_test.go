package workers_test

import (
	"testing"

	"github.com/crawlgate/crawlgate/internal/testing/rig"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

func TestWorkerKeepsToTheLeadersPaceAndSecrets(t *testing.T) {
	t.Parallel()
	settings := "delay: ${DELAY}\n  headers: {X-Api-Key: \"${API_KEY}\"}"
	c := newCluster(t, testenv.Mongo(t), numbered(settings, "", rig.Serve(t, &recorder{})+"/{1..9}"), "DELAY=1ms", "API_KEY=first-secret-1234")
	hasty, stranger, leader := c.Start("worker", file, "--var", "DELAY=0s"), c.Start("worker", file, "--var", "API_KEY=other-secret-5678"), c.lead("run")
	rig.UntilLogged(t, hasty, "its pace is not the leader's")
	rig.UntilLogged(t, stranger, "a secret has changed")
	c.workers(1)
	leader.Wait().Expect(0)
}
