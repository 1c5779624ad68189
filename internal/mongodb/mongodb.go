// Package mongodb connects to MongoDB with timeouts, for the store and for imports.
package mongodb

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

const (
	selectionTimeout = 3 * time.Second
	// OperationTimeout is the longest that one read or write may take.
	OperationTimeout = 2 * time.Minute
)

// IsURI reports whether an address is MongoDB's.
func IsURI(address string) bool {
	return strings.HasPrefix(address, "mongodb://") || strings.HasPrefix(address, "mongodb+srv://")
}

// DatabaseName returns the database that a URI names. It looks nothing up, and never quotes the URI.
func DatabaseName(uri string) (string, error) {
	_, rest, _ := strings.Cut(uri, "://")
	rest, _, _ = strings.Cut(rest, "?")
	_, name, _ := strings.Cut(rest[strings.LastIndexByte(rest, '@')+1:], "/")
	name, err := url.PathUnescape(name)
	if !IsURI(uri) || name == "" || err != nil {
		return "", errors.New("a MongoDB address names a database, as in mongodb://host:27017/DATABASE")
	}
	return name, nil
}

// Connect returns a database that has answered. Options in the URI win over the timeouts here, and overrides over both.
func Connect(ctx context.Context, uri string, overrides ...*options.ClientOptions) (*mongo.Database, error) {
	name, err := DatabaseName(uri)
	if err != nil {
		return nil, err
	}
	settings := options.Client().SetAppName("crawlgate").SetServerSelectionTimeout(selectionTimeout).SetConnectTimeout(selectionTimeout).
		SetServerMonitoringMode(options.ServerMonitoringModePoll).ApplyURI(uri)
	client, err := mongo.Connect(append([]*options.ClientOptions{settings}, overrides...)...)
	if err != nil {
		return nil, fmt.Errorf("the MongoDB address is wrong: %w", err)
	}
	ping, cancel := context.WithTimeout(ctx, 2**settings.ServerSelectionTimeout)
	defer cancel()
	if err := client.Ping(ping, nil); err != nil {
		// The driver's account of its topology buries the cause.
		cause := err.Error()
		if _, last, found := strings.Cut(cause, "Last error: "); found {
			cause, _, _ = strings.Cut(last, " }")
		}
		_ = client.Disconnect(ping) // it never worked
		return nil, fmt.Errorf("MongoDB at %s does not answer: %s; check that it runs, and the address", strings.Join(settings.Hosts, ","), cause)
	}
	return client.Database(name), nil
}

// Close disconnects, without waiting long for a server that has gone.
func Close(database *mongo.Database) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = database.Client().Disconnect(ctx) // every write has been acknowledged
}

// Next advances a cursor, with a timeout on each trip to the server.
func Next(ctx context.Context, cursor *mongo.Cursor) bool {
	if cursor.RemainingBatchLength() == 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, OperationTimeout)
		defer cancel()
	}
	return cursor.Next(ctx)
}
