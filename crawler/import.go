package crawler

import (
	"cmp"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/crawlgate/crawlgate/internal/crawl/imports"
	"github.com/crawlgate/crawlgate/internal/crawl/page"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
	"github.com/crawlgate/crawlgate/internal/problem"
)

// compile returns false for an import of which nothing more can be checked.
func (i Import) compile(n int, pages *page.Compiler, problems *problem.List) (imports.Import, bool) {
	path := problem.Path{"imports"}.At(n)
	compiled := imports.Import{Number: n + 1, Name: cmp.Or(userInfo.ReplaceAllStringFunc(i.CSV, withoutUser), "mongodb:"+i.Collection)}
	if i.Item == "" {
		problems.Add(path, "an import needs item: the item type that its rows become")
		return compiled, false
	}
	for name, selector := range i.Fields {
		if selector.CSS+selector.XPath != "" {
			problems.Add(path.In("fields", name), `an imported row is not HTML; to read a column write {json: "$['%s']"}`, cmp.Or(selector.CSS, "NAME"))
			i.Fields = nil
		}
	}
	compiled.Kind = pages.Import(i.Item, i.Fields, path)
	file := imports.CSV{Path: i.CSV, Header: i.header(), Separator: i.Separator, Encoding: i.Encoding, Kind: compiled.Kind}
	compiled.Source = &file
	switch {
	case (i.CSV == "") == (i.MongoDB == ""):
		problems.Add(path, "an import has either csv or mongodb")
	case i.CSV != "" && (i.Collection != "" || i.Filter != nil || i.Sort != nil), i.MongoDB != "" && (i.Separator+i.Encoding != "" || i.Headers != nil):
		problems.Add(path, "collection, filter and sort go with mongodb; separator, encoding and headers go with csv")
	case i.Separator != "" && utf8.RuneCountInString(i.Separator) != 1:
		problems.Add(path.In("separator"), `a separator is one character, such as ";" or "\t"`)
	case i.IsURL():
		var err error
		file.URL, err = weburl.ParseWritten(compiled.Name)
		problems.Nest(path.In("csv"), err)
	case i.MongoDB != "":
		collection := imports.Mongo{URI: i.MongoDB, Collection: i.Collection, Filter: i.Filter, Sort: i.Sort}
		collection.Check(path, problems)
		compiled.Kind.Tolerate("_id") // every document has one
		compiled.Source = collection
	}
	checkEncoding(i.Encoding, path, problems)
	checkHeaders(i.Headers, path.In("headers"), problems)
	return compiled, true
}

func withoutUser(schemeAndUser string) string {
	scheme, _, _ := strings.Cut(schemeAndUser, "://")
	return scheme + "://"
}

// header returns the headers and the credentials for the CSV's own host.
func (i Import) header() http.Header {
	header := http.Header{}
	if authorization := basicAuthorization(i.CSV); authorization != "" {
		header.Set("Authorization", "Basic "+authorization)
	}
	for name, value := range i.Headers {
		header.Set(name, value)
	}
	return header
}
