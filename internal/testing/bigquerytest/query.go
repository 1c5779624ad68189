package bigquerytest

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/shopspring/decimal"

	"github.com/crawlgate/crawlgate/internal/quality"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

type query struct {
	Query                string
	UseLegacySQL         *bool
	CreateSession        bool
	DefaultDataset       name
	ConnectionProperties []struct{ Key, Value string }
}

func (q *query) property(key string) string {
	for _, p := range q.ConnectionProperties {
		if p.Key == key {
			return p.Value
		}
	}
	return ""
}

type session struct {
	conn          *sql.Conn
	inTransaction bool
	mutated       []name
	last          *job
}

func (s *Server) newSession() *session {
	conn, err := s.db.Conn(context.Background())
	testenv.Must(s.t, err)
	_, err = conn.ExecContext(context.Background(), macros)
	testenv.Must(s.t, err)
	return &session{conn: conn}
}

func (s *session) rollBack() {
	_, _ = s.conn.ExecContext(context.Background(), "ROLLBACK") // there may be no transaction
	s.inTransaction, s.mutated = false, nil
}

func (s *Server) endSession(id string) {
	s.sessions[id].rollBack()
	testenv.Must(s.t, s.sessions[id].conn.Close())
	delete(s.sessions, id)
}

// Sessions counts those that are open.
func (s *Server) Sessions() (n int) {
	s.locked(func() { n = len(s.sessions) - 1 })
	return n
}

var (
	abort     = regexp.MustCompile(`^CALL BQ\.ABORT_SESSION\('(.+)'\)$`)
	target    = regexp.MustCompile(`(?i)^(UPDATE|DELETE|MERGE|TRUNCATE|INSERT|ALTER|DROP|CREATE)(?: (?:FROM|INTO|TABLE|VIEW|IF|NOT|EXISTS|TEMP))* ((?:"[^"]+"|\w+|\.)+)`)
	textWidth = regexp.MustCompile(`(?i)(\w+) string\((\d+)\)`)
)

func (s *Server) runQuery(j *job) *problem {
	q := j.Configuration.Query
	switch ended := abort.FindStringSubmatch(q.Query); {
	case q.UseLegacySQL == nil || *q.UseLegacySQL || len(q.Query) > 1024<<10:
		return refuse("invalidQuery", "The query is too large, or legacy SQL, which is the default.")
	case ended != nil && s.sessions[ended[1]] == nil:
		return refuse("invalidQuery", "Session %s has expired and is no longer available.", ended[1])
	case ended != nil:
		s.endSession(ended[1])
		return nil
	}
	if j.session = q.property("session_id"); q.CreateSession {
		j.session = rand.Text() + "=="
		s.sessions[j.session] = s.newSession()
	}
	in := s.sessions[j.session]
	if in == nil {
		return refuse("resourcesExceeded", "Session %s has expired and is no longer available.", j.session)
	}
	if j.session != "" && in.last != nil && in.last.polls >= 0 {
		return refuse("invalidQuery", "Concurrent jobs in the same session are not allowed.")
	}
	in.last = j
	failed := s.runStatement(in, j)
	if failed != nil || j.session == "" { // what follows in the session then commits by itself
		in.rollBack()
	}
	return failed
}

func (s *Server) runStatement(in *session, j *job) *problem {
	q := j.Configuration.Query
	if s.failJob != nil {
		if reason := s.failJob(q.Query); reason != "" {
			return refuse(reason, "The job encountered an error during execution.")
		}
	}
	statement, logged := translate(q.Query), s.withTables(q)
	verb, table := "", name{Dataset: q.DefaultDataset.Dataset}
	if found := target.FindStringSubmatch(statement); found != nil {
		parts := append([]string{table.Dataset}, strings.Split(strings.ReplaceAll(found[2], `"`, ""), ".")...)
		verb, table = strings.ToUpper(found[1]), name{parts[len(parts)-2], parts[len(parts)-1]}
	}
	if failed := s.allow(in, verb, table, statement); failed != nil {
		return failed
	}
	if j.Configuration.DryRun {
		statement = "EXPLAIN " + statement
	}
	setup := "SET TimeZone = " + sqltext.Literal(cmp.Or(q.property("time_zone"), "UTC")) + "; USE " + sqltext.Ident(Project) + "." + sqltext.Ident(cmp.Or(q.DefaultDataset.Dataset, "main"))
	_, err := in.conn.ExecContext(context.Background(), setup)
	if err == nil {
		err = j.collect(in.conn, statement)
	}
	if err != nil {
		return refuse(map[bool]string{true: "notFound", false: "invalidQuery"}[strings.HasPrefix(err.Error(), "Catalog Error")], "%v", err)
	}
	switch {
	case statement == "BEGIN TRANSACTION":
		in.inTransaction = true
		_, err = in.conn.ExecContext(context.Background(), "FROM duckdb_tables()") // this takes the snapshot
		testenv.Must(s.t, err)
	case statement == "COMMIT TRANSACTION":
		in.inTransaction, in.mutated = false, nil
	case verb == "DROP":
		s.catalog.forget(table)
	case verb == "CREATE":
		for _, column := range textWidth.FindAllStringSubmatch(q.Query, -1) {
			s.catalog.metadataOf(table).widths = map[string]string{column[1]: column[2]}
		}
	}
	s.log = append(s.log, logged)
	return nil
}

