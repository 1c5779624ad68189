package quality

import (
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// Blame says what an error from PostgreSQL or Redshift is due to.
type Blame int

// The causes.
const (
	BlameServer    Blame = iota // it could not work
	BlameConflict               // another transaction was in the way, so a retry may pass
	BlameStatement              // the statement or the data is wrong
)

// redshiftTroubles start the messages of XX000 that are the cluster's own fault.
var redshiftTroubles = []string{"assert", "disk full", "out of memory", "insufficient memory"}

// BlameOf classes an error. Redshift gives XX000, PostgreSQL's "internal error", to most of its errors, so there the text decides.
func (d Dialect) BlameOf(err error) Blame {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || len(failure.Code) != 5 {
		return BlameServer
	}
	catchAll, message := d == Redshift && failure.Code == "XX000", strings.ToLower(failure.Message)
	switch {
	case failure.Code == "40001", failure.Code == "40P01",
		catchAll && (message == "1023" || strings.Contains(message+strings.ToLower(failure.Detail), "serializable isolation violation")):
		return BlameConflict
	case catchAll && !slices.ContainsFunc(redshiftTroubles, func(start string) bool { return strings.HasPrefix(message, start) }):
		return BlameStatement
	// Connection, rollback, resources, shutdown, system and internal errors.
	case slices.Contains([]string{"08", "40", "53", "57", "58", "XX"}, failure.Code[:2]):
		return BlameServer
	}
	return BlameStatement
}

// Detail returns an error's detail on one line. Of the form that Redshift fills in, only the context says more than the message.
func Detail(failure *pgconn.PgError) string {
	detail := failure.Detail
	if _, context, isForm := strings.Cut(detail, "\n  context: "); isForm {
		detail, _, _ = strings.Cut(context, "\n  query: ")
	}
	return strings.ReplaceAll(strings.TrimSpace(detail), "\n", "; ")
}

// Cause returns an error's message with its detail.
func Cause(failure *pgconn.PgError) string {
	return strings.TrimSuffix(failure.Message+": "+Detail(failure), ": ")
}
