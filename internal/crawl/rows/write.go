package rows

import (
	"context"

	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/stat"
)

// Write writes the batches' items of this type. grant says for how many of them max_items has room.
// Each ends as stored, as a repeat of the first item with its key, or as over max_items.
func (t *Type) Write(ctx context.Context, store journal.Journal, batch []*Batch, grant func(wanted int64) (int64, error)) error {
	size := 0
	for _, r := range batch {
		size += len(r.Items)
	}
	unique, position := make([]journal.Item, 0, size), make(map[string]int, size)
	places := make([]int, 0, size) // for each item, the position in unique of the first with its ID
	for _, r := range batch {
		for _, item := range r.Items {
			if item.Type == t {
				at, known := position[item.ID]
				if !known {
					at, position[item.ID], unique = len(unique), len(unique), append(unique, item.Item)
				}
				places = append(places, at)
			}
		}
	}
	if len(unique) == 0 {
		return nil
	}
	holders, err := store.AddItems(ctx, t.Type, unique)
	if err != nil {
		return err
	}
	// An item that its own page wrote before, in a try that was cut short, is no repeat.
	for at, holder := range holders {
		if holder.Page == unique[at].Page {
			delete(holders, at)
		}
	}
	room, err := grant(int64(len(unique) - len(holders)))
	if err != nil {
		return err
	}
	var excess []string
	var rivals []journal.Item
	next := 0 // the position in unique of the next item that is the first with its ID
	for _, r := range batch {
		var stored, repeats, garbled, over int64
		for _, item := range r.Items {
			if item.Type != t {
				continue
			}
			at := places[0]
			holder, held := holders[at]
			places = places[1:]
			if !held && at < next {
				holder, held = unique[at], true
			}
			switch {
			case held:
				repeats++
				if item.Order < holder.Order || t.differences(item.Item, holder) != nil {
					rivals = append(rivals, item.Item, holder)
				}
			case room == 0:
				excess, over = append(excess, item.ID), over+1
			default:
				room, stored = room-1, stored+1
				if t.EachFlaw(item.Row, r.Count) {
					garbled++
				}
				for _, name := range item.defaults {
					r.Count(name)
				}
			}
			next = max(next, at+1)
		}
		t.count(r, stat.Scraped, stored)
		t.count(r, stat.Repeats, repeats)
		t.count(r, stat.Garbled, garbled)
		t.count(r, stat.OverLimit, over)
	}
	if err := store.AddRivals(ctx, t.Type, rivals); err != nil || excess == nil {
		return err
	}
	return store.RemoveItems(ctx, t.Type, excess)
}