// allow applies the rules that DuckDB does not have.
func (s *Server) allow(in *session, verb string, table name, statement string) *problem {
	switch verb {
	case "CREATE", "ALTER", "DROP":
		if strings.HasPrefix(strings.ToUpper(statement), "CREATE TEMP") || verb == "DROP" && s.catalog.describe(table) == nil {
			return nil
		} else if in.inTransaction {
			return refuse("invalidQuery", "DDL statements on permanent entities are not supported in a transaction.")
		}
		return s.catalog.change(table)
	case "UPDATE", "DELETE", "MERGE", "TRUNCATE":
		if (verb == "UPDATE" || verb == "DELETE") && !strings.Contains(strings.ToUpper(statement), " WHERE ") {
			return refuse("invalidQuery", "%s must have a WHERE clause", verb)
		}
		for _, other := range s.sessions {
			if other != in && slices.Contains(other.mutated, table) {
				return refuse("invalidQuery", "Transaction is aborted due to concurrent update against table %s.", table.Table)
			}
		}
		if in.inTransaction {
			in.mutated = append(in.mutated, table)
		}
		return s.need("bigquery.tables.updateData")
	}
	return nil
}

func (j *job) collect(conn *sql.Conn, statement string) error {
	rows, err := conn.QueryContext(context.Background(), statement) //nolint:rowserrcheck // ScanRows does
	if err != nil {
		return err
	}
	types, _ := rows.ColumnTypes() // it fails only where the scan does
	row, targets := make([]any, len(types)), make([]any, len(types))
	for i, t := range types {
		j.fields, targets[i] = append(j.fields, fieldOf(t.Name(), t.DatabaseTypeName())), &row[i]
	}
	return quality.ScanRows(rows, targets, func() { j.rows = append(j.rows, slices.Clone(row)) })
}

// cellOf writes every value as a string, and a NULL list as an empty one.
func cellOf(value any, f Field, wholeMicros bool) object {
	if f.Mode == "REPEATED" {
		elements, _ := value.([]any)
		cells := []object{}
		for _, element := range elements {
			cells = append(cells, cellOf(element, Field{Type: f.Type}, wholeMicros))
		}
		return object{"v": cells}
	}
	switch value := value.(type) {
	case nil:
		return object{"v": nil}
	case duckdb.Decimal:
		return object{"v": decimal.NewFromBigInt(value.Value, -int32(value.Scale)).String()}
	case time.Time:
		if f.Type == "DATE" {
			return object{"v": value.Format(time.DateOnly)}
		} else if !wholeMicros {
			return object{"v": strconv.FormatFloat(float64(value.UnixMicro())/1e6, 'E', -1, 64)}
		}
		return object{"v": fmt.Sprint(value.UnixMicro())}
	}
	return object{"v": fmt.Sprint(value)}
}

// Query returns the rows of a query in DuckDB's SQL, whose one column is text. Tables are named dataset.table.
func (s *Server) Query(query string) (all []string) {
	s.locked(func() {
		conn, ctx := s.sessions[""].conn, context.Background()
		rows, err := conn.QueryContext(ctx, "SET TimeZone = 'UTC'; USE "+sqltext.Ident(Project)+".main; "+query) //nolint:rowserrcheck // ScanRows does
		testenv.Must(s.t, err)
		var text string
		testenv.Must(s.t, quality.ScanRows(rows, []any{&text}, func() { all = append(all, text) }))
	})
	return all
}
