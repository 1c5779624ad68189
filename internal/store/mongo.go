package store

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"

	"github.com/crawlgate/crawlgate/internal/mongodb"
	"github.com/crawlgate/crawlgate/internal/retry"
)

const (
	namespaceExists = 48
	// A restart or an election is waited out for this long.
	outageTolerance = 10 * time.Second
	scanBatch       = 4000
)

type mongoBackend struct {
	database *mongo.Database
	durable  *writeconcern.WriteConcern
	created  sync.Map // the names of the collections that exist
}

func openMongo(ctx context.Context, uri string) (backend, error) {
	// The store must read its own writes and hear how each went, whatever an address that is shared with other programs asks for.
	consistent := options.Client().SetReadPreference(readpref.Primary()).SetReadConcern(readconcern.Local()).SetWriteConcern(writeconcern.Majority())
	database, err := mongodb.Connect(ctx, uri, consistent)
	if err != nil {
		return nil, err
	}
	durable, err := durableConcern(ctx, database)
	if err != nil {
		mongodb.Close(database)
		return nil, err
	}
	return &mongoBackend{database: database, durable: durable}, nil
}

// durableConcern returns the write concern under which a write outlives a crash. When asked for
// a majority, a standalone server answers before its journal is written, even with j: true.
func durableConcern(ctx context.Context, database *mongo.Database) (*writeconcern.WriteConcern, error) {
	var server struct {
		ReplicaSet string `bson:"setName"`
		Router     string `bson:"msg"`
	}
	err := try(ctx, func(ctx context.Context) error {
		return database.RunCommand(ctx, bson.D{{Key: "hello", Value: 1}}).Decode(&server)
	})
	if server.ReplicaSet == "" && server.Router == "" {
		return &writeconcern.WriteConcern{W: 1, Journal: new(true)}, err
	}
	return &writeconcern.WriteConcern{W: "majority", Journal: new(true)}, err
}

// try runs an operation that is safe to repeat, with a timeout, until it works or the outage has lasted too long.
func try(ctx context.Context, operation func(context.Context) error) error {
	return retry.While(ctx, isOutage, func() error {
		limited, cancel := context.WithTimeout(ctx, mongodb.OperationTimeout)
		defer cancel()
		return operation(limited)
	}, backoff.WithMaxElapsedTime(outageTolerance))
}

func isOutage(err error) bool {
	return errors.As(err, new(topology.ServerSelectionError)) || mongo.IsNetworkError(err) || isPassing(err)
}

// isPassing reports whether the server or a shard is changing its primary, or a collection was created or moved under a query.
func isPassing(err error) bool {
	codes := []int{
		6,     // HostUnreachable
		89,    // NetworkTimeout
		91,    // ShutdownInProgress
		133,   // FailedToSatisfyReadPreference
		175,   // QueryPlanKilled
		189,   // PrimarySteppedDown
		10107, // NotWritablePrimary
		11600, // InterruptedAtShutdown
		11602, // InterruptedDueToReplStateChange
		13388, // StaleConfig
		13435, // NotPrimaryNoSecondaryOk
		13436, // NotPrimaryOrSecondary
	}
	refusal, ok := errors.AsType[mongo.ServerError](err)
	return ok && slices.ContainsFunc(codes, refusal.HasErrorCode)
}

// write runs an operation on a collection, which it creates first. A clustered
// collection is stored in the order of _id, so it needs no index and a run's documents lie together.
func (m *mongoBackend) write(ctx context.Context, t table, operation func(context.Context, *mongo.Collection) error) error {
	settings := options.Collection()
	if t.durable {
		settings.SetWriteConcern(m.durable)
	}
	return try(ctx, func(ctx context.Context) error {
		if _, exists := m.created.Load(t.name); !exists {
			clustered := bson.D{{Key: "key", Value: bson.D{{Key: "_id", Value: 1}}}, {Key: "unique", Value: true}}
			err := m.database.CreateCollection(ctx, t.name, options.CreateCollection().SetClusteredIndex(clustered))
			if refusal, ok := errors.AsType[mongo.CommandError](err); err != nil && (!ok || refusal.Code != namespaceExists) {
				return err
			}
			m.created.Store(t.name, true)
		}
		return operation(ctx, m.database.Collection(t.name, settings))
	})
}

func byID[T any](condition T) bson.D { return bson.D{{Key: "_id", Value: condition}} }

func within(prefix string) bson.D {
	return byID(bson.D{{Key: "$gte", Value: prefix}, {Key: "$lt", Value: after(prefix)}})
}

func (m *mongoBackend) put(ctx context.Context, t table, documents []document) error {
	models := make([]mongo.WriteModel, len(documents))
	for i, d := range documents {
		models[i] = mongo.NewReplaceOneModel().SetFilter(byID(d.id)).SetReplacement(d.raw).SetUpsert(true)
	}
	return m.write(ctx, t, func(ctx context.Context, collection *mongo.Collection) error {
		_, err := collection.BulkWrite(ctx, models)
		return err
	})
}

