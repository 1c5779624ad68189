package bigquerytest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

const macros = `CREATE OR REPLACE TEMP MACRO to_json_string(v) AS COALESCE(CAST(v AS VARCHAR), 'null');
	CREATE OR REPLACE TEMP MACRO farm_fingerprint(v) AS CAST(hash(v) >> 1 AS BIGINT);
	CREATE OR REPLACE TEMP MACRO regexp_contains(v, pattern) AS regexp_matches(v, pattern);
	CREATE OR REPLACE TEMP MACRO uncollate(v, how) AS v;
	CREATE OR REPLACE TEMP MACRO as_string(v) AS CASE WHEN typeof(v) LIKE 'DECIMAL%'
		THEN regexp_replace(CAST(v AS VARCHAR), '\.0*$|(\.\d*[1-9])0+$', '\1') ELSE CAST(v AS VARCHAR) END`

var (
	words     = map[string]string{"FLOAT64": "DOUBLE", "NUMERIC": "DECIMAL(38,9)", "TIMESTAMP": "TIMESTAMPTZ", "STRUCT": "row", "COLLATE": "uncollate", "INTEGER": "BIGINT"}
	unescapes = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\"`, `"`, `\n`, "\n", `\r`, "\r")
)

// translate turns as much of GoogleSQL into DuckDB's as the tests use. Whether that was valid is for Google's analyzer to say.
func translate(statement string) string {
	tokens, _ := sqltext.GoogleSQL.Tokens(statement)
	var out []string
	var open []int // where each open parenthesis is
	for _, token := range tokens {
		switch last := len(out) - 1; {
		case strings.TrimSpace(token) == "" || sqltext.GoogleSQL.IsComment(token):
			if token = " "; last < 0 || out[last] == " " {
				continue
			}
		case token[0] == '`':
			token = sqltext.Join(strings.Split(strings.Trim(token, "`"), "."), ".", sqltext.Ident)
		case token[0] == '\'' || token[0] == '"':
			token = sqltext.Literal(unescapes.Replace(token[1 : len(token)-1]))
		case token == "(":
			open = append(open, last+1)
		case token == ")" && len(open) > 0:
			start := open[len(open)-1]
			if open = open[:len(open)-1]; last-3 > start && strings.EqualFold(strings.Join(out[last-2:], ""), "AS STRING") {
				out[start-1], out = "as_string", out[:last-3]
			}
		case token == ">" && last >= 2 && strings.EqualFold(out[last-2]+out[last-1], "ARRAY<"):
			token, out = out[last]+"[]", out[:last-2]
		default:
			token = cmp.Or(words[strings.ToUpper(token)], token)
		}
		out = append(out, token)
	}
	return strings.Join(out, "")
}

// Statement is a query that has run.
type Statement struct {
	SQL string
	// Tables has a CREATE TABLE for each table that the query names, by the table's whole name. It is filled only under `make soak`.
	Tables map[string]string
}

func (s *Server) withTables(q *query) Statement {
	statement := Statement{SQL: q.Query, Tables: map[string]string{}}
	if testenv.Soaking() {
		tokens, _ := sqltext.GoogleSQL.Tokens(strings.ReplaceAll(q.Query, "`", " "))
		for _, dataset := range s.datasets {
			for _, t := range s.catalog.describe(name{Dataset: dataset}) {
				if slices.Contains(tokens, t.Reference.Table) {
					whole := sqltext.Join([]string{Project, dataset, t.Reference.Table}, ".", sqltext.GoogleSQL.Ident)
					statement.Tables[whole] = "CREATE TABLE " + whole + " (" + sqltext.Join(t.Schema.Fields, ", ", Field.definition) + ")"
				}
			}
		}
	}
	return statement
}

func (f Field) definition() string {
	sqlType := cmp.Or(map[string]string{"INTEGER": "INT64", "FLOAT": "FLOAT64"}[f.Type], f.Type)
	if f.Mode == "REPEATED" {
		sqlType = "ARRAY<" + sqlType + ">"
	}
	return sqltext.GoogleSQL.Ident(f.Name) + " " + sqlType
}

// Statements returns the queries that have run without an error, in order.
func (s *Server) Statements() (all []Statement) {
	s.locked(func() { all = slices.Clone(s.log) })
	return all
}
