package crawler

import (
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/crawler/internal/fetch"
	"github.com/crawlgate/crawlgate/crawler/internal/outline"
	"github.com/crawlgate/crawlgate/internal/stat"
)

// proof holds a task's own page while the task asks for the probes of its ending.
type proof struct {
	ending
	asking   probe
	task     task            // as it was
	response *fetch.Response // a copy; nil if the page was missing or revalidated
}

// doubt starts the proof that a numbered page ends its pagination.
func (w *Worker) doubt(t *task, doubted answer, response *fetch.Response) error {
	p := &proof{task: *t, ending: ending{page: w.pages[t.Page], request: t.Request, doubted: doubted, answers: map[probe]answer{}}}
	t.record.Cache = nil // an end is proved afresh in each run
	p.task.record = t.record.clone()
	if response != nil {
		p.response = &fetch.Response{Status: response.Status, Header: response.Header, Body: slices.Clone(response.Body)}
	}
	t.proof = p
	return w.prove(t)
}

// hear takes what a probe gave.
func (w *Worker) hear(t *task, heard answer) error {
	paginate := t.proof.page.paginate
	number, _ := paginate.number(paginate.shifted(t.Request, int64(t.proof.asking)))
	heard.astray = t.hops > 0 && !namesNumber(t.address+t.body, number)
	t.proof.answers[t.proof.asking] = heard
	return w.prove(t)
}

// prove asks for the next probe, or ends the task as its ending concludes.
func (w *Worker) prove(t *task) error {
	p := t.proof
	p.compareWith(w.models.of(t.Page))
	concluded := p.conclude()
	if concluded.ask != 0 {
		p.asking, t.retries = concluded.ask, 0
		// Many sites answer with an error far past their end, and just past an end that they have stated.
		if p.verdictOn(p.doubted) == outline.Stated || p.asking == pageFar {
			t.retries = *w.spider.Retries
		}
		t.record.count(stat.PaginateProbes)
		w.startOver(t, 0)
		return nil
	}
	// A probe counts as a request, but as no page.
	for name, n := range t.record.Stats {
		if strings.HasPrefix(name, "downloader/") || name == stat.PaginateProbes {
			p.task.record.Stats[name] = n
		}
	}
	*t = p.task
	switch {
	case concluded.hole != nil:
		if p.doubted.missing {
			t.record.Stats[stat.Responses]-- // reject counts the last one
		}
		return w.reject(t, p.failure(concluded.hole), p.response)
	case p.doubted.missing:
		t.record.count(stat.Missing)
		r := w.newResult(t)
		p.page.countEnd(t.Request, &yield{}, "missing", r)
		r.misgive(p.page.misgiving(t.Request, &yield{}, t.URL, true))
		return w.committer.take(r)
	}
	p.page.weigh(p.doubted.found, p.models)
	return w.keepPage(t, p.doubted.found, p.response, !concluded.goesOn)
}

// reject tries a page again that was fetched and is of no use, or gives it up.
func (w *Worker) reject(t *task, failure *fetch.Failure, response *fetch.Response) error {
	if !mayRetry(failure, t.retries, *w.spider.Retries) {
		t.record.count(stat.Responses)
		if response != nil {
			w.keepSample(t, response, stat.Of(stat.LostReason, failure.Reason))
		}
	}
	return w.retry(t, failure)
}
