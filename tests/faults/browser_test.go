//go:build linux

package faults_test

import (
	"strings"
	"testing"

	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/rig"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// The products are rendered here, and each has a photo to download.
func TestSoakOfRenderedPagesAndFiles(t *testing.T) {
	testenv.OnlyInSoak(t)
	testenv.Program(t, "chromium-headless-shell")
	t.Parallel()
	w := newWorld(t, false, *seed, func(w *world) {
		w.site.needsBrowser = true
		w.pipeline = strings.NewReplacer(
			"      item: product\n", "      item: product\n      render: true\n",
			"price: .price,", `price: .price, photo: "img::attr(src)",`,
			"{id: int, price:", "{id: int, photo: file, price:",
		).Replace(w.pipeline)
	})
	faults := w.aimed("crawl", "kill -9", "SIGINT", "full disk", "file size limit", "site resets", "site stalls", "site lies")
	w.suffer(append(faults, fault{"browser crash", 1, []string{"crawl"}, []int{0}, w.killBrowser})...)
	if names := storedFiles(t, w.Folder); len(names) != 2*listPages*perList {
		t.Errorf("%d files are stored, for two editions of %d products", len(names), listPages*perList)
	}
	rig.Until(t, "every browser and its profile had gone", func() bool {
		profiles, processes := rig.Browsers(w.Folder)
		return len(profiles)+len(processes) == 0
	})
}

func (w *world) killBrowser(*clitest.Process) bool { return rig.KillBrowsers(w.Folder) > 0 }
