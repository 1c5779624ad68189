// Package crawler fetches a site politely, turns its pages into validated items,
// and keeps count of every URL and item.
//
// A [Spider] says what to fetch and what each kind of page yields; a pipeline
// file is read straight into one. [Collect] runs it in memory. To run it with
// storage, resume and gates, hand it to cmd.Main.
package crawler

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/page"
	"github.com/crawlgate/crawlgate/items"
)

// Spider describes a crawl.
type Spider struct {
	Start []Start         `yaml:"start" doc:"Where the crawl begins."`
	Pages map[string]Page `yaml:"pages" doc:"What each kind of page yields."`

	Concurrency int           `yaml:"concurrency" doc:"Requests in flight in all, for each process. Default 64."`
	PerHost     int           `yaml:"per_host" doc:"Requests in flight to one host. Default 4."`
	Delay       time.Duration `yaml:"delay" doc:"The least time between two requests to one host. A longer Crawl-delay in robots.txt wins."`

	Hosts           []string          `yaml:"hosts" doc:"Further hosts in scope, such as cdn.example.org, *.example.org or example.org:8080. The start hosts, with and without www., always are."`
	Headers         map[string]string `yaml:"headers" doc:"Request headers. All but Accept*, User-Agent and the like go only to credential_hosts."`
	CredentialHosts []string          `yaml:"credential_hosts" doc:"The hosts that get headers such as Authorization. Default: the start hosts."`
	UserAgent       string            `yaml:"user_agent" doc:"The User-Agent header. Its first word picks the rules in robots.txt."`
	Proxy           []string          `yaml:"proxy" doc:"One or more http, https or socks5 proxies, used in turn. Default: HTTP_PROXY and HTTPS_PROXY."`
	Timeout         time.Duration     `yaml:"timeout" doc:"The longest that one request may take, body included. Default 30s."`
	Retries         *int              `yaml:"retries" doc:"Further tries after a network error, 408, 429, 5xx or broken JSON. Default 3."`
	Robots          *bool             `yaml:"robots" doc:"Whether to obey robots.txt. Default true."`
	Login           *Login            `yaml:"login" doc:"A form to submit before the first page, and whenever the login expires."`
	OAuth2          *OAuth2           `yaml:"oauth2" doc:"Get a token by OAuth 2.0's client credentials, and send it to the hosts that get credentials."`
	Cookies         *bool             `yaml:"cookies" doc:"Whether to send back the cookies that sites set. Default true."`

	MaxItems    int64  `yaml:"max_items" doc:"Stop after storing exactly this many items."`
	MaxPages    int64  `yaml:"max_pages" doc:"Stop after requesting exactly this many pages."`
	MaxDepth    *int   `yaml:"max_depth" doc:"Follow links this far from a start URL, which is at depth 0. Pagination and redirects add no depth."`
	MaxPageSize Size   `yaml:"max_page_size" doc:"A larger page, packed or unpacked, is lost. Default 64MiB."`
	Encoding    string `yaml:"encoding" doc:"The charset of every page, in place of what the site declares."`
	Revalidate  bool   `yaml:"revalidate" doc:"Send conditional requests, and reuse the earlier items and links of a page that answers 304."`

	Browser string `yaml:"browser" doc:"For pages with render: the path of Chromium, or the ws:// address of one that runs on this machine. Default: the one on PATH."`
	Tabs    int    `yaml:"tabs" doc:"Pages that are rendered at once, in each process. Default 4."`

	Files       string   `yaml:"files" doc:"Where fields of type file are stored: a folder, s3://BUCKET/PATH or gs://BUCKET/PATH. Default files/ in the data folder."`
	MaxFileSize FileSize `yaml:"max_file_size" doc:"A larger file is lost. Default 2GiB."`

	// Items are the item types that pages and imports yield.
	Items []*items.Type `yaml:"-"`
	// Imports feed item types from files and collections.
	Imports []Import `yaml:"-"`
	// Validation holds the time zone and any custom rules. A pipeline file's timezone wins.
	Validation items.Options `yaml:"-" json:"-"`
	// Date is what expressions see as date, as YYYY-MM-DD. The default is today. A run sets its own.
	Date string `yaml:"-" json:"-"`
	// Secrets, by name, are kept out of stored URLs and items.
	Secrets map[string]string `yaml:"-" json:"-"`
	// Variant names whatever else decides what the site answers, such as the account that Prepare
	// signs for. Pages of one variant are never reused for another.
	Variant string `yaml:"-" json:"-"`
	// Prepare may change each request just before it is sent, for example to sign it.
	Prepare func(*http.Request) error `yaml:"-" json:"-"`
}

