package offsets

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxLine = 16 << 20
	maxStep = 2_000_000 // events that share one time
	maxPoll = time.Hour
)

// ErrCutOff ends a recording whose writer was killed. Every whole event before it has been read.
var ErrCutOff = errors.New("the recording is cut off")

// A Reader gives back the steps of a recording. Its errors start with the name and line.
type Reader struct {
	name    string
	lines   *bufio.Reader
	newline byte
	line    int
	text    []byte
	quick   quickLine
	header  Header

	lastAt, lastTS lastTime

	events []Event
	ahead  Event     // the first event of the next step
	at     time.Time // of ahead; zero before the first event
	err    error     // what ends the recording, once it is reached
}

// NewReader reads the header of a recording, plain or gzipped. name is used in errors.
func NewReader(name string, r io.Reader) (*Reader, error) {
	raw := bufio.NewReader(r)
	r = raw
	if magic, _ := raw.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		zip, err := gzip.NewReader(raw)
		if err != nil {
			return nil, fmt.Errorf("%s: broken gzip (%w); copy the file again", name, err)
		}
		r = zip
	}
	// Editors add a byte-order mark, and PowerShell's > writes UTF-16.
	r = transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	reader := &Reader{name: name, newline: '\n', lines: bufio.NewReaderSize(r, 64<<10)}
	_, _ = reader.lines.Peek(1) // a failure comes again with the header
	if start, _ := reader.lines.Peek(reader.lines.Buffered()); bytes.Contains(start, []byte("}\r{")) {
		reader.newline = '\r'
	}
	if err := reader.readHeader(); err != nil {
		return nil, err
	}
	reader.readAhead()
	return reader, nil
}

// Header describes the recording's steps.
func (r *Reader) Header() Header { return r.header }

// Next returns the next step, whose Events are valid until the next call. After the last
// it returns [io.EOF], or an error that wraps [ErrCutOff], or the fault in the next line.
func (r *Reader) Next() (Step, error) {
	if r.err != nil {
		return Step{}, r.err
	}
	at := r.at
	r.events = r.events[:0]
	for r.err == nil && r.at.Equal(at) {
		if len(r.events) == maxStep {
			r.err = r.errorf("more than %d events share one time; give them later times", maxStep)
			break
		}
		r.events = append(r.events, r.ahead)
		r.readAhead()
	}
	return Step{At: at, Events: r.events}, nil
}

func (r *Reader) errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", r.name, max(1, r.line), fmt.Errorf(format, args...))
}

func (r *Reader) readHeader() error {
	const cure = `a recording starts with {"lagwatch_recording":1,"cluster":"NAME"}; make one with "lagwatch record"`
	text, _, err := r.readLine()
	if errors.Is(err, io.EOF) {
		return r.errorf("the file is empty: %s", cure)
	} else if err != nil {
		return err
	}
	var line headerLine
	switch err := json.Unmarshal(text, &line); {
	case text[0] == '[':
		return r.errorf("this is a JSON array, and a recording has one object a line; convert it with: jq -c '.[]'")
	case text[0] != '{':
		return r.errorf("no header: %s, or remove what comes before that line", cure)
	case err != nil || line.Version == nil:
		return r.errorf("no header: %s", cure)
	}
	if *line.Version != formatVersion {
		return r.errorf("the recording has format %v, and this lagwatch reads format %d; use the release that wrote it, or a later one", *line.Version, formatVersion)
	}
	r.header = Header{Cluster: cmp.Or(line.Cluster, "kafka")}
	switch poll := line.Poll.(type) {
	case nil:
		r.header.Poll = DefaultPoll
	case string:
		r.header.Poll, _ = time.ParseDuration(poll) // a failure gives 0, which is refused below
	case float64:
		r.header.Poll = time.Duration(min(poll, 2*maxPoll.Seconds()) * float64(time.Second))
	}
	if r.header.Poll < time.Millisecond || r.header.Poll > maxPoll {
		return r.errorf(`"poll" must be a duration from 1ms to 1h, such as "2s"`)
	}
	return nil
}

// readAhead loads the next event of a known kind, or sets r.err.
func (r *Reader) readAhead() {
	for known := false; !known && r.err == nil; {
		var text []byte
		var ended bool
		text, ended, r.err = r.readLine()
		if r.err != nil {
			return
		}
		var err error
		known, err = r.parseEvent(text)
		switch {
		case err != nil && !ended && text[0] == '{' && !json.Valid(text):
			r.err = r.errorf("%w", ErrCutOff)
		case err != nil:
			r.err = r.errorf("%w", err)
		}
	}
}

func (r *Reader) parseEvent(text []byte) (known bool, err error) {
	if !utf8.Valid(text) {
		return false, errors.New("the line is not UTF-8; save the file as UTF-8")
	}
	line := r.quick.commit(text)
	if line == nil {
		line = new(eventLine)
		err = json.Unmarshal(text, line)
	}
	mismatch, _ := errors.AsType[*json.UnmarshalTypeError](err)
	if err != nil && (mismatch == nil || mismatch.Field == "") {
		return false, errors.New("the line is not one JSON object; mend or remove it")
	}
	if line.Kind == "" {
		return false, errors.New(`an event needs the fields "at" and "kind"; if two recordings were joined, replay each alone`)
	}
	kind := slices.Index(kindNames[:], line.Kind)
	if kind < 0 {
		return false, nil // from a later release, which may use our field names in its own way
	}
	if mismatch != nil {
		return false, fmt.Errorf("%q cannot be %.40s; mend or remove the line", mismatch.Field, "a JSON "+mismatch.Value)
	}

	at, err := r.lastAt.parse("at", line.At)
	switch {
	case err != nil:
		return false, err
	case at.IsZero():
		return false, errors.New(`an event needs the field "at"`)
	case at.Before(r.at):
		return false, fmt.Errorf(`"at" goes back from %s to %s; sort the lines by time`, formatTime(r.at), formatTime(at))
	}
	r.at = at
	r.ahead, err = line.event(Kind(kind), &r.lastTS)
	return true, err
}

// readLine returns the next line that is not blank, and whether a newline ended it.
func (r *Reader) readLine() (text []byte, ended bool, err error) {
	for len(text) == 0 {
		r.line++
		r.text = r.text[:0]
		for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
			var part []byte
			part, err = r.lines.ReadSlice(r.newline)
			r.text = append(r.text, part...)
			if len(r.text) > maxLine {
				return nil, false, r.errorf("the line is longer than %d MiB; a recording has one event a line", maxLine>>20)
			}
		}
		text = bytes.TrimSpace(r.text)
		switch {
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, false, r.errorf("%w", ErrCutOff)
		case errors.Is(err, io.EOF) && len(text) == 0:
			return nil, false, io.EOF
		case err != nil && !errors.Is(err, io.EOF):
			return nil, false, r.errorf("cannot read on (%w); copy the file again", err)
		}
	}
	return text, err == nil, nil
}
