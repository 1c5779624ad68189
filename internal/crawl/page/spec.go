package page

import (
	"github.com/crawlgate/crawlgate/internal/crawl/extract"
)

// Spec is what a user has said of a kind of page: a crawler.Page, which documents the fields.
type Spec struct {
	Item        string
	Rows, Empty *extract.Selector
	Fields      map[string]extract.Selector
	Where       string
	Follow      []FollowSpec
	Paginate    *PaginateSpec
	Render      *RenderSpec
	Parse       func(*Reading) error
	// Given names the values that starts carry to it.
	Given []string
}

// FollowSpec is a crawler.Follow.
type FollowSpec struct {
	extract.Selector
	Page  string
	Carry []string

	URL     *extract.Selector
	Method  string
	Body    *extract.Selector
	Headers map[string]extract.Selector
	Form    *extract.Selector
	Values  map[string]extract.Selector
}

// PaginateSpec is a crawler.Paginate.
type PaginateSpec struct {
	Param  string
	Start  *int64
	Step   int64
	Next   *extract.Selector
	Until  string
	Form   *extract.Selector
	Values map[string]extract.Selector
}
