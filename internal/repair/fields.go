package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/crawlgate/crawlgate/internal/crawl/extract"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/repair/search"
	"github.com/crawlgate/crawlgate/items"
)

const (
	mostRows = 600
	// This many of the loaded run's pages are read again, for what the store does not have.
	mostEarlierPages = 24
	// Values that stand elsewhere on this many pages show that a selector is broken, though it gives valid ones.
	fewestMoved = 5
	// Proposals are checked on this much beside the sample, of which a few pages may join it.
	mostFurtherBytes, mostMissed = 48 << 20, 12
)

// pair is one of tonight's rows, with what it was.
type pair struct {
	search.Scope
	visit *visit
	known *search.Known // nil for a new row
}

// field returns a field as a run reads it. One that no item type declares is text.
func (k *kind) field(name string) search.Field {
	field := search.Field{Field: items.Field{Name: name, Kind: items.String}, Convert: search.Text}
	for _, item := range append([]string{k.Item}, k.compiled.LeadsTo...) {
		if t := k.in.Reader.Types[item]; t != nil && t.Index(name) >= 0 {
			field.Field, field.Convert = t.Fields[t.Index(name)], search.Converter(t.Validator, t.Index(name))
			if field.Kind == items.File { // a page shows its URL
				field.Kind = items.URL
			}
			break
		}
	}
	var isSelected bool
	if field.Old, isSelected = k.Fields[name]; !isSelected && (k.compiled.Format() == extract.JSON || k.oldRows != nil && k.oldRows.JSON != "") {
		field.Old.JSON = search.MemberPath(name)
	}
	return field
}

// readsPage reports whether a selector depends on how the site builds its pages or its URLs.
func readsPage(selector extract.Selector) bool {
	query, err := extract.Compile(selector, extract.One)
	return err == nil && selector.Fields == nil && len(query.Reads) == 0 && (query.Needs() != extract.Unparsed || selector.From == extract.FromURL && selector.Regex != "")
}

// rowKey is the fields by which an item type tells its rows apart.
type rowKey []search.Field

func (k *kind) key() (key rowKey) {
	if item := k.compiled.Item(); item != nil {
		for _, name := range item.Key {
			key = append(key, k.field(name))
		}
	}
	return key
}

// text is empty if a part of the key is.
func (key rowKey) text(value func(search.Field) items.Value) (text string) {
	for _, field := range key {
		text += search.Path(value(field).String()) + "\x00"
		if value(field).IsBlank() {
			return ""
		}
	}
	return text
}

func (key rowKey) of(row *search.Known) string {
	return key.text(func(field search.Field) items.Value { return row.Values[field.Name] })
}

func (key rowKey) in(row search.Scope) string {
	return key.text(func(field search.Field) items.Value { return field.Read(field.Old, row) })
}

// count returns how many rows a selector finds, and how many known rows have their key in one of them.
func (key rowKey) count(rows *extract.Selector, listings []search.Listing) (all, keyed int) {
	for _, listing := range listings {
		read := map[string]bool{}
		for _, row := range listing.Page.Rows(rows) {
			read[key.in(row)], all = true, all+1
		}
		for _, known := range listing.Own {
			if text := key.of(known); text != "" && read[text] {
				keyed++
			}
		}
	}
	return all, keyed
}

// pairRows finds the known row for each of some pages' rows: by its page, by its key, or by the values that it shows.
func (k *kind) pairRows(visits []*visit, known []*search.Known) (pairs []pair) {
	key := k.key()
	byKey, isList := map[string]*search.Known{}, false
	for _, row := range known {
		byKey[key.of(row)] = row
		isList = isList || k.Rows != nil && len(k.earlier[row.On].rows) > 1
	}
	delete(byKey, "")
	keyed := 0
	for _, v := range visits {
		step := len(v.rows)*len(visits)/mostRows + 1
		for i := 0; i < len(v.rows); i += step {
			p := pair{Scope: v.rows[i], visit: v}
			if !isList && len(v.rows) == 1 && len(v.before.rows) > 0 {
				p.known = v.before.rows[0]
			} else {
				p.known = byKey[key.in(p.Scope)]
			}
			pairs = append(pairs, p)
			if p.known != nil {
				keyed++
			}
		}
	}
	if isList && keyed*3 < len(pairs) { // there is no key, or it is broken too
		shares, highest := make([]float64, len(pairs)), map[*search.Known]float64{}
		for i, p := range pairs {
			pairs[i].known, shares[i] = k.index.Match(p.Scope, p.visit.before.name)
			highest[pairs[i].known] = max(highest[pairs[i].known], shares[i])
		}
		for i, p := range pairs {
			if shares[i] < highest[p.known] { // a new row, which has a value in common with an old one
				pairs[i].known = nil
			}
		}
	}
	return pairs
}

// readEarlier reads some of the loaded run's pages again, and returns where each known row stood.
func (k *kind) readEarlier(known []*search.Known) map[*search.Known]search.Scope {
	var visits []*visit
	for _, v := range k.visits {
		if v.before.kept == nil || len(visits) == mostEarlierPages {
			continue
		}
		if parsed, _, err := k.parse(*v.before.kept); err == nil {
			visits = append(visits, &visit{Page: parsed, before: v.before, rows: parsed.Rows(k.oldRows)})
		}
	}
	stood := map[*search.Known]search.Scope{}
	for _, p := range k.pairRows(visits, known) {
		stood[p.known] = p.Scope
	}
	delete(stood, nil)
	return stood
}

