package files

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"strings"

	"github.com/crawlgate/crawlgate/internal/crawl/fetch"
	"github.com/crawlgate/crawlgate/internal/crawl/outline"
	"github.com/crawlgate/crawlgate/internal/crawl/weburl"
)

// headSize is how much of a body decides what it is.
const headSize = 4 << 10

var (
	// The first element, after any declaration and comments.
	rootElement  = regexp.MustCompile(`(?is)^\x{feff}?(?:\s|<\?.*?>|<!--.*?-->)*<(?:!doctype\s+)?([a-z][\w:]*)`)
	htmlElement  = regexp.MustCompile(`(?i)^(?:html|head|body|meta|title|script|noscript|style|link|iframe|div|form|center|h1|p|br)$`)
	binaryName   = regexp.MustCompile(`(?i)\.(?:jpe?g|png|gif|webp|avif|heic|tiff?|bmp|ico|pdf|zip|gz|tgz|7z|docx|xlsx|pptx|epub|parquet|mp[34]|mov|webm|ogg|wav|woff2?)$`)
	tableName    = regexp.MustCompile(`(?i)\.(?:[ct]sv|xls|doc|ppt|od[stp]|rtf|tar)$`)
	errorElement = regexp.MustCompile(`(?i)^(?:errors?|errorresponse|(?:\w+:)?(?:service)?exceptionreport)$`)
	// The whole name counts, as that of a real picture may hold any word.
	standInName = regexp.MustCompile(`(?i)^(?:(?:image|img|photo|product)[-_]?)?(?:placeholder|no[-_]?(?:image|img|photo|picture)(?:[-_]?available)?|not[-_]?(?:found|available)|unavailable|missing|removed|coming[-_]?soon|default|blank|404)` +
		`(?:[-_](?:image|img|photo|product|small|medium|large|[\dx]+))*\.(?:jpe?g|png|gif|webp|avif|svg)$`)
	refusalName = regexp.MustCompile(`(?i)^(?:(?:no|anti|stop|access)[-_]?)?(?:hotlink(?:ing)?(?:[-_]?(?:blocked|denied|protection))?|denied|blocked|forbidden|maintenance|error|40[13]|50[03])\.(?:jpe?g|png|gif|webp|avif|svg)$`)
	textStart   = regexp.MustCompile(`^[\s!-~]{24}`)
	binaryType  = regexp.MustCompile(`(?i)^(?:image/(?:jpe?g|png|gif|webp|avif)|application/(?:pdf|zip))\b`)
)

// checkStart refuses what a site sends with 200 when it does not give the file: nothing, a page, or the text of an error.
// The content decides, since Content-Type is often wrong.
func checkStart(head []byte, header http.Header, address string) error {
	if len(bytes.TrimSpace(head)) == 0 && len(head) < headSize {
		return &fetch.Failure{Reason: "empty_file", Retry: true, Err: errors.New("the site sent an empty body")}
	}
	root, stated := "", strings.ToLower(header.Get("Content-Type"))
	if match := rootElement.FindSubmatch(head); match != nil {
		root = string(match[1])
	}
	isText := root != "" || strings.HasPrefix(http.DetectContentType(head), "text/") && !bytes.Contains(head, []byte("%PDF-"))
	isAttachment := strings.HasPrefix(strings.ToLower(header.Get("Content-Disposition")), "attachment")
	isBinary := binaryName.MatchString(weburl.WithoutQuery(address)) || binaryType.MatchString(stated)
	isUnknown := isBinary && http.DetectContentType(head) == "application/octet-stream" && !bytes.Contains(head, []byte("%PDF-"))
	switch {
	case isUnknown && len(bytes.Trim(head, "\x00")) == 0:
		return &fetch.Failure{Reason: "not_a_file", Err: errors.New("the site sent only zeros in place of the file")}
	case isUnknown && !isText && textStart.Match(head):
		return &fetch.Failure{Reason: "not_a_file", Err: errors.New("the site sent text, such as a warning, in front of the file")}
	case !isText || strings.HasSuffix(root, "svg"):
	case !isAttachment && (htmlElement.MatchString(root) || strings.Contains(stated, "html")):
		return &fetch.Failure{Reason: "not_a_file", Err: errors.New("the site sent a web page, such as a login or a captcha, in place of the file")}
	case isBinary || isError(head, root, address):
		return &fetch.Failure{Reason: "not_a_file", Err: errors.New("the site sent text, such as an error message, in place of the file")}
	}
	return nil
}

// isError reports whether a short text is an error, as an API or a bucket words one.
func isError(text []byte, root, address string) bool {
	text = bytes.TrimSpace(text)
	switch {
	case root != "":
		return errorElement.MatchString(root)
	case bytes.HasPrefix(text, []byte("{")) && json.Valid(text):
		return outline.Fault(text) != "" || tableName.MatchString(weburl.WithoutQuery(address))
	}
	return !bytes.Contains(text, []byte("\n")) && outline.Refuses(string(text))
}

