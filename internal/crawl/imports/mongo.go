package imports

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/site"
	"github.com/crawlgate/crawlgate/internal/mongodb"
	"github.com/crawlgate/crawlgate/internal/problem"
	"github.com/crawlgate/crawlgate/internal/stat"
	"github.com/crawlgate/crawlgate/items"
)

// Mongo is a collection in MongoDB.
type Mongo struct {
	URI, Collection string
	Filter, Sort    []byte // in extended JSON
}

// Check notes the mistakes in its settings.
func (source Mongo) Check(path problem.Path, problems *problem.List) {
	_, err := mongodb.DatabaseName(source.URI)
	problems.Nest(path.In("mongodb"), err)
	if source.Collection == "" {
		problems.Add(path, "an import from MongoDB needs collection")
	}
	_, err = mongoDocument(source.Filter)
	problems.Nest(path.In("filter"), err)
	_, err = mongoDocument(source.Sort)
	problems.Nest(path.In("sort"), err)
}

func mongoDocument(text []byte) (bson.D, error) {
	document := bson.D{}
	if text != nil {
		if err := bson.UnmarshalExtJSON(text, false, &document); err != nil {
			return nil, fmt.Errorf("this is not a document in MongoDB's extended JSON: %w", err)
		}
	}
	return document, nil
}

// Read implements Source.
func (source Mongo) Read(ctx context.Context, _ *site.Site, add func(Row) error) error {
	database, err := mongodb.Connect(ctx, source.URI)
	if err != nil {
		return err
	}
	defer mongodb.Close(database)
	opening, cancel := context.WithTimeout(ctx, mongodb.OperationTimeout)
	defer cancel()
	names, err := database.ListCollectionNames(opening, bson.D{}, options.ListCollections().SetAuthorizedCollections(true))
	if err != nil {
		return err
	}
	if !slices.Contains(names, source.Collection) {
		return &journal.Halt{Reason: stat.BadInput, Message: explainMissingCollection(opening, database, source.Collection, names)}
	}
	filter, _ := mongoDocument(source.Filter) // Check has seen these
	order, _ := mongoDocument(source.Sort)
	cursor, err := database.Collection(source.Collection).Find(opening, filter, options.Find().SetSort(order).SetBatchSize(batchRows))
	if err != nil {
		return err
	}
	defer cursor.Close(ctx) //nolint:errcheck // it is only read
	var object []byte
	for mongodb.Next(ctx, cursor) {
		object = appendPlainJSON(object[:0], bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: cursor.Current})
		id := string(appendPlainJSON(nil, cursor.Current.Lookup("_id")))
		if plain, err := strconv.Unquote(id); err == nil {
			id = plain
		}
		if err := add(Row{JSON: string(object), Place: "_id=" + items.Excerpt(id)}); err != nil {
			return err
		}
	}
	return cursor.Err()
}

// explainMissingCollection is needed because MongoDB reads a wrong name, of a collection or a database, as an empty one.
func explainMissingCollection(ctx context.Context, database *mongo.Database, wanted string, collections []string) string {
	if len(collections) > 0 {
		slices.Sort(collections)
		return fmt.Sprintf("the database %s has no collection %q%s", database.Name(), wanted, problem.Suggest(wanted, collections))
	}
	// Without the right to list them, there is only no suggestion.
	databases, _ := database.Client().ListDatabaseNames(ctx, bson.D{{Key: "name", Value: bson.D{{Key: "$nin", Value: bson.A{"admin", "config", "local", database.Name()}}}}})
	return fmt.Sprintf("there is no collection %q, as the database %q does not exist or shows this user nothing%s", wanted, database.Name(), problem.Suggest(database.Name(), databases))
}

// appendPlainJSON writes BSON as the JSON that an API would give: ids, times and decimals without their wrappers.
func appendPlainJSON(dst []byte, value bson.RawValue) []byte {
	switch value.Type {
	case bson.TypeEmbeddedDocument, bson.TypeArray:
		brackets := "[]"
		if value.Type == bson.TypeEmbeddedDocument {
			brackets = "{}"
		}
		dst = append(dst, brackets[0])
		elements, _ := bson.Raw(value.Value).Elements() // the server has checked them
		for i, element := range elements {
			if i > 0 {
				dst = append(dst, ',')
			}
			if value.Type == bson.TypeEmbeddedDocument {
				dst = append(items.TextValue(element.Key()).AppendJSON(dst), ':')
			}
			dst = appendPlainJSON(dst, element.Value())
		}
		return append(dst, brackets[1])
	case bson.TypeInt32, bson.TypeInt64:
		return strconv.AppendInt(dst, value.AsInt64(), 10)
	case bson.TypeDouble:
		if number := value.Double(); !math.IsNaN(number) && !math.IsInf(number, 0) {
			return items.FloatValue(number).AppendJSON(dst)
		}
		return strconv.AppendQuote(dst, fmt.Sprint(value.Double()))
	case bson.TypeDecimal128:
		if number := value.Decimal128(); !number.IsNaN() && number.IsInf() == 0 {
			return append(dst, number.String()...)
		}
		return strconv.AppendQuote(dst, value.Decimal128().String())
	case bson.TypeBoolean:
		return strconv.AppendBool(dst, value.Boolean())
	case bson.TypeString:
		return items.TextValue(value.StringValue()).AppendJSON(dst)
	case bson.TypeObjectID:
		return strconv.AppendQuote(dst, value.ObjectID().Hex())
	case bson.TypeDateTime:
		return items.DateTimeValue(value.Time()).AppendJSON(dst)
	case bson.TypeNull, bson.TypeUndefined, 0:
		return append(dst, "null"...)
	}
	return append(dst, value.String()...) // extended JSON
}
