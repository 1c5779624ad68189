package fetch

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/textproto"
	"net/url"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
)

// Failure is why a page could not be had.
type Failure struct {
	Reason string // one word, for the stats
	Err    error
	Retry  bool // another try may succeed
	// RetryAfter is how long the site asks to be left alone.
	RetryAfter time.Duration
}

func (f *Failure) Error() string { return f.Err.Error() }

// Unwrap returns the cause.
func (f *Failure) Unwrap() error { return f.Err }

func classify(err error) *Failure {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	if quotesURL, ok := errors.AsType[*url.Error](err); ok {
		err = quotesURL.Err
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &Failure{Reason: "too_large", Err: fmt.Errorf("the page is over max_page_size, %s", humanize.IBytes(uint64(tooLarge.Limit)))}
	}
	if refused, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificateFailure(refused)
	}
	if errors.Is(err, ErrPrivate) {
		return &Failure{Reason: "bad_redirect", Err: ErrPrivate}
	}
	reason := "network"
	operation, _ := errors.AsType[*net.OpError](err)
	_, isLookup := errors.AsType[*net.DNSError](err)
	malformed, isMalformed := errors.AsType[textproto.ProtocolError](err)
	_, isPlain := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case operation != nil && operation.Op == "proxyconnect":
		reason = "proxy"
	case isLookup:
		reason = "dns"
	case isMalformed:
		reason, err = "bad_header", fmt.Errorf("the site sent a header line that is not of the form Name: value (%w)", malformed)
	case isPlain || errors.Is(err, http.ErrSchemeMismatch):
		reason, err = "tls_handshake", errors.New("the site does not speak https on this port; try http://")
	case operation != nil && operation.Op == "remote error":
		reason, err = "tls_handshake", fmt.Errorf("the site refused the TLS handshake: %w", operation.Err)
	case errors.Is(err, context.DeadlineExceeded) || operation != nil && operation.Timeout():
		reason, err = "timeout", errors.New("the answer was not complete within timeout")
	case errors.Is(err, syscall.ECONNREFUSED):
		reason = "connection_refused"
	case errors.Is(err, io.ErrUnexpectedEOF):
		reason, err = "truncated", errors.New("the connection closed before the page was complete")
	case errors.Is(err, syscall.ECONNRESET) || errors.Is(err, io.EOF):
		reason = "connection_reset"
	}
	return &Failure{Reason: reason, Err: err, Retry: true}
}

func certificateFailure(refused *tls.CertificateVerificationError) *Failure {
	last := refused.UnverifiedCertificates[len(refused.UnverifiedCertificates)-1]
	_, unknown := errors.AsType[x509.UnknownAuthorityError](refused)
	_, misnamed := errors.AsType[x509.HostnameError](refused)
	invalid, _ := errors.AsType[x509.CertificateInvalidError](refused)
	switch {
	case unknown && !bytes.Equal(last.RawIssuer, last.RawSubject):
		return &Failure{Reason: "tls_chain", Err: fmt.Errorf(
			"the site's certificate chain lacks an intermediate certificate, or has a private authority; put the certificate of %q in a file, and name that in SSL_CERT_FILE", last.Issuer)}
	case misnamed:
		return &Failure{Reason: "tls_name", Err: refused}
	case invalid.Reason == x509.Expired:
		return &Failure{Reason: "tls_expired", Err: refused}
	}
	return &Failure{Reason: "tls_certificate", Err: refused}
}

// Everywhere reports whether any other URL of the host would fail in the same way.
func (f *Failure) Everywhere() bool {
	switch f.Reason {
	case "dns", "proxy", "connection_refused", "bad_header", "tls_handshake", "tls_chain", "tls_name", "tls_expired", "tls_certificate":
		return true
	}
	return false
}
