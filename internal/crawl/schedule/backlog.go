package schedule

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"io"
	"os"

	"github.com/crawlgate/crawlgate/internal/crawl/journal"
	"github.com/crawlgate/crawlgate/internal/scratch"
)

const spillChunk = 256

// backlog is a queue of requests that keeps only its two ends in memory.
type backlog struct {
	head, tail []journal.Request
	spilled    []span
	length     int
}

type span struct{ offset, size int64 }

// spillFile holds the middles of backlogs.
type spillFile struct {
	file *os.File
	size int64
}

func (b *backlog) push(request journal.Request, spill *spillFile) error {
	b.tail = append(b.tail, request)
	b.length++
	if len(b.tail) < spillChunk {
		return nil
	}
	if len(b.head) == 0 && len(b.spilled) == 0 {
		b.head, b.tail = b.tail, nil
		return nil
	}
	written, err := spill.write(b.tail)
	if err != nil {
		return fmt.Errorf("keep waiting URLs in a temporary file: %w", err)
	}
	b.spilled, b.tail = append(b.spilled, written), b.tail[:0]
	return nil
}

// pop takes the oldest request from a backlog that is not empty.
func (b *backlog) pop(spill *spillFile) (journal.Request, error) {
	if len(b.head) == 0 && len(b.spilled) > 0 {
		b.head = nil
		if err := gob.NewDecoder(io.NewSectionReader(spill.file, b.spilled[0].offset, b.spilled[0].size)).Decode(&b.head); err != nil {
			return journal.Request{}, fmt.Errorf("read waiting URLs from a temporary file: %w", err)
		}
		b.spilled = b.spilled[1:]
	} else if len(b.head) == 0 {
		b.head, b.tail = b.tail, nil
	}
	request := b.head[0]
	b.head, b.length = b.head[1:], b.length-1
	return request, nil
}

func (s *spillFile) write(requests []journal.Request) (span, error) {
	if s.file == nil {
		file, err := scratch.File()
		if err != nil {
			return span{}, err
		}
		s.file = file
	}
	var chunk bytes.Buffer
	if err := gob.NewEncoder(&chunk).Encode(requests); err != nil {
		return span{}, err
	}
	written := span{s.size, int64(chunk.Len())}
	_, err := s.file.WriteAt(chunk.Bytes(), written.offset)
	s.size += written.size
	return written, err
}

func (s *spillFile) close() {
	if s.file != nil {
		_ = s.file.Close() // its content is of no further use
	}
}

// Queue is a line of requests of any length, in bounded memory.
type Queue struct {
	backlog backlog
	spill   spillFile
}

// Push adds a request at the end.
func (q *Queue) Push(request journal.Request) error { return q.backlog.push(request, &q.spill) }

// Pop takes the first request of a queue that is not empty.
func (q *Queue) Pop() (journal.Request, error) { return q.backlog.pop(&q.spill) }

// Len returns the number of requests.
func (q *Queue) Len() int { return q.backlog.length }

// Close frees the queue's file.
func (q *Queue) Close() { q.spill.close() }
