package web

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

	"github.com/dustin/go-humanize"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
)

func classify(err error) *fetch.Failure {
	if failure := fetch.AsFailure(err); failure != nil {
		return failure
	}
	if quotesURL, ok := errors.AsType[*url.Error](err); ok {
		err = quotesURL.Err
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &fetch.Failure{Reason: "too_large", Err: fmt.Errorf("the page is over max_page_size, %s", humanize.IBytes(uint64(tooLarge.Limit)))}
	}
	if refused, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificateFailure(refused)
	}
	if errors.Is(err, fetch.ErrPrivate) {
		return &fetch.Failure{Reason: "bad_redirect", Err: fetch.ErrPrivate}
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
	return &fetch.Failure{Reason: reason, Err: err, Retry: true}
}

func certificateFailure(refused *tls.CertificateVerificationError) *fetch.Failure {
	last := refused.UnverifiedCertificates[len(refused.UnverifiedCertificates)-1]
	_, unknown := errors.AsType[x509.UnknownAuthorityError](refused)
	_, misnamed := errors.AsType[x509.HostnameError](refused)
	invalid, _ := errors.AsType[x509.CertificateInvalidError](refused)
	switch {
	case unknown && !bytes.Equal(last.RawIssuer, last.RawSubject):
		return &fetch.Failure{Reason: "tls_chain", Err: fmt.Errorf(
			"the site's certificate chain lacks an intermediate certificate, or has a private authority; put the certificate of %q in a file, and name that in SSL_CERT_FILE", last.Issuer)}
	case misnamed:
		return &fetch.Failure{Reason: "tls_name", Err: refused}
	case invalid.Reason == x509.Expired:
		return &fetch.Failure{Reason: "tls_expired", Err: refused}
	}
	return &fetch.Failure{Reason: "tls_certificate", Err: refused}
}