func (k *kind) repairFields(ctx context.Context, known []*search.Known) {
	pairs := k.pairRows(k.visits, known)
	var stood map[*search.Known]search.Scope
	was := func(row *search.Known) (search.Scope, bool) {
		if stood == nil {
			stood = k.readEarlier(known)
		}
		scope, found := stood[row]
		return scope, found
	}
	for _, name := range k.compiled.Fields() {
		field := k.field(name)
		if !readsPage(field.Old) || ctx.Err() != nil {
			continue
		}
		var examples []search.Example
		mayHaveMoved := false
		for _, p := range pairs {
			if _, isCarried := p.visit.Request.Carry[name]; isCarried {
				continue
			}
			example, isStored := search.Example{Scope: p.Scope, IsNew: true}, false
			if p.known != nil {
				example.Want, isStored = p.known.Values[name]
				example.IsNew, example.Row = !isStored, p.known.Values
			}
			if p.known != nil && (!isStored || len(pairs) < 2*fewestMoved) {
				if before, isKept := was(p.known); isKept && !isStored {
					example.Want, example.IsNew = field.Read(field.Old, before), false
				} else if isKept && field.HasMoved(before, p.Scope) || !isKept && field.Kind == items.String {
					mayHaveMoved = true
				}
			}
			examples = append(examples, example)
		}
		k.repairField(ctx, field, examples, known, mayHaveMoved)
	}
}

// missedPages returns pages outside the sample on which a proposal misses a value, as one page in a thousand may have its own layout.
func (k *kind) missedPages(ctx context.Context, findings []Finding) (missed []*visit) {
	proposals := Outcome{Findings: findings}.Proposals()
	isRead, size := map[*earlier]bool{nil: true}, 0
	for _, v := range k.visits {
		isRead[v.before] = true
	}
	for _, kept := range k.further {
		if len(proposals) == 0 || size > mostFurtherBytes || len(missed) == mostMissed || ctx.Err() != nil {
			break
		}
		before := k.earlier[nameOf(kept.Request.URL, kept.Request.Body)]
		if isRead[before] || len(before.rows) == 0 || kept.Status != http.StatusOK {
			continue
		}
		parsed, snapshot, err := k.parse(kept)
		size += len(snapshot.Body)
		if err != nil {
			continue
		}
		v := &visit{Page: parsed, Kept: kept, before: before, rows: parsed.Rows(k.Rows)}
		misses := func(p pair) bool {
			return p.known != nil && slices.ContainsFunc(proposals, func(f Finding) bool {
				want, isStored := p.known.Values[f.Setting]
				_, isCarried := kept.Request.Carry[f.Setting]
				return isStored && !isCarried && k.field(f.Setting).Misses(ctx, f.new, search.Example{Scope: p.Scope, Want: want})
			})
		}
		if slices.ContainsFunc(k.pairRows([]*visit{v}, before.rows), misses) && !k.isWall(v, snapshot.Body) {
			missed = append(missed, v)
		}
	}
	return missed
}

// repairField proposes a selector where the present one has lost values. Other values alone may be the site's own
// news, so then it takes a failed gate, a changed design or many values that stand elsewhere.
func (k *kind) repairField(ctx context.Context, field search.Field, examples []search.Example, known []*search.Known, mayHaveMoved bool) {
	path, now := problem.Path{"fields", field.Name}, field.Judge(examples)
	isSuspect := k.isSuspect(field.Name) && now.Changed*10 > now.Total()
	// A few values go on any night, as things are sold out.
	isLost := now.Lost > 0 && (now.Lost*4 >= now.Total() || now.Lost*25 >= now.Total() && k.in.Suspects != nil)
	if now.Total() == 0 && isEmptied(field, examples, known) {
		k.note(ctx, field.Name, path, field.Old, search.Found{}, "", errors.New("it finds nothing, and none of last night's rows is on the pages"))
	}
	if !isLost && !isSuspect && now.Changed*2 <= now.Total() {
		return
	}
	found, err := search.Value(ctx, field, examples)
	regained := found.Same + found.Reduced - now.Same
	switch isBroken := isSuspect || now.Lost*4 >= now.Total(); {
	case err == nil && Spell(found.Selector) == Spell(field.Old) && found.Lost*4 < found.Total(): // a sale
		return
	case err == nil && regained*3 < now.Lost+now.Changed && found.Lost*2 >= now.Lost:
		err = search.ErrNoRule
		fallthrough
	case err != nil:
		if !isBroken {
			return
		}
		err = fmt.Errorf("%s; %w", symptom(now, k.unit(examples)), err)
	case !isBroken && !mayHaveMoved && regained < cmp.Or(min(now.Lost, 2), fewestMoved):
		return
	}
	k.note(ctx, field.Name, path, field.Old, found, valueEvidence(found, "last night's value", k.unit(examples)), err)
}

func (k *kind) unit(examples []search.Example) string {
	if len(examples) > len(k.visits) {
		return "row"
	}
	return "page"
}

// isEmptied reports whether a field that most rows had is now in none.
func isEmptied(field search.Field, examples []search.Example, known []*search.Known) bool {
	had := 0
	for _, row := range known {
		if !row.Values[field.Name].IsBlank() {
			had++
		}
	}
	return had*2 > len(known) && len(examples) >= 3 && !slices.ContainsFunc(examples, func(e search.Example) bool { return !field.Read(field.Old, e.Scope).IsBlank() })
}
