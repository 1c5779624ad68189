package bigquerytest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/crawlgate/crawlgate/internal/duck"
	"github.com/crawlgate/crawlgate/internal/sqltext"
	"github.com/crawlgate/crawlgate/internal/testing/testenv"
)

// pageRows stands in for the 10 MB of a real page.
const pageRows = 100

var validID = regexp.MustCompile(`^[\w-]+$`)

type job struct {
	JobReference struct {
		JobID    string `json:"jobId"`
		Location string `json:"location"`
	}
	Configuration struct {
		DryRun bool
		Query  *query
		Load   *struct {
			DestinationTable               name
			SourceFormat, WriteDisposition string
		}
	}
	polls   int // that are yet to find it running
	failed  *problem
	session string
	fields  []Field
	rows    [][]any
}

func (j *job) resource() object {
	status := object{"state": "RUNNING"}
	if j.polls < 0 {
		status = object{"state": "DONE", "errorResult": j.failed}
	}
	return object{"jobReference": j.JobReference, "status": status, "statistics": object{"sessionInfo": object{"sessionId": j.session}}}
}

// insertJob does the work at once, but says so only when it is asked again.
func (s *Server) insertJob(c call) (any, *problem) {
	j := &job{}
	err := json.Unmarshal(c.body, j)
	switch id := j.JobReference.JobID; {
	case err != nil || !validID.MatchString(id):
		return nil, refuse("invalid", "Invalid job ID %q: %v", id, err)
	case j.JobReference.Location != location:
		return nil, refuse("notFound", "Not found: Dataset was not found in location %s", j.JobReference.Location)
	case s.jobs[id] != nil:
		return nil, refuse("duplicate", "Already Exists: Job %s:%s.%s", Project, location, id)
	case j.Configuration.DryRun:
		j.polls = -1
		return j.resource(), s.runQuery(j)
	case j.Configuration.Load != nil:
		j.failed = s.load(j, c.media)
	default:
		j.failed = s.runQuery(j)
	}
	if s.jobs[j.JobReference.JobID] = j; len(s.jobs)%100 == 5 {
		j.polls = 1
	}
	return j.resource(), nil
}

func (s *Server) jobIn(c call) (*job, *problem) {
	if j := s.jobs[c.PathValue("job")]; j != nil && c.FormValue("location") == location {
		j.polls--
		return j, nil
	}
	return nil, refuse("notFound", "Not found: Job %s", c.PathValue("job"))
}

func (s *Server) getJob(c call) (any, *problem) {
	j, failed := s.jobIn(c)
	if failed != nil {
		return nil, failed
	}
	return j.resource(), nil
}

func (s *Server) getResults(c call) (any, *problem) {
	j, failed := s.jobIn(c)
	switch {
	case failed != nil:
		return nil, failed
	case j.polls >= 0:
		return object{"jobComplete": false}, nil
	case j.failed != nil:
		return nil, j.failed
	}
	from, _ := strconv.Atoi(c.FormValue("pageToken")) // the first page has none
	to := min(from+pageRows, len(j.rows))
	var rows []object
	for _, row := range j.rows[from:to] {
		cells := make([]object, len(row))
		for i, value := range row {
			cells[i] = cellOf(value, j.fields[i], c.FormValue("formatOptions.useInt64Timestamp") == "true")
		}
		rows = append(rows, object{"f": cells})
	}
	page := object{"jobComplete": true, "schema": object{"fields": j.fields}, "rows": rows, "totalRows": strconv.Itoa(len(j.rows))}
	if to < len(j.rows) {
		page["pageToken"] = strconv.Itoa(to)
	}
	return page, nil
}

// load reads each JSON number as a float, which is what BigQuery warns of, and a missing list as an empty one.
func (s *Server) load(j *job, media []byte) *problem {
	load := j.Configuration.Load
	table, failed := s.catalog.find(load.DestinationTable)
	if failed = cmp.Or(failed, s.need("bigquery.tables.updateData")); failed != nil {
		return failed
	}
	if load.SourceFormat != "NEWLINE_DELIMITED_JSON" {
		return refuse("invalid", "the stand-in reads only JSON")
	}
	var lines bytes.Buffer
	for line := range bytes.Lines(media) {
		var row object
		if err := json.Unmarshal(line, &row); err != nil || len(line) > 100<<20 {
			return refuse("invalid", "Error while reading data: JSON parsing error, or a row of over 100 MB: %v", err)
		}
		for column := range row {
			if !slices.ContainsFunc(table.Schema.Fields, func(f Field) bool { return f.Name == column }) {
				return refuse("invalid", "Error while reading data: No such field: %s.", column)
			}
		}
		testenv.Must(s.t, json.NewEncoder(&lines).Encode(row))
	}
	path := filepath.Join(s.t.TempDir(), "rows.json")
	testenv.Must(s.t, os.WriteFile(path, lines.Bytes(), 0o600))
	values := sqltext.Join(table.Schema.Fields, ", ", func(f Field) string {
		return fmt.Sprintf(map[bool]string{true: "COALESCE(%s, [])", false: "%s"}[f.Mode == "REPEATED"], sqltext.Ident(f.Name))
	})
	types := sqltext.Join(table.Schema.Fields, ", ", func(f Field) string {
		return sqltext.Ident(f.Name) + ": 'VARCHAR" + map[string]string{"REPEATED": "[]"}[f.Mode] + "'"
	})
	_, err := s.db.Exec(fmt.Sprintf("INSERT INTO %s SELECT %s FROM read_json(%s, format = 'newline_delimited', records = true, maximum_object_size = %d, columns = {%s})",
		table.Reference.quoted(), values, duck.Path(path), max(lines.Len(), 1<<10), types))
	if err != nil {
		return refuse("invalid", "Error while reading data: %v", err)
	}
	return nil
}