func (m *mongoBackend) swap(ctx context.Context, t table, old bson.Raw, replacement document) (swapped bool, err error) {
	// The replacement matches too, in case a try succeeded and its answer was lost.
	filter := bson.D{{Key: "$or", Value: bson.A{old, replacement.raw}}, {Key: "_id", Value: replacement.id}}
	err = m.write(ctx, t, func(ctx context.Context, collection *mongo.Collection) error {
		result, err := collection.ReplaceOne(ctx, filter, replacement.raw)
		swapped = err == nil && result.MatchedCount == 1
		return err
	})
	return swapped, err
}

func (m *mongoBackend) get(ctx context.Context, t table, ids []string, visit func(bson.Raw) error) error {
	// On a clustered collection $in reads all between its least and greatest ID, but a lookup reads only its own.
	// Any one document serves to carry the IDs: a sharded cluster refuses $documents before $lookup.
	pipeline := mongo.Pipeline{
		{{Key: "$match", Value: byID(bson.D{{Key: "$gte", Value: slices.Min(ids)}, {Key: "$lte", Value: slices.Max(ids)}})}},
		{{Key: "$limit", Value: 1}},
		{{Key: "$replaceWith", Value: bson.D{{Key: "id", Value: bson.D{{Key: "$literal", Value: ids}}}}}},
		{{Key: "$unwind", Value: "$id"}},
		{{Key: "$lookup", Value: bson.D{{Key: "from", Value: t.name}, {Key: "localField", Value: "id"}, {Key: "foreignField", Value: "_id"}, {Key: "as", Value: "found"}}}},
		{{Key: "$unwind", Value: "$found"}},
		{{Key: "$replaceWith", Value: "$found"}},
	}
	return read(ctx, visit, func(ctx context.Context) (*mongo.Cursor, error) {
		return m.database.Collection(t.name).Aggregate(ctx, pipeline, options.Aggregate().SetBatchSize(int32(len(ids)+1)))
	})
}

func (m *mongoBackend) scan(ctx context.Context, t table, r span, visit func(bson.Raw) error) error {
	settings := options.Find().SetSort(byID(1)).SetBatchSize(scanBatch)
	if r.fields != nil {
		projection := byID(1)
		for _, field := range r.fields {
			projection = append(projection, bson.E{Key: field, Value: 1})
		}
		settings.SetProjection(projection)
	}
	if r.few {
		settings.SetBatchSize(40)
	}
	open := func(ctx context.Context) (*mongo.Cursor, error) {
		return m.database.Collection(t.name).Find(ctx, within(r.prefix), settings)
	}
	if r.few {
		return read(ctx, visit, open)
	}
	// The server fills the next batch while this one is visited.
	return readAhead{chunkBytes: 1 << 20, waiting: 4}.run(ctx, visit, func(ctx context.Context, collect func(bson.Raw) error) error {
		return read(ctx, collect, open)
	})
}

func read(ctx context.Context, visit func(bson.Raw) error, open func(context.Context) (*mongo.Cursor, error)) error {
	var cursor *mongo.Cursor
	if err := try(ctx, func(ctx context.Context) (err error) { cursor, err = open(ctx); return err }); err != nil {
		return err
	}
	defer func() {
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = cursor.Close(closing) // the server ends an idle cursor by itself
	}()
	for mongodb.Next(ctx, cursor) {
		if err := visit(cursor.Current); err != nil {
			return err
		}
	}
	return cursor.Err()
}

func (m *mongoBackend) count(ctx context.Context, t table, prefix string) (int64, error) {
	return m.countWhere(ctx, t, within(prefix))
}

// strays looks among the IDs that MongoDB makes up, which lie apart from ours.
func (m *mongoBackend) strays(ctx context.Context, t table, pipeline, run string) (int64, error) {
	last := bson.ObjectID(bytes.Repeat([]byte{0xff}, 12))
	madeUp := byID(bson.D{{Key: "$gte", Value: bson.NilObjectID}, {Key: "$lte", Value: last}})
	return m.countWhere(ctx, t, append(madeUp, bson.E{Key: "_pipeline", Value: pipeline}, bson.E{Key: "_run", Value: run}))
}

func (m *mongoBackend) countWhere(ctx context.Context, t table, filter bson.D) (n int64, err error) {
	err = try(ctx, func(ctx context.Context) (err error) {
		n, err = m.database.Collection(t.name).CountDocuments(ctx, filter)
		return err
	})
	return n, err
}

func (m *mongoBackend) remove(ctx context.Context, t table, ids []string) error {
	models := make([]mongo.WriteModel, len(ids))
	for i, id := range ids {
		models[i] = mongo.NewDeleteOneModel().SetFilter(byID(id))
	}
	return m.write(ctx, t, func(ctx context.Context, collection *mongo.Collection) error {
		_, err := collection.BulkWrite(ctx, models, options.BulkWrite().SetOrdered(false))
		return err
	})
}

func (m *mongoBackend) removeAll(ctx context.Context, t table, prefix string) error {
	return try(ctx, func(ctx context.Context) error {
		_, err := m.database.Collection(t.name).DeleteMany(ctx, within(prefix))
		return err
	})
}

// shrink leaves the space to the server, which uses it again.
func (*mongoBackend) shrink(context.Context) error { return nil }

func (m *mongoBackend) close() error {
	mongodb.Close(m.database)
	return nil
}