// checkRedirect takes a redirect to a picture such as no-image.png for the site's word that it does not have the file,
// and one to denied.png for a refusal.
func checkRedirect(asked, answered string) error {
	name := func(address string) string { return path.Base(weburl.WithoutQuery(address)) }
	if to := name(answered); standInName.MatchString(to) && !standInName.MatchString(name(asked)) {
		return &fetch.Failure{Reason: "http_404", Status: http.StatusNotFound, Err: fmt.Errorf("the site redirects to the placeholder %s", to)}
	} else if refusalName.MatchString(to) && !refusalName.MatchString(name(asked)) {
		return &fetch.Failure{Reason: "not_a_file", Err: fmt.Errorf("the site redirects to %s in place of the file", to)}
	}
	return nil
}

// formats are those whose end can be seen. That shows a file which was cut before it was sent, or whose Content-Length is too small.
var formats = []struct {
	name, magic string
	isWhole     func(file *io.SectionReader) bool
}{
	{"JPEG", "\xff\xd8\xff", func(file *io.SectionReader) bool { return holds(file, jpegScan(file), "\xff\xd9") }},
	{"PNG", "\x89PNG\r\n", func(file *io.SectionReader) bool { return holds(file, 0, "IEND\xaeB`\x82") }},
	{"GIF", "GIF8", func(file *io.SectionReader) bool { return holds(file, file.Size()-16, "\x00;") }},
	{"WebP or RIFF", "RIFF", func(file *io.SectionReader) bool {
		size := binary.LittleEndian.Uint32(read(file, 4, 4))
		return int64(size) <= file.Size() || size >= 1<<31-1<<16 // a recording may not know its size
	}},
	{"PDF", "%PDF-", func(file *io.SectionReader) bool {
		// A linearized file also has the mark near its start, with objects after it.
		tail := read(file, max(0, file.Size()-64<<10), 64<<10)
		at := bytes.LastIndex(tail, []byte("%%EOF"))
		return at >= 0 && !bytes.Contains(tail[at:], []byte(" obj"))
	}},
	{"ZIP", "PK\x03\x04", func(file *io.SectionReader) bool { return holds(file, file.Size()-66<<10, "PK\x05\x06") }},
	{"Parquet", "PAR1\x15", func(file *io.SectionReader) bool { return holds(file, file.Size()-4, "PAR1") }},
	{"gzip", "\x1f\x8b\x08", func(file *io.SectionReader) bool {
		const mostUnpacked = 16 << 30 // a small file may unpack to far more
		content, err := gzip.NewReader(file)
		if err == nil {
			_, err = io.CopyN(io.Discard, content, mostUnpacked)
		}
		return !errors.Is(err, io.ErrUnexpectedEOF)
	}},
}

// checkEnd refuses a file that lacks the end of its format. Where HTTP cannot tell that the body is whole, the content must.
func checkEnd(file *io.SectionReader, head []byte, mayBeCut bool) error {
	for _, format := range formats {
		if !bytes.HasPrefix(head, []byte(format.magic)) {
			continue
		} else if format.isWhole(file) {
			return nil
		}
		return &fetch.Failure{Reason: "truncated", Retry: true, Err: fmt.Errorf("the %s file is cut off after %d bytes", format.name, file.Size())}
	}
	endsAsText := strings.HasPrefix(http.DetectContentType(head), "text/") && (holds(file, file.Size()-2, "\n") || holds(file, file.Size()-6, "</svg>"))
	if mayBeCut && !endsAsText {
		return &fetch.Failure{Reason: "truncated", Retry: true, Err: errors.New("the file may be cut off: the site gave no length, and its content shows no end")}
	}
	return nil
}

// jpegScan returns where a JPEG's own picture starts. A thumbnail before that has an end of its own.
func jpegScan(file *io.SectionReader) int64 {
	const startOfScan = 0xda
	for at := int64(2); ; {
		switch segment := read(file, at, 4); {
		case segment[0] != 0xff || segment[1] == startOfScan:
			return at
		case segment[1] == 0xff: // padding
			at++
		default:
			at += 2 + int64(binary.BigEndian.Uint16(segment[2:]))
		}
	}
}

// holds reports whether a mark stands at or after an offset. It looks from the end, where the mark mostly is.
func holds(file *io.SectionReader, from int64, mark string) bool {
	const step = 16 << 10
	from = max(0, from)
	for end := file.Size(); end > from; end -= step {
		start := max(from, end-step)
		if bytes.Contains(read(file, start, min(file.Size(), end+int64(len(mark)))-start), []byte(mark)) {
			return true
		}
	}
	return false
}

func read(file io.ReaderAt, offset, length int64) []byte {
	data := make([]byte, length)
	_, _ = file.ReadAt(data, offset) // what cannot be read stays zero, and shows no end
	return data
}
