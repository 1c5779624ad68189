package page

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/outline"
	"github.com/crawlgate/crawlgate/internal/crawl/rows"
	"github.com/crawlgate/crawlgate/items"
)

// row holds the fields of the row that is being read. Outside any row it has only the carried ones.
type row struct {
	reading     *Reading
	slots       []items.Raw
	failure     *items.FieldError // of a where or a follow
	failedWhere bool
	refine      func(items.Kind, items.Match) items.Match // set by some imports
}

// Field implements extract.Row.
func (r *row) Field(name string) (raw items.Raw) {
	if slot, known := r.reading.kind.slotOf[name]; known && r.slots != nil {
		raw = r.slots[slot]
	}
	switch carried, isCarried := r.reading.request.Carry[name]; {
	case len(carried) > 0 && (raw == nil || rows.IsDefault(raw)):
		return carried
	case isCarried && raw == nil:
		return items.Raw{} // an empty list, which the backlog's file does not tell from nil
	}
	return raw
}

// Finish implements extract.Row.
func (r *row) Finish(kind items.Kind, raw items.Raw) items.Raw {
	if r.refine != nil && (len(raw) == 0 || raw[0].Refusal == "") {
		raw = slices.Clone(raw)
		for i := range raw {
			raw[i] = r.refine(kind, raw[i])
		}
	}
	return r.reading.finishField(kind, raw)
}

// fill finds the row's fields. It reports whether the row is a whole page that plainly turns the crawl away.
func (r *row) fill(in extract.Node, found *rows.Found) (isWall bool) {
	p := r.reading.kind
	r.slots, r.failure, r.failedWhere = make([]items.Raw, len(p.slots)), nil, false
	if p.jsonRows {
		r.readMembers(in, found)
	}
	sought, matches := 0, 0
	for _, field := range p.selected {
		raw, matched, choice := field.query.FindChoice(in, r)
		for n, name := range field.choices {
			r.reading.countInput(name, choice == n+1)
		}
		r.slots[field.slot] = raw
		if field.query.Needs() == extract.Unparsed {
			continue
		}
		sought++
		if matched {
			matches, found.Blank = matches+1, false
		}
	}
	if p.rows == nil && !p.jsonRows && matches > 0 {
		says := func(what func(string) bool) bool {
			return slices.ContainsFunc(r.slots, func(raw items.Raw) bool { return len(raw) > 0 && what(raw[0].Text) })
		}
		// A selector such as h1 matches on a captcha too.
		r.reading.Poor, r.reading.Refuses = matches <= min(2, sought/2), sought == 1 && says(outline.Refuses)
		if r.reading.Poor && (says(outline.Refuses) || says(outline.SaysGone)) {
			return true
		}
	}
	for name := range r.reading.request.Carry {
		if slot, known := p.slotOf[name]; known {
			r.slots[slot] = r.Field(name)
		}
	}
	if p.watched != nil && !found.Blank {
		r.countInputs()
	}
	return false
}

// readMembers fills the fields that a JSON row has by name, and collects the members that nothing declares.
func (r *row) readMembers(in extract.Node, found *rows.Found) {
	p, slots, secrets := r.reading.kind, r.slots, r.reading.reader.Secrets
	matches := make(items.Raw, 0, len(slots)) // one allocation serves the whole row
	for name, value := range in.Members {
		switch slot, declared := p.byName[name]; {
		case !declared:
			extra := journal.Extra{Name: secrets.HideInData(name)}
			if p.item != nil && p.item.Contract == items.Evolve {
				if raw := extract.AppendJSON(nil, value, extract.Keep); raw != nil {
					extra.Text = new(secrets.HideInData(items.CleanText(raw[0].Text)))
				}
			}
			found.Extra = append(found.Extra, extra)
		case slot >= 0:
			from, arrays := len(matches), p.arrays(slot)
			if matches = extract.AppendJSON(matches, value, arrays); len(matches) > from || arrays == extract.Spread && value.IsArray() {
				slots[slot], found.Blank = matches[from:len(matches):len(matches)], false
			}
		}
	}
}

func (r *row) countInputs() {
	for _, field := range r.reading.kind.watched {
		raw := r.Field(field.name)
		r.reading.countInput(field.stat, field.name == "" || !isBlank(raw) && !raw[0].Default)
	}
}

func isBlank(raw items.Raw) bool { return len(raw) == 0 || strings.TrimSpace(raw[0].Text) == "" }

// fail notes that the row must be dropped, because the expression or selector of a setting was refused.
func (r *row) fail(setting string, refused items.Match) {
	if hide := r.reading.reader.Secrets.Hide; r.failure == nil {
		text := items.Excerpt(hide(refused.Text))
		r.failure = &items.FieldError{Field: setting, Rule: rows.RuleExpr, Value: text, Message: fmt.Sprintf("%q %s", text, hide(refused.Refusal))}
	}
}

// drop rejects the row. On a page that only leads on, it stands for an item of the pages beyond.
func (r *row) drop() {
	t := r.reading.kind.item
	if leadsTo := r.reading.kind.LeadsTo; t == nil && len(leadsTo) == 0 {
		return
	} else if t == nil {
		t = r.reading.reader.Types[leadsTo[0]]
	}
	fields := make([]items.Raw, len(t.Fields))
	for i, field := range t.Fields {
		fields[i] = r.Field(field.Name)
	}
	r.reading.addRow(t, rows.Found{Fields: fields, Failure: r.failure})
}
