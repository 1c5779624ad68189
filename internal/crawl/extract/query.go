package extract

import (
	"regexp"
	"slices"
)

// Query is a compiled Selector. It is safe for concurrent use.
type Query struct {
	steps
	Traits

	source       source
	alternatives []*Query // of First, in place of a source
	parts        []*Query // all the selectors inside it
	path         *jsonPath
	needs        Format
	cssText      string // without ::text or ::attr
	isDirect     bool   // it has one source, and no chain of them
	firstOnly    bool   // no step looks beyond the first hit
	isDefault    bool   // what it finds only stands in for a match
}

// Traits are what a page must know of a query, and of all the selectors inside it, before it is run.
type Traits struct {
	// Reads names the fields that it reads, and Uses says what it reads beside those and the page.
	Reads []string
	Uses  Facts
	// Headers names the response headers that it reads, and XHRs holds the regexes by which it picks replies.
	Headers []string
	XHRs    []*regexp.Regexp
	// MayDefault is set if it may give a value that the page did not, and ExpectsBlank if its expression says what a blank field means.
	MayDefault, ExpectsBlank bool
}

// Needs is that of its Selector.
func (q *Query) Needs() Format { return q.needs }

// MarkJoinedDigits prepares the query of a field that others are made from. It is a part of compiling.
func (q *Query) MarkJoinedDigits() {
	q.isRead = q.use == One
	for _, alternative := range q.alternatives {
		alternative.MarkJoinedDigits()
	}
}

func (q *Query) isComputed() bool { return q.Reads != nil || q.Uses&^UsesExpr != 0 }

func (q *Query) startsAtJSON() bool {
	return q.path != nil && (q.needs == JSON || q.needs == Either) && !q.IsNested()
}

// Members returns the members of a JSON row at which the query starts.
func (q *Query) Members() []string {
	names := slices.Clone(q.Reads)
	if q.startsAtJSON() {
		names = append(names, q.path.firstName())
	}
	for n, part := range q.parts {
		if n == 0 || q.Selector.Rows == nil {
			names = append(names, slices.DeleteFunc(part.Members(), func(name string) bool { return slices.Contains(part.Reads, name) })...)
		}
	}
	return names
}
