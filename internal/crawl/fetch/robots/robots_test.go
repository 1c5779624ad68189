package robots

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// The expectations are those of google/robotstxt-spec-test.
func TestPublicExpectations(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "public/robotstxt"), "*.textproto"))
	quoted := regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	token := regexp.MustCompile(`(?m)^\s*#.*|(\w+):\s*((?:` + quoted.String() + `\s*)+|\w+)|\}`)
	standard, all := 0, 0
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		fields := map[string]string{}
		for _, match := range token.FindAllStringSubmatch(string(text), -1) {
			if fields[match[1]] = match[2]; strings.HasPrefix(match[2], `"`) {
				fields[match[1]] = ""
				for _, piece := range quoted.FindAllString(match[2], -1) {
					plain, _ := strconv.Unquote(piece)
					fields[match[1]] += plain
				}
			}
			if match[0] != "}" || fields["expected_outcome"] == "" {
				continue
			}
			if all++; fields["test_type"] != "GOOGLE_SPECIFIC" {
				standard++
				_, path, _ := strings.Cut(strings.TrimPrefix(fields["testurl"], "http://"), "/")
				rules := Parse([]byte(fields["robotstxt"]), fields["useragent"])
				if got := rules.Allows("/" + path); got != (fields["expected_outcome"] == "ALLOWED") {
					t.Errorf("%s: %q for %s at %s: allowed is %v", filepath.Base(file), fields["robotstxt"], fields["useragent"], fields["testurl"], got)
				}
			}
			fields["expected_outcome"], fields["test_type"] = "", ""
		}
	}
	if t.Logf("%d standard expectations of %d", standard, all); all != 146 {
		t.Errorf("read %d expectations, want 146", all)
	}
}

func TestRules(t *testing.T) {
	rules := Parse([]byte("User-agent: *\nDisallow: /\n\nUser-agent: crawlgate\nnonsense\nCrawl-delay: 1.5\nDisallow: /~joe\nDisallow: /a*b\nDisallow: /secret\nDisallow: /tie\nAllow: /tie\n"), "Mozilla/5.0 (compatible; Crawlgate/1.0)")
	for path, want := range map[string]bool{"/": true, "/%7ejoe": false, "/x/ab": true, "/a/b": false, "/%73ecret": false, "/tie": true} {
		if rules.Allows(path) != want {
			t.Errorf("%s: allowed is %v", path, !want)
		}
	}
	if rules.Delay != 1500*time.Millisecond {
		t.Errorf("delay %v", rules.Delay)
	}
}

func FuzzOwnGroupDecides(f *testing.F) {
	f.Add("User-agent: *\nDisallow: /*%$\nCrawl-delay: NaN", "/a%2")
	f.Fuzz(func(t *testing.T, file, path string) {
		rules := Parse([]byte(file), "bot")
		rules.Allows(path)
		if rules.Delay < 0 {
			t.Errorf("delay %v", rules.Delay)
		}
		own := Parse([]byte(file+"\nDisallow: /x\nUser-agent: the_only_one\nDisallow: /"), "the_only_one")
		if !strings.Contains(strings.ToLower(file), "the_only_one") && path != "robots.txt" && own.Allows("/"+path) {
			t.Errorf("%q is allowed", path)
		}
	})
}