// Start is one or more first URLs.
type Start struct {
	URL     string `yaml:"url" doc:"A URL. {1..50} is a range, {01..12} keeps its zeros, and {0..500..50} has a step."`
	Sitemap string `yaml:"sitemap" doc:"The URL of a sitemap, a sitemap index, or a robots.txt that names them."`
	Match   string `yaml:"match" doc:"With sitemap: a regex that a listed page's URL must match."`
	Page    string `yaml:"page" doc:"The kind of page that the URLs lead to."`
	Method  string `yaml:"method" doc:"The HTTP method. Default GET, or POST with a body."`
	Body    string `yaml:"body" doc:"The request's body: JSON or a URL-encoded form. It may hold ranges too."`

	Headers map[string]string `yaml:"headers" doc:"Headers for these requests and their paginations, beside crawl.headers."`
	Each    *Each             `yaml:"each" doc:"Lists of values by name, or a CSV file. Each combination or row fills {name} in the URL, body and headers, and is carried to the page."`
}

// Each holds the values that a start is asked for with: every combination of Lists, or each row of File.
type Each struct {
	Lists map[string][]string `yaml:",map"`
	File  string
}

// UnmarshalText reads the name of a file.
func (e *Each) UnmarshalText(text []byte) error {
	e.File = string(text)
	return nil
}

// Selector says where a value is on a page: in a source such as CSS, XPath, JSON, Label, Schema or Expr, or in the First of
// several. Steps such as Attr, Regex, Func and Default then apply. docs/reference.md describes each.
type Selector = extract.Selector

// CSS returns a selector that is only CSS.
func CSS(selector string) Selector { return Selector{CSS: selector} }

// Page says what one kind of page yields.
type Page struct {
	Item     string              `yaml:"item" doc:"The item type that the page yields."`
	Rows     *Selector           `yaml:"rows" doc:"Selects one element or JSON value for each item. Without it the page is one item."`
	Empty    *Selector           `yaml:"empty" json:",omitempty" doc:"Selects what the site shows when it has no rows, such as a notice. Such a page is not counted as empty, and may end a pagination."`
	Fields   map[string]Selector `yaml:"fields" doc:"Where each field is. A JSON row's other declared fields are read by name."`
	Where    string              `yaml:"where" json:",omitempty" var:"expr" doc:"An expression. A row of which it is false is left out, and not followed."`
	Follow   []Follow            `yaml:"follow" doc:"The links to follow."`
	Paginate *Paginate           `yaml:"paginate" doc:"How to reach the next page of the same kind."`
	Render   *Render             `yaml:"render" json:",omitempty" doc:"true loads the page in a browser, and reads it once its requests have ended and its scripts have come to rest."`

	// Parse runs after the selectors, for whatever they cannot say. An error
	// or a panic loses that page only.
	Parse func(*Response) error `yaml:"-" json:"-"`
}

// Render loads a page in headless Chromium. Its zero value is render: true.
type Render struct {
	Wait    *Selector     `yaml:"wait" doc:"Selects something without which the page is not ready."`
	Scroll  *bool         `yaml:"scroll" doc:"true scrolls down until nothing new comes, and false takes only the rows that need no scrolling."`
	Click   string        `yaml:"click" doc:"The CSS selector of a button such as \"more\", which is clicked until nothing new comes."`
	Ignore  string        `yaml:"ignore" doc:"A regex for the URLs, or the GraphQL operations, of requests that the page does not need. They are not sent. It also excuses a GraphQL error whose path, such as product.reviews, it matches."`
	Timeout time.Duration `yaml:"timeout" json:"-" doc:"A page that is not ready by then is lost. Waiting for a turn at a host does not count. Default 30s, or 5m with scroll or click."`

	// Off is render: false.
	Off bool `yaml:"-"`
}

// UnmarshalText reads true or false.
func (r *Render) UnmarshalText(text []byte) error {
	on, err := strconv.ParseBool(string(text))
	if r.Off = !on; err != nil {
		return fmt.Errorf("render is true, false, or a map such as {scroll: true}, and not %q", text)
	}
	return nil
}

func (r *Render) spec() *page.RenderSpec {
	if r == nil || r.Off {
		return nil
	}
	return &page.RenderSpec{Wait: r.Wait, Scroll: r.Scroll, Click: r.Click, Ignore: r.Ignore, Timeout: r.Timeout}
}

