package outline

import (
	"cmp"
	"fmt"
	"slices"
)

// Verdict says why a page has no rows.
type Verdict string

// The verdicts.
const (
	Stated  Verdict = "stated"  // the page says that it has none, by a notice or an empty list
	Sifted  Verdict = "sifted"  // it has rows, and the selector's condition leaves them all out
	Unclear Verdict = "unclear" // it is a page of the site, and says nothing
	Foreign Verdict = "foreign" // it is no such page as the others, or the selector no longer fits it
)

// Judge compares a page without rows with models, which are pages of its kind that had some.
// conditional says whether the rows' selector has a condition. A Foreign verdict comes with its reason.
func (o *Outline) Judge(models []*Outline, conditional bool) (verdict Verdict, why string) {
	if o.Verdict != "" {
		return o.Verdict, "it lists entries in which the selector finds nothing"
	}
	if phrase := o.Refusal(models); phrase != "" {
		return Foreign, fmt.Sprintf("it has %q in it", phrase)
	}
	framed, unselected := o.Links > 0 || o.HasFrameOf(models), false
	for _, model := range models {
		if conditional && slices.Contains(o.Frame, model.Row) && mostlyIn(model.Inside, o.Frame) {
			return Sifted, ""
		}
		if len(without(o.Frame, model.Frame)) == 0 && slices.Contains(o.Frame, model.List) {
			return Stated, ""
		}
		// Plain rows, such as lone links, could be anything unless there are several.
		inside, candidates := paths(model.Inside), o.Repeated
		if len(inside) > 2 {
			candidates = o.Frame
		}
		unselected = unselected || mostlyIn(inside, paths(without(candidates, model.Frame)))
	}
	switch {
	case len(models) == 0:
	case firstNew(o.Notices, models, func(model *Outline) []string { return model.Notices }) != "":
		return Stated, ""
	case unselected:
		return Foreign, "it has what look like rows, which the selector does not match"
	case !framed && o.Blank:
		return Foreign, "it is blank"
	case !framed:
		return Foreign, "it does not look like the other pages of its kind"
	}
	return Unclear, ""
}

// HasFrameOf reports whether a page has at least half of what surrounds the rows on one of the models.
func (o *Outline) HasFrameOf(models []*Outline) bool {
	return slices.ContainsFunc(models, func(model *Outline) bool { return len(without(model.Frame, o.Frame))*2 <= len(model.Frame) })
}

// AddsTo reports whether a page has a kind of element that none of the models has outside its rows.
func (o *Outline) AddsTo(models []*Outline) bool { return len(o.beyond(models)) > 0 }

func (o *Outline) beyond(models []*Outline) []kind {
	added := o.Frame
	for _, model := range models {
		added = without(added, model.Frame)
	}
	return added
}

// AnyClosed reports whether one of the models has its last end tags, so that a page without them has been cut off.
func AnyClosed(models []*Outline) bool {
	return slices.ContainsFunc(models, func(model *Outline) bool { return model.Closed })
}

// Refusal returns a phrase with which the page turns its visitor away, and which the models lack.
func (o *Outline) Refusal(models []*Outline) string {
	return firstNew(o.Refusals, models, func(model *Outline) []string { return model.Refusals })
}

// AsksForLogin reports whether a page has a password field, and the models have none.
func (o *Outline) AsksForLogin(models []*Outline) bool {
	return slices.Contains(o.Refusals, PasswordField) && (&Outline{Refusals: []string{PasswordField}}).Refusal(models) != ""
}

// Like reports whether two pages without rows are the same sort of page.
func (o *Outline) Like(other *Outline, models []*Outline) bool {
	return o.Verdict == other.Verdict && overlap(o.Frame, other.Frame) && overlap(o.beyond(models), other.beyond(models)) && overlap(o.words, other.words)
}

// firstNew returns the first phrase that no model has. Without a model, any may be a part of the site's frame.
func firstNew(phrases []string, models []*Outline, of func(*Outline) []string) string {
	for _, phrase := range phrases {
		if len(models) > 0 && !slices.ContainsFunc(models, func(model *Outline) bool { return slices.Contains(of(model), phrase) }) {
			return phrase
		}
	}
	return ""
}

// The sets below are sorted slices.

func without[T cmp.Ordered](set, other []T) []T {
	return slices.DeleteFunc(slices.Clone(set), func(member T) bool { _, found := slices.BinarySearch(other, member); return found })
}

func mostlyIn[T cmp.Ordered](set, other []T) bool { return len(without(set, other))*2 < len(set) }

func overlap[T cmp.Ordered](a, b []T) bool {
	return len(a)+len(b) == 0 || mostlyIn(a, b) && mostlyIn(b, a)
}

func paths(kinds []kind) []uint32 {
	found := make([]uint32, len(kinds))
	for i, k := range kinds {
		found[i] = k.path()
	}
	return slices.Compact(found)
}
