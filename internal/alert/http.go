package alert

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/crawlgate/crawlgate/internal/prose"
	"github.com/crawlgate/crawlgate/internal/retry"
)

const longestReply = 1 << 20

// strictTransport turns each reply that is not a success into an error that
// keeps the service's reason and says whether to try again. A redirect is such
// a reply: following it would turn the POST into a GET, and lose the alert.
type strictTransport struct {
	// inspect, if set, may refuse the body of a successful reply.
	inspect func(body []byte) error
}

func (t strictTransport) client() *http.Client { return &http.Client{Transport: t} }

func (t strictTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Close = true // alerts are rare, so an idle connection would only linger
	request.Header.Set("User-Agent", "crawlgate")
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, longestReply))
	err = errors.Join(err, response.Body.Close())
	if response.StatusCode/100 != 2 {
		return nil, refusal(response, body)
	}
	if t.inspect != nil {
		if err == nil {
			err = t.inspect(body)
		}
		if err != nil {
			return nil, err
		}
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func refusal(response *http.Response, body []byte) error {
	code := response.StatusCode
	err := errors.New(strings.TrimSuffix(prose.HTTPStatus(code)+": "+string(bytes.TrimSpace(body)), ": "))
	wait, named := retry.After(response.Header, time.Now())
	if named {
		wait = max(wait, time.Second)
	}
	switch {
	case code == http.StatusTooManyRequests || code >= 500 && named:
		return throttled{err, wait}
	case code >= 500 || code == http.StatusRequestTimeout:
		return err
	case code/100 == 3:
		return Permanent(fmt.Errorf("%s: redirects are not followed, so check the address", prose.HTTPStatus(code)))
	default:
		return Permanent(err)
	}
}

// withoutURL drops the address that net/http puts in its errors, which may be a secret.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

func postJSON(ctx context.Context, address string, headers map[string]string, payload any) error {
	body, err := json.Marshal(payload)
	if err != nil {
		return Permanent(err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return Permanent(withoutURL(err))
	}
	request.Header.Set("Content-Type", "application/json")
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	response, err := strictTransport{}.client().Do(request)
	if err != nil {
		return withoutURL(err)
	}
	return response.Body.Close()
}
