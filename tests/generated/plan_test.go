// Package generated makes sites whose truth is known, and looks for a night on which crawlgate loads something else without a warning.
package generated

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// plan is all that decides a site, its pipeline and its nights. The first value of each choice is the plainest.
type plan struct {
	Look       look
	Paging     paging
	End        end
	Detail     detail
	Mode       mode
	Categories []int // the number of products in each
	PerPage    int
	Keyless    bool
	Equal      bool // most prices are the same
	Redirects  bool // links to products lead there by a redirect
	Repeats    bool // the last category lists a product of the first too
	Sifted     bool // the selector takes only the products in stock, and whole pages have none
	Nights     []night
}

type (
	look   string
	paging string
	end    string // what numbered pages answer past their last
	detail string
	mode   string
	fault  string
)

const (
	fullPage look = "page"
	fragment look = "fragment"
	api      look = "json"

	numbered   paging = "numbered"
	byOffset   paging = "offset"
	byNext     paging = "next"
	byPager    paging = "follow"
	byCursor   paging = "cursor"
	linkHeader paging = "link"

	emptyList end = "empty list"
	notice    end = "notice"
	notFound  end = "404"
	lastAgain end = "last page"
	firstPage end = "first page"
	blankEnd  end = "blank"
	nullList  end = "null"

	listOnly detail = "list"
	linked   detail = "links"
	carried  detail = "carry"

	replace    mode = "replace"
	partition  mode = "partition"
	merge      mode = "merge"
	untilKnown mode = "until known"

	captcha     fault = "captcha"
	framed      fault = "captcha in the site's frame"
	foreign     fault = "captcha in another language"
	blank       fault = "empty reply"
	missing     fault = "404"
	renamed     fault = "renamed classes"
	renamedNext fault = "renamed next link"
	hollow      fault = "empty list"
	stale       fault = "the page before"
	cutOff      fault = "cut off"
	broken      fault = "500"
	stall       fault = "stall"
)

// night is what changes before a run.
type night struct {
	Added, Removed, Repriced int
	Fault                    fault
	At                       int  // picks the page among those that can have the fault
	Ban                      bool // once that page has been asked for, every page has the fault
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func newPlan(seed uint64) plan {
	r := rand.New(rand.NewPCG(seed, 12))
	sometimes := func() bool { return r.IntN(3) == 0 }
	p := plan{
		Look: pick(r, fullPage, fullPage, fragment, api), Detail: pick(r, listOnly, linked, carried), Mode: pick(r, replace, replace, partition, merge, untilKnown),
		Paging: pick(r, numbered, numbered, byOffset, byNext, byPager), End: pick(r, emptyList, notice, notFound, lastAgain, firstPage, blankEnd),
		PerPage: 2 + r.IntN(5), Keyless: sometimes(), Equal: sometimes(), Redirects: sometimes(), Repeats: sometimes(), Sifted: sometimes(),
	}
	if p.Look == api {
		p.Paging, p.End = pick(r, numbered, byOffset, byNext, byCursor, linkHeader), pick(r, emptyList, notFound, lastAgain, firstPage, nullList)
	}
	// Large sites are those on which one bad page stays under the limits that are shares.
	p.Categories = []int{3*p.PerPage + r.IntN(pick(r, 10, 60, 200))}
	for range r.IntN(pick(r, 3, 14)) {
		p.Categories = append(p.Categories, pick(r, 0, p.PerPage, r.IntN(12), r.IntN(12)))
	}
	for range 2 + r.IntN(2) {
		n := night{Added: 1 + r.IntN(2*p.PerPage), Repriced: r.IntN(3), At: r.IntN(1000), Ban: r.IntN(6) == 0}
		n.Removed = r.IntN(min(n.Added, 2) + 1)
		if r.IntN(3) > 0 {
			n.Fault = pick(r, captcha, captcha, framed, foreign, foreign, blank, blank, missing, missing, renamed, renamed, renamedNext, hollow, stale, cutOff, broken)
		}
		if r.IntN(60) == 0 {
			n.Fault, n.Ban = stall, false
		}
		p.Nights = append(p.Nights, n)
	}
	return p.possible()
}

// possible turns off what a pipeline cannot have together.
func (p plan) possible() plan {
	if p.Mode == untilKnown && (p.Paging == byPager || p.Sifted) {
		p.Mode = merge
	}
	p.Keyless = p.Keyless && p.Detail == listOnly && (p.Mode == replace || p.Mode == partition)
	p.Repeats = p.Repeats && !p.Keyless && p.Mode != untilKnown
	p.Sifted = p.Sifted && p.Detail != linked
	return p
}

func (p plan) isNumbered() bool { return p.Paging == numbered || p.Paging == byOffset }

// simpler returns the plans that are one step smaller.
func (p plan) simpler() (plans []plan) {
	try := func(change func(*plan)) {
		next := p
		next.Categories, next.Nights = slices.Clone(p.Categories), slices.Clone(p.Nights)
		change(&next)
		if next = next.possible(); fmt.Sprint(next) != fmt.Sprint(p) && len(next.Nights) > 0 {
			plans = append(plans, next)
		}
	}
	for i := range p.Nights {
		try(func(p *plan) { p.Nights = slices.Delete(p.Nights, i, i+1) })
		try(func(p *plan) { p.Nights[i].Fault, p.Nights[i].At = "", 0 })
		try(func(p *plan) { p.Nights[i].Added, p.Nights[i].Removed, p.Nights[i].Repriced = 1, 0, 0 })
		try(func(p *plan) { p.Nights[i].Ban = false })
	}
	try(func(p *plan) { p.Categories = p.Categories[:1] })
	for i := 1; i < len(p.Categories); i++ {
		try(func(p *plan) { p.Categories = slices.Delete(p.Categories, i, i+1) })
	}
	try(func(p *plan) { p.Categories[0] = max(3*p.PerPage, p.Categories[0]/2) })
	try(func(p *plan) { p.Mode = replace })
	try(func(p *plan) { p.Detail = listOnly })
	try(func(p *plan) { p.Keyless = false })
	try(func(p *plan) { p.Equal = false })
	try(func(p *plan) { p.Redirects = false })
	try(func(p *plan) { p.Repeats = false })
	try(func(p *plan) { p.Sifted = false })
	return plans
}

// shrink returns the smallest plan that it can reach on which fails is still true.
func shrink(p plan, fails func(plan) bool) plan {
	for {
		plans := p.simpler()
		at := slices.IndexFunc(plans, fails)
		if at < 0 {
			return p
		}
		p = plans[at]
	}
}
