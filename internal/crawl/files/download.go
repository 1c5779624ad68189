package files

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/crawlgate/crawlgate/internal/archive"
	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/crawl/schedule"
	"github.com/crawlgate/crawlgate/internal/crawl/site"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
	"github.com/crawlgate/crawlgate/internal/place"
	"github.com/crawlgate/crawlgate/internal/stat"
)

// This much of a page that comes in place of a file is read, to see whether it asks for a login or leads on.
const mostOfPage = 512 << 10

// address returns the URL to ask for.
func (d *Downloader) address(written string) (string, *fetch.Failure) {
	revealed := d.Secrets.Reveal(written)
	address, err := weburl.ParseWritten(revealed)
	switch {
	case err != nil || len(address) > weburl.MaxLength:
		return "", errNotWeb
	case revealed != written && !d.Trusts(address):
		return "", &fetch.Failure{Reason: "unsafe_request", Err: fetch.NotCarried("the request would take a secret", address)}
	}
	return address, nil
}

func (d *Downloader) keyOf(address string) string {
	sum := sha256.Sum256([]byte(d.Secrets.HideInRequest(address)))
	return hex.EncodeToString(sum[:16])
}

// obtain returns the name of a URL's file: the one that this run or its night got, or else the site's.
func (d *Downloader) obtain(ctx context.Context, key, address, referer string, record *journal.Record) (string, error) {
	own, err := d.Journal.Download(ctx, key)
	if own, err = d.ifStored(ctx, own, err); err != nil {
		return "", err
	} else if own != nil {
		return own.Name, nil
	}
	var got *journal.Download
	if d.Night != nil {
		got, err = d.Night.Download(ctx, key)
		if got != nil && got.Name == "" && d.Offline {
			err = fetch.Refusal(&fetch.Response{Status: http.StatusNotFound})
		}
		got, err = d.ifStored(ctx, got, err)
	}
	if got == nil && err == nil {
		got, err = d.ask(ctx, key, address, referer, record)
	}
	if failure := fetch.AsFailure(err); failure != nil && failure.IsMissing() {
		return "", cmp.Or(d.Journal.AddDownload(ctx, key, journal.Download{}), err)
	} else if err != nil {
		return "", err
	}
	return got.Name, d.Journal.AddDownload(ctx, key, *got)
}

// ifStored returns what was read of a download, but nil if its file is no longer there.
func (d *Downloader) ifStored(ctx context.Context, known *journal.Download, err error) (*journal.Download, error) {
	if err != nil || known == nil || known.Name == "" {
		return nil, err
	}
	if size, err := d.place.Size(ctx, known.Name); size != known.Size {
		return nil, err
	}
	return known, nil
}

// ask asks the site for a file, unless it has not changed.
func (d *Downloader) ask(ctx context.Context, key, address, referer string, record *journal.Record) (got *journal.Download, err error) {
	if d.Offline {
		return nil, &fetch.Failure{Reason: archive.NotKept, Err: errors.New("that run did not store the file, or it has gone, and --offline forbids asking the site")}
	}
	t := &transfer{Downloader: d, task: d.Scheduler.Errand(ctx), address: address}
	t.known, err = d.Journal.LatestDownload(ctx, key)
	if t.known, err = d.ifStored(ctx, t.known, err); err != nil {
		return nil, err
	}
	fetcher := d.Site.ForDownload(record, t, referer)
	retries := fetch.Retries{Most: d.Site.Retries, BeforePause: func(failure *fetch.Failure) {
		record.Count(stat.Retries)
		record.Count(stat.Of(stat.RetryReason, strings.TrimPrefix(failure.Reason, "http_")))
	}}
	err = retries.Do(ctx, func() (err error) {
		got, err = t.attempt(ctx, fetcher, record)
		return err
	})
	if failure := fetch.AsFailure(err); failure != nil && failure.Retry {
		record.Count(stat.RetriesUsedUp)
	}
	return got, err
}

