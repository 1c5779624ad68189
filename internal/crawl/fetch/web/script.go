package web

import (
	"context"
	"io"
	"net/http"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
)

// fetchForScript does without colly, whose requests cannot end one by one.
func (c *Client) fetchForScript(request fetch.Request) (*fetch.Response, error) {
	ctx := request.Script.Page
	request.Script.OnSend()
	outgoing, err := c.newRequest(ctx, request, acceptedEncodings)
	if err != nil {
		return nil, err
	}
	incoming, err := limiter{c}.RoundTrip(outgoing)
	response := &reply{}
	if err == nil {
		defer incoming.Body.Close() //nolint:errcheck // it is only read
		response.Response = newResponse(request, incoming.StatusCode, incoming.Header)
		var start []byte
		if start, err = io.ReadAll(incoming.Body); err == nil {
			err = c.complete(response, start, incoming.Header)
		}
	}
	if ctx.Err() != nil { // that says nothing of the host
		return nil, context.Canceled
	} else if err != nil {
		return nil, classify(err)
	}
	return &response.Response, nil
}

// ScriptCookies returns, as name=value, the cookies that the scripts of a page may read.
func (c *Client) ScriptCookies(address string) (pairs []string) {
	if request, err := http.NewRequestWithContext(c.ctx, http.MethodGet, address, nil); err == nil {
		pairs = pairsOf(c.jar.readable(request))
	}
	return pairs
}

// SetCookie keeps a cookie that a script has set. Its attributes are not known, so it is for the whole host.
func (c *Client) SetCookie(address, pair string) {
	if request, err := http.NewRequestWithContext(c.ctx, http.MethodGet, address, nil); err == nil && !c.options.NoCookies {
		c.jar.keep(request, &http.Response{Header: http.Header{"Set-Cookie": {pair + "; Path=/"}}})
	}
}
