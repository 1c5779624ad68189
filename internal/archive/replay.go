package archive

import (
	"bufio"
	"errors"
	"io"
	"os"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/secret"
	"github.com/crawlgate/crawlgate/internal/stat"
)

// missError says why there is no kept answer to a request.
type missError struct{ error }

var errNotKept = missError{errors.New("the page was not kept")}

// replay returns the kept answer to a request, and its exchange. Without one, the error is a missError or ends the crawl.
func (t *Trip) replay(request fetch.Request, asked identity) (*exchange, *fetch.Response, error) {
	if t.Source == nil || t.Afresh || request.Hops > 0 && !t.WasKept {
		return nil, nil, errNotKept
	}
	keys := []uint64{asked.key()}
	if request.Hops > 0 {
		keys = []uint64{hopKey(t.read)}
	} else if t.isProbe() {
		keys = []uint64{probeKey(keys[0]), keys[0]}
	} else if form := t.formKey(); form != 0 {
		keys = append(keys, form)
	}
	at, found, err := t.Source.find(keys...)
	if err != nil {
		return nil, nil, err
	} else if !found {
		if t.Source.cut != "" {
			t.record.Note(stat.ReplayDamaged, "the page may have been in the part that is missing from "+t.Source.cut)
		}
		return nil, nil, errNotKept
	}
	var x *exchange
	var response *fetch.Response
	if request.Into == nil {
		x, err = t.Source.load(at, request.MakeRoom)
	} else {
		x, err = t.Source.loadInto(at, request.Into)
	}
	if err == nil {
		response, err = t.Source.respond(x, request)
	}
	switch {
	case errors.Is(err, errDamaged):
		t.record.Note(stat.ReplayDamaged, err.Error())
		return nil, nil, missError{err}
	case errors.Is(err, errOtherSecrets):
		return nil, nil, missError{err}
	case err != nil && fetch.AsFailure(err) == nil:
		return nil, nil, err
	case response != nil:
		response.Skipped = response.IsSuccess() && request.Unwanted != nil && request.Unwanted(response.Header.Get("Content-Type"))
		if x.Skipped && !response.Skipped {
			return nil, nil, errNotKept
		}
	}
	t.read, t.KeptID, t.SetsCookies = x.Stamp, x.ID, t.SetsCookies || x.SetsCookies && !t.isProbe()
	return x, response, err
}

// loadInto writes the body of an exchange into a file, with its secrets.
func (r *Reader) loadInto(s spot, file *os.File) (*exchange, error) {
	x, err := r.read(s, nil)
	if err == nil {
		err = file.Truncate(0)
	}
	if err != nil {
		return nil, err
	}
	into := io.NewOffsetWriter(file, 0)
	if x.Hiding == secret.Untouched {
		x, err = r.read(s, into)
	} else {
		hidden, w := io.Pipe()
		go func() {
			var readErr error
			x, readErr = r.read(s, w)
			w.CloseWithError(readErr)
		}()
		err = editLines(into, bufio.NewReader(hidden), r.Secrets.RevealInPage)
		hidden.CloseWithError(err)
	}
	if err != nil {
		return nil, err
	}
	x.Packed = false // the import unpacks it
	return x, nil
}
