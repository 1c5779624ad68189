package bench_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/testing/clitest"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

var shopProducts = flag.Int("products", 300, "the size of the rendered shop; its memory is watched at ten times that")

// shop is the site of peers/shop_site.mjs, and what a crawl of it must give.
type shop struct {
	base     string
	Pages    int
	Products []product
}

type product struct {
	ID           int
	Title, Price string
}

// nodeFolder has a peer's script beside the packages that it imports, and node as its program.
func nodeFolder(b *testing.B, script string) *clitest.Folder {
	folder, packages := clitest.NewFolder(b), filepath.Join(testenv.ToolsDir(), "node-peers", "node_modules")
	if _, err := os.Stat(packages); err != nil {
		testenv.Unavailable(b, err)
	}
	folder.Program = testenv.Program(b, "node")
	folder.Copy(local("bench/peers/" + script))
	testenv.Must(b, os.Symlink(packages, folder.Path("node_modules")))
	return folder
}

func serveShop(b *testing.B, products int) shop {
	folder := nodeFolder(b, "shop_site.mjs")
	folder.Run("shop_site.mjs", "site", strconv.Itoa(products)).Expect(0)
	s := shop{base: nginx(b, folder.Path("site"))}
	testenv.Must(b, json.Unmarshal([]byte(folder.Read("site/truth.json")), &s))
	return s
}

// expect compares JSON lines, in any order, with the truth.
func (s shop) expect(b *testing.B, lines string) {
	var got []product
	for line := range strings.Lines(lines) {
		var p product
		testenv.Must(b, json.Unmarshal([]byte(line), &p))
		got = append(got, p)
	}
	if slices.SortFunc(got, func(x, y product) int { return cmp.Compare(x.ID, y.ID) }); !slices.Equal(got, s.Products) {
		b.Fatalf("%d products that are not the %d of truth.json:\n%.1000s", len(got), len(s.Products), lines)
	}
}

// crawl hands run the arguments of a crawl, and checks what that has stored.
func (s shop) crawl(b *testing.B, run func(folder *clitest.Folder, arguments ...string) clitest.Result) {
	folder := clitest.NewFolder(b, "BASE="+s.base, "BROWSER="+testenv.Program(b, "chromium-headless-shell"))
	file := folder.Copy(local("bench/pipelines/shop.yaml"))
	if stats := run(folder, "crawl", file, "--run", "timed", "--json").Expect(0).Report().Stats; stats.Get("page_fetched_count") != float64(s.Pages) || stats.Get("retry/count") > 0 {
		b.Fatalf("want %d pages, each at the first try: %v", s.Pages, stats)
	}
	folder.Run("monitor", file, "--run", "timed").Expect(0)
	folder.Run("export", file, "--run", "timed").Expect(0)
	s.expect(b, folder.Read("output/shop/timed/products.jsonl"))
}

// BenchmarkRenderedShop gives each side four tabs of one browser. It shows no peaks, as GNU time sees only one process.
func BenchmarkRenderedShop(b *testing.B) {
	site := serveShop(b, *shopProducts)
	costs := medians(
		once(func() cost {
			folder := nodeFolder(b, "crawlee_shop.mjs")
			took, result := measure(b, folder, "", "crawlee_shop.mjs", site.base, testenv.Program(b, "chromium-headless-shell"), "4", "products.jsonl")
			result.Expect(0, fmt.Sprintf(`"pages":%d,`, site.Pages))
			site.expect(b, folder.Read("products.jsonl"))
			return cost{time: took.time}
		}),
		func() (took cost) {
			site.crawl(b, func(folder *clitest.Folder, arguments ...string) (result clitest.Result) {
				took, result = measure(b, folder, "", arguments...)
				return result
			})
			return cost{time: took.time}
		},
	)
	compare(fmt.Sprintf("React shop, %d rendered pages", site.Pages), costs[1], "Crawlee with Playwright", costs[0], 3)
}

// BenchmarkRenderedMemory compares the second fifth of a long crawl, when the browser is warm, with the last.
func BenchmarkRenderedMemory(b *testing.B) {
	if _, err := os.Stat("/proc/self/smaps_rollup"); err != nil {
		b.Skip("it reads Linux's /proc")
	}
	site := serveShop(b, 10**shopProducts)
	var samples []cost
	site.crawl(b, func(folder *clitest.Folder, arguments ...string) clitest.Result {
		began, process, ended := time.Now(), folder.Start(arguments...), make(chan clitest.Result)
		go func() { ended <- process.Wait() }()
		for ticks := time.Tick(500 * time.Millisecond); ; {
			select {
			case result := <-ended:
				return result
			case <-ticks:
				samples = append(samples, cost{time.Since(began), memoryOfFamily(strconv.Itoa(process.Process.Pid))})
			}
		}
	})
	fifth := len(samples) / 5
	if fifth == 0 {
		b.Fatal("the crawl was too short to watch; raise -products")
	}
	usual := func(part []cost) cost {
		sorted := slices.SortedFunc(slices.Values(part), func(x, y cost) int { return cmp.Compare(x.mib, y.mib) })
		return cost{part[len(part)-1].time, sorted[len(part)/2].mib}
	}
	early, late := usual(samples[fifth:2*fifth]), usual(samples[len(samples)-fifth:])
	growth := late.mib / early.mib
	addLine(fmt.Sprintf("crawlgate and its browser, late in %d rendered pages", site.Pages), late, "early", early, fmt.Sprintf("memory %.2f×", growth), "1.1×", growth <= 1.1)
}

// memoryOfFamily returns the MiB of a process and all below it. It adds up PSS, in which a shared page counts once. A process that has just ended has none.
func memoryOfFamily(pid string) (mib float64) {
	usage, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup")
	_, line, _ := strings.Cut(string(usage), "\nPss:")
	_, _ = fmt.Sscan(line, &mib)
	mib /= 1024
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			mib += memoryOfFamily(child)
		}
	}
	return mib
}