// Follow selects links. Of an element it reads href.
type Follow struct {
	Selector `yaml:",inline"`
	Page     string   `yaml:"page" doc:"The kind of page that the links lead to."`
	Carry    []string `yaml:"carry" doc:"Look for the link inside each row, and hand these fields to the next page's item."`

	URL     *Selector           `yaml:"url" json:",omitempty" doc:"The URL to ask for, or a selector or an expression that gives it."`
	Method  string              `yaml:"method" json:",omitempty" doc:"The HTTP method. Default GET, or POST with a body."`
	Body    *Selector           `yaml:"body" json:",omitempty" short:"value" doc:"The request's body. Plain text is sent as it is."`
	Headers map[string]Selector `yaml:"headers" json:",omitempty" short:"value" doc:"The request's own headers. Plain text is sent as it is."`
	Form    *Selector           `yaml:"form" json:",omitempty" doc:"Selects a form, or the button to press in it, which is submitted as a browser would."`
	Values  map[string]Selector `yaml:"values" json:",omitempty" short:"value" doc:"What to type into the form, by input name. Plain text is typed as it is."`
}

// Paginate leads from a page to the next of its kind.
type Paginate struct {
	Param string    `yaml:"param" doc:"The query parameter that holds the page number, offset or cursor; or that member of the request's body, if the body has it."`
	Start *int64    `yaml:"start" doc:"The first number, unless the URL has one. Default 1."`
	Step  int64     `yaml:"step" doc:"What is added for each page. Default 1."`
	Next  *Selector `yaml:"next" doc:"Selects the next page's URL or, with param, its cursor."`
	Until string    `yaml:"until" enum:"known" doc:"known stops at a page whose keys, or without an item whose links, were all loaded before."`

	Form   *Selector           `yaml:"form" json:",omitempty" doc:"Selects a form to submit for as long as next matches. If next is a button or an ASP.NET link, it is pressed."`
	Values map[string]Selector `yaml:"values" json:",omitempty" short:"value" doc:"What to type into the form, by input name. Plain text is typed as it is."`
}

// Login is a form that opens a session.
type Login struct {
	URL     string            `yaml:"url" doc:"The page with the form."`
	Form    map[string]string `yaml:"form" doc:"The values to type, by input name. Hidden inputs are sent as they are."`
	Success Selector          `yaml:"success" doc:"Something that only a logged-in visitor sees on the page that follows."`
}

// OAuth2 is a client of an OAuth 2.0 server.
type OAuth2 struct {
	TokenURL     string   `yaml:"token_url" doc:"The URL that gives out tokens."`
	ClientID     string   `yaml:"client_id" doc:"The client's id."`
	ClientSecret string   `yaml:"client_secret" secret:"true" doc:"The client's secret."`
	Scopes       []string `yaml:"scopes" doc:"The scopes to ask for."`
}

// Import feeds an item type from outside a crawl.
type Import struct {
	Item       string              `yaml:"item" doc:"The item type that the rows become."`
	CSV        string              `yaml:"csv" doc:"A CSV file: a path, a URL, s3://... or gs://.... Outside a URL, * in its name stands for several files."`
	JSONL      string              `yaml:"jsonl" doc:"A JSON Lines file, such as a Scrapy feed, named as for csv."`
	Parquet    string              `yaml:"parquet" doc:"A Parquet file, named as for csv."`
	XLSX       string              `yaml:"xlsx" doc:"An Excel workbook, named as for csv."`
	Sheet      string              `yaml:"sheet" doc:"The workbook's sheet. Default: the visible one that has the item's columns."`
	Separator  string              `yaml:"separator" doc:"The CSV's separator. Default: whichever of , ; tab and | the header uses."`
	Encoding   string              `yaml:"encoding" doc:"The charset of a CSV or JSON Lines file. Default UTF-8."`
	Headers    map[string]string   `yaml:"headers" doc:"Request headers for the file's URL. They go to no other host."`
	MongoDB    string              `yaml:"mongodb" doc:"A MongoDB URI that names a database."`
	Collection string              `yaml:"collection" doc:"The collection to read."`
	Filter     json.RawMessage     `yaml:"filter" doc:"A MongoDB query, in extended JSON."`
	Sort       json.RawMessage     `yaml:"sort" doc:"A MongoDB sort, such as {_id: -1}. Of two documents with one key the first stays."`
	Fields     map[string]Selector `yaml:"fields" doc:"Selectors for fields that are not read by name. Each row is seen as a JSON object."`
	Where      string              `yaml:"where" var:"expr" doc:"An expression. A row of which it is false is left out."`
}

// Size is a number of bytes, written as 500000, 500kB or 64MiB.
type Size int64

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size == 0 || size > math.MaxInt32 {
		return fmt.Errorf("%q is not a size below 2GiB, such as 500kB or 64MiB", text)
	}
	*s = Size(size)
	return nil
}

// FileSize is a Size that need not fit in memory.
type FileSize int64

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *FileSize) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size == 0 || size >= math.MaxInt64 {
		return fmt.Errorf("%q is not a size such as 20MB or 5GiB", text)
	}
	*s = FileSize(size)
	return nil
}