// transfer is the way of one file from the site to the place. It is the site.Line of that file.
type transfer struct {
	*Downloader
	site.Unsteered
	task    *schedule.Task
	address string
	known   *journal.Download // from an earlier run, or nil

	// These are about the last answer.
	isConditional bool
	refusal       error
	draft         *place.Draft
	saved         journal.Download
}

// Send implements site.Line. The validators go only to the URL that gave them, wherever it lies in a chain of redirects.
func (t *transfer) Send(network fetch.Fetcher, request fetch.Request) (*fetch.Response, error) {
	defer t.task.GiveWay()
	known := t.known
	t.isConditional = request.Save != nil && known != nil && known.ETag+known.Modified != "" && known.From == t.keyOf(request.URL)
	if t.isConditional && known.ETag != "" {
		request = request.WithHeader("If-None-Match", known.ETag)
	} else if t.isConditional {
		// A file that gives way to an older one is "not modified since" too, but has another date.
		response, err := t.task.Send(network, request.WithHeader("If-Modified-Since", known.Modified))
		if err != nil || response.Status != http.StatusNotModified || cmp.Or(response.Header.Get("Last-Modified"), known.Modified) == known.Modified {
			return response, err
		}
		response.Release()
		t.task.GiveWay()
		t.isConditional = false
	}
	return t.task.Send(network, request)
}

func (t *transfer) attempt(ctx context.Context, fetcher fetch.Fetcher, record *journal.Record) (*journal.Download, error) {
	defer func() { t.draft.Close(); t.draft = nil }()
	response, err := fetcher.Fetch(fetch.Request{URL: t.address, Save: t.save})
	switch {
	case err != nil:
		return nil, err
	case response.Status == http.StatusNotModified && t.isConditional:
		record.Count(stat.FilesRevalidated)
		return t.known, nil
	case response.Status != http.StatusOK:
		return nil, fetch.Refusal(response)
	case t.refusal != nil:
		return nil, t.refusal
	}
	if err := checkRedirect(t.address, response.Request.URL); err != nil {
		return nil, err
	}
	got, header := t.saved, response.Header
	got.From = t.keyOf(response.Request.URL)
	if tag := header.Get("ETag"); t.Secrets.Hide(tag) == tag {
		got.ETag = tag
	}
	// A file may change again within the second in which it was fetched, and keep its date.
	if modified := header.Get("Last-Modified"); modified != header.Get("Date") {
		got.Modified = modified
	}
	record.Count(stat.FilesDownloaded)
	if same, err := t.ifStored(ctx, &got, nil); same != nil || err != nil {
		return same, err
	}
	return &got, t.draft.Keep(ctx, got.Name)
}

// save writes a body to a draft. What is no file becomes the response's body instead, for the login and the redirects to see.
func (t *transfer) save(response *fetch.Response, body fetch.Stream) (err error) {
	t.draft.Close()
	t.draft = nil
	tooLarge := &fetch.Failure{Reason: "too_large", Err: fmt.Errorf("the file is over max_file_size, %s", humanize.IBytes(uint64(t.MaxSize)))}
	if body.Length > t.MaxSize {
		return tooLarge
	}
	head, err := io.ReadAll(io.LimitReader(body, headSize))
	if err != nil {
		return err
	}
	whole := io.MultiReader(bytes.NewReader(head), body)
	if t.refusal = checkStart(head, response.Header, t.address); t.refusal != nil {
		response.Body, err = io.ReadAll(io.LimitReader(whole, mostOfPage))
		return err
	}
	if t.draft, err = t.place.NewDraft(); err != nil {
		return err
	}
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(t.draft, hash), io.LimitReader(whole, t.MaxSize+1))
	switch {
	case fetch.AsFailure(err) != nil:
		return err
	case err != nil:
		return fmt.Errorf("store a file in %s: %w", t.place.Address(""), err)
	case size > t.MaxSize:
		return tooLarge
	}
	t.saved = journal.Download{Name: hex.EncodeToString(hash.Sum(nil)), Size: size}
	return checkEnd(io.NewSectionReader(t.draft, 0, size), head, body.MayBeCut)
}
