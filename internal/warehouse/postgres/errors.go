package postgres

import (
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// The SQLSTATE codes that decide what a load does next.
const (
	InternalError        = "XX000"
	SerializationFailure = "40001"
	deadlock             = "40P01"
	noRight              = "42501"
	lockTimeout          = "55P03"
	onStandby            = "25006"
)

// failure returns the server's answer and its code, or nil if err is no answer.
func (s Server) failure(err error) (*pgconn.PgError, string) {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
		return nil, ""
	case s.Code != nil:
		return failure, s.Code(failure)
	}
	return failure, failure.Code
}

// isConflict reports whether another transaction was in the way, so that a retry may pass.
func (s Server) isConflict(err error) bool {
	_, code := s.failure(err)
	return code == SerializationFailure || code == deadlock
}

// blamesStatement is false for connection, rollback, resources, shutdown, system and internal errors.
func blamesStatement(code string) bool {
	return len(code) == 5 && !slices.Contains([]string{"08", "40", "53", "57", "58", "XX"}, code[:2])
}

// Rejection goes by the error's code.
func (s Server) Rejection(err error) (words []string, denied bool) {
	refused, code := s.failure(err)
	switch {
	case !blamesStatement(code), code == noRight, code == lockTimeout, code == onStandby:
		return nil, code == noRight
	case strings.Contains(refused.Hint, "CASCADE"): // following it would destroy what is in the way
		return []string{cause(refused), refused.Where}, false
	}
	return []string{cause(refused), refused.Hint, refused.Where}, false
}

// detail returns an error's detail on one line. Of the form that Redshift fills in, only the context says more than the message.
func detail(failure *pgconn.PgError) string {
	text := failure.Detail
	if _, context, isForm := strings.Cut(text, "\n  context: "); isForm {
		text, _, _ = strings.Cut(context, "\n  query: ")
	}
	return strings.ReplaceAll(strings.TrimSpace(text), "\n", "; ")
}

func cause(failure *pgconn.PgError) string {
	return strings.TrimSuffix(failure.Message+": "+detail(failure), ": ")
}
