package crawler_test

import (
	"fmt"
	"testing"

	"github.com/crawlgate/crawlgate/crawler"
)

func TestLinksThatOnlyARouteTellsApartAreLost(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		links         []string
		fetched, lost int
	}{
		{[]string{"#!/1", "#/2"}, 1, 2},
		{[]string{"/app#!/1", "/app#!/2", "/app#!/2", "/about"}, 2, 2},
		{[]string{"#!", "#/", "#top"}, 1, 0},
		{[]string{"/shirt#/red", "/mug#/red", "/mug#/red"}, 3, 0},
		{[]string{"/shirt", "/shirt#/red", "/shirt#/blue"}, 2, 0},
		{[]string{"#/reviews", "#/details", "/about"}, 2, 0},
	} {
		s := newSite(t, routes{"/": page("home", c.links...), "*": ownPath})
		crawl(t, headings(s.URL)).stats(fmt.Sprint("page_fetched_count=", c.fetched), fmt.Sprint("page_lost_reason_count/needs_browser=", c.lost))
	}
}

func TestNextPageThatIsOnlyARouteIsLost(t *testing.T) {
	t.Parallel()
	spider := headings(newSite(t, routes{"/": page("one", "/list#/top"), "/list": page("two", "#/page-3")}).URL)
	list := spider.Pages["page"]
	list.Follow, list.Paginate = nil, &crawler.Paginate{Next: new(crawler.CSS("a"))}
	spider.Pages["page"] = list
	crawl(t, spider).rows("one", "two").stats("paginate/lost_count=1")
}

func TestStartsMustDifferBeforeTheFragment(t *testing.T) {
	t.Parallel()
	for starts, valid := range map[[2]string]bool{
		{"/#!/a", "/#!/b"}: false, {"/", "/#/b"}: false, {"/a", "/#page={1..3}"}: false, {"/a#!/x", "/b#!/y"}: true, {"/#top", "/#end"}: true, {"/{1..3}#!/x", "/"}: true,
	} {
		if _, err := crawler.New(headings("http://shop.test"+starts[0], "http://shop.test"+starts[1])); (err == nil) != valid {
			t.Errorf("%v: got %v", starts, err)
		}
	}
}
