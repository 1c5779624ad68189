package store

import (
	"context"
	"errors"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

// backend is a set of tables of BSON documents, each in the order of its text IDs.
// Everything else in this package is written once on top of it. A visited
// document is valid only during the call.
type backend interface {
	// insert leaves a document out if its ID is taken, and returns the positions of those.
	insert(ctx context.Context, t table, documents []document) (taken []int, err error)
	// put inserts or replaces.
	put(ctx context.Context, t table, documents []document) error
	// swap replaces a document only if it is still exactly old.
	swap(ctx context.Context, t table, old bson.Raw, replacement document) (bool, error)
	get(ctx context.Context, t table, ids []string, visit func(bson.Raw) error) error
	scan(ctx context.Context, t table, r span, visit func(bson.Raw) error) error
	count(ctx context.Context, t table, prefix string) (int64, error)
	// strays counts the documents that someone else has added in a run's name.
	strays(ctx context.Context, t table, pipeline, run string) (int64, error)
	remove(ctx context.Context, t table, ids []string) error
	removeAll(ctx context.Context, t table, prefix string) error
	shrink(ctx context.Context) error
	close() error
}

type table struct {
	name string
	// durable writes survive a crash of the server once they are acknowledged.
	// The loss of any other is noticed and made good by the crawl.
	durable bool
}

var (
	formatTable   = table{"crawlgate_format", true}
	runsTable     = table{"crawlgate_runs", true}    // by pipeline and run ID: the run's key and owner
	ledgerTable   = table{"crawlgate_ledger", true}  // by pipeline, newest first
	detailsTable  = table{"crawlgate_details", true} // the bulky part of each ledger entry
	loadedTable   = table{"crawlgate_loaded", true}  // by pipeline: the run that was loaded last
	requestsTable = table{"crawlgate_requests", true}
	pagesTable    = table{"crawlgate_pages", true} // the done records; one that is durable makes the items before it so
	rejectsTable  = table{"crawlgate_rejects", true}
	knownTable    = table{"crawlgate_known", false} // for until: known
	cacheTable    = table{"crawlgate_cache", false} // for revalidate
)

type document struct {
	id  string
	raw bson.Raw // has id as _id
}

// span is the documents whose IDs start with prefix, which ends in a slash.
type span struct {
	prefix string
	fields []string // if set, any other field may be left out
	few    bool     // the visitor will probably stop early
}

// after returns the least ID that is beyond a prefix.
func after(prefix string) string { return prefix[:len(prefix)-1] + "0" }

// errStop ends a scan early.
var errStop = errors.New("stop")

const idBatch = 1000

// builder lays documents one after another in one buffer.
type builder struct {
	buffer    []byte
	start     int32
	id        string
	documents []document
}

func (b *builder) begin(id string) {
	// A new buffer now and then costs less than copying all that came before.
	const chunk = 128 << 10
	if len(b.buffer) > chunk {
		b.buffer = make([]byte, 0, chunk+chunk/4)
	}
	b.start, b.buffer = bsoncore.AppendDocumentStart(b.buffer)
	b.id = id
	b.text("_id", id)
}

func (b *builder) text(name, value string) {
	b.buffer = bsoncore.AppendStringElement(b.buffer, name, value)
}

func (b *builder) number(name string, value int64) {
	b.buffer = bsoncore.AppendInt64Element(b.buffer, name, value)
}

func (b *builder) bytes(name string, value []byte) {
	b.buffer = bsoncore.AppendBinaryElement(b.buffer, name, bson.TypeBinaryGeneric, value)
}

func (b *builder) end() {
	b.buffer, _ = bsoncore.AppendDocumentEnd(b.buffer, b.start) // fails only without begin
	b.documents = append(b.documents, document{b.id, b.buffer[b.start:]})
}

// textDocument makes a document of name and text pairs.
func textDocument(id string, pairs ...string) document {
	var b builder
	b.begin(id)
	for i := 0; i < len(pairs); i += 2 {
		b.text(pairs[i], pairs[i+1])
	}
	b.end()
	return b.documents[0]
}

func textOf(raw bson.Raw, name string) string {
	text, _ := raw.Lookup(name).StringValueOK()
	return text
}

func numberOf(raw bson.Raw, name string) int64 {
	number, _ := raw.Lookup(name).AsInt64OK()
	return number
}

func bytesOf(raw bson.Raw, name string) []byte {
	_, data, _ := raw.Lookup(name).BinaryOK()
	return data
}
