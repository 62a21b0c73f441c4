package recording

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"lagwatch/offsets"
)

const (
	maxLine = 16 << 20  // bytes
	maxStep = 2_000_000 // events that share one time
	maxPoll = time.Hour

	// An object such as {} takes far more room in memory than in a line.
	maxLineObjects = 250_000
	objectWeight   = 100       // bytes
	maxStepWeight  = 512 << 20 // the bytes of a step's lines, and the weight of their objects

	// Past the first freeUnpacking bytes, a gzipped recording may unpack to so many times its size.
	// Real ones unpack to between 10 and 100 times, and gzip itself allows 1,000.
	maxUnpackRatio = 300
	freeUnpacking  = 32 << 20
)

var gzipMagic = []byte{0x1f, 0x8b}

// ErrCutOff ends a recording whose writer was killed. Every whole event before it has been read.
var ErrCutOff = errors.New("the recording is cut off")

// A Reader gives back the steps of a recording. Its errors start with the name and line.
type Reader struct {
	name   string
	header offsets.Header

	input      *bufio.Reader
	newline    byte
	lineNumber int
	lineBuffer []byte

	quick    quickLine
	atParser timeParser
	tsParser timeParser

	// A step ends only where an event has a later time, so the reader is always one event ahead.
	ahead   offsets.Event
	aheadAt time.Time // zero before the first event
	err     error     // what ends the recording, once that is reached

	events []offsets.Event // of the last step
	weight int             // of the lines since that step began
}

// NewReader reads the header of a recording, plain or gzipped. name is used in errors.
func NewReader(name string, r io.Reader) (*Reader, error) {
	r, err := gunzipIfNeeded(r)
	if err != nil {
		return nil, fmt.Errorf("%s: broken gzip (%w); copy the file again", name, err)
	}
	// Editors add a byte-order mark, and PowerShell's > writes UTF-16.
	r = transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	input := bufio.NewReaderSize(r, 64<<10)

	reader := &Reader{name: name, input: input, newline: detectNewline(input)}
	if err := reader.readHeader(); err != nil {
		return nil, err
	}
	reader.readAhead()
	return reader, nil
}

func gunzipIfNeeded(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	start, _ := buffered.Peek(len(gzipMagic)) // a failure comes again with the header
	if !bytes.Equal(start, gzipMagic) {
		return buffered, nil
	}
	packed := &countingReader{Reader: buffered}
	unpacked, err := gzip.NewReader(packed)
	return &unpacker{packed: packed, unpacked: countingReader{Reader: unpacked}}, err
}

type countingReader struct {
	io.Reader
	bytes int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes += int64(n)
	return n, err
}

var errUnpacksTooFar = fmt.Errorf("it unpacks to over %d times its size, which no recording does; "+
	"if you trust it, unpack it with gunzip first", maxUnpackRatio)

type unpacker struct {
	packed   *countingReader
	unpacked countingReader
}

func (u *unpacker) Read(p []byte) (int, error) {
	if u.unpacked.bytes > freeUnpacking+maxUnpackRatio*u.packed.bytes {
		return 0, errUnpacksTooFar
	}
	return u.unpacked.Read(p)
}

// detectNewline allows for lines that end in a bare carriage return.
func detectNewline(input *bufio.Reader) byte {
	_, _ = input.Peek(1) // fills the buffer; a failure comes again with the header
	start, _ := input.Peek(input.Buffered())
	if bytes.Contains(start, []byte("}\r{")) {
		return '\r'
	}
	return '\n'
}

// Header describes the recording's steps.
func (r *Reader) Header() offsets.Header { return r.header }

// Start gives the time of the first step, until Next is called. It is zero if there is none.
func (r *Reader) Start() time.Time { return r.aheadAt }

// Next returns the next step, whose Events are valid until the next call. After the last
// it returns [io.EOF], or an error that wraps [ErrCutOff], or the fault in the next line.
func (r *Reader) Next() (offsets.Step, error) {
	if r.err != nil {
		return offsets.Step{}, r.err
	}

	at := r.aheadAt
	r.events = r.events[:0]
	r.weight = 0
	for r.err == nil && r.aheadAt.Equal(at) {
		if len(r.events) == maxStep {
			r.err = r.errorf("more than %d events share one time; give them later times", maxStep)
			break
		}
		if r.weight > maxStepWeight {
			r.err = r.errorf("more than %d MiB of events share one time; give them later times", maxStepWeight>>20)
			break
		}
		r.events = append(r.events, r.ahead)
		r.readAhead()
	}
	return offsets.Step{At: at, Events: r.events}, nil
}

func (r *Reader) errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", r.name, max(1, r.lineNumber), fmt.Errorf(format, args...))
}

func (r *Reader) readHeader() error {
	const advice = `a recording starts with {"lagwatch_recording":1,"cluster":"NAME"}; make one with "lagwatch record"`
	text, _, err := r.readLine()
	if errors.Is(err, io.EOF) {
		return r.errorf("the file is empty: %s", advice)
	}
	if err != nil {
		return err
	}

	var line headerLine
	err = json.Unmarshal(text, &line)
	switch {
	case text[0] == '[':
		return r.errorf("this is a JSON array, and a recording has one object a line; convert it with: jq -c '.[]'")
	case text[0] != '{':
		return r.errorf("no header: %s, or remove what comes before that line", advice)
	case err != nil || line.Version == nil:
		return r.errorf("no header: %s", advice)
	case *line.Version != formatVersion:
		return r.errorf("the recording has format %v, and this lagwatch reads format %d; "+
			"use the release that wrote it, or a later one", *line.Version, formatVersion)
	}

	poll := parsePoll(line.Poll)
	if poll < time.Millisecond || poll > maxPoll {
		return r.errorf(`"poll" must be a duration from 1ms to 1h, such as "2s"`)
	}
	r.header = offsets.Header{Cluster: cmp.Or(line.Cluster, "kafka"), Poll: poll, Exporter: line.Exporter, Address: line.Address}
	return nil
}

// parsePoll takes a duration or a number of seconds, and returns 0 for anything else.
func parsePoll(value any) time.Duration {
	switch value := value.(type) {
	case nil:
		return offsets.DefaultPoll
	case string:
		poll, _ := time.ParseDuration(value) // 0 on a failure
		return poll
	case float64:
		seconds := min(value, 2*maxPoll.Seconds()) // still too long, but it cannot overflow
		return time.Duration(seconds * float64(time.Second))
	default:
		return 0
	}
}

// readAhead loads the next event of a known kind, or sets r.err.
func (r *Reader) readAhead() {
	for {
		text, hasNewline, err := r.readLine()
		if err != nil {
			r.err = err
			return
		}

		known, err := r.parseEvent(text)
		if err != nil {
			if !hasNewline && isUnfinishedObject(text) {
				err = ErrCutOff
			}
			r.err = r.errorf("%w", err)
			return
		}
		if known {
			return
		}
	}
}

func isUnfinishedObject(text []byte) bool { return text[0] == '{' && !json.Valid(text) }

// parseEvent loads a line into r.ahead, unless its kind is unknown.
func (r *Reader) parseEvent(text []byte) (known bool, err error) {
	if !utf8.Valid(text) {
		return false, errors.New("the line is not UTF-8; save the file as UTF-8")
	}
	objects := bytes.Count(text, []byte("{"))
	if objects > maxLineObjects {
		return false, fmt.Errorf("the line has more than %d members or partitions; split it", maxLineObjects)
	}
	r.weight += len(text) + objects*objectWeight

	line, badField, err := r.decodeLine(text)
	if err != nil {
		return false, err
	}
	if line.Kind == "" {
		return false, errors.New(`an event needs the fields "at" and "kind"; if two recordings were joined, replay each alone`)
	}
	kind := slices.Index(offsets.KindNames[:], line.Kind)
	if kind < 0 {
		return false, nil // from a later release, which may give the same field names other types
	}
	if badField != nil {
		return false, fmt.Errorf("%q cannot be %.40s; mend or remove the line", badField.Field, "a JSON "+badField.Value)
	}

	at, err := r.atParser.parse("at", line.At)
	switch {
	case err != nil:
		return false, err
	case at.IsZero():
		return false, errors.New(`an event needs the field "at"`)
	case at.Before(r.aheadAt):
		return false, fmt.Errorf(`"at" goes back from %s to %s; sort the lines by time`,
			formatTime(r.aheadAt), formatTime(at))
	}
	r.aheadAt = at
	r.ahead, err = line.event(offsets.Kind(kind), &r.tsParser)
	return true, err
}

// decodeLine returns a field of the wrong type apart from any other error, since that is a fault only
// in a known kind of event.
func (r *Reader) decodeLine(text []byte) (line *eventLine, badField *json.UnmarshalTypeError, err error) {
	if line := r.quick.commit(text); line != nil {
		return line, nil, nil
	}
	if line := r.quick.watermarks(text); line != nil {
		return line, nil, nil
	}

	line = new(eventLine)
	err = json.Unmarshal(text, line)
	if err == nil {
		return line, nil, nil
	}
	if badField, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && badField.Field != "" {
		return line, badField, nil
	}
	return nil, nil, errors.New("the line is not one JSON object; mend or remove it")
}

// readLine returns the next line that is not blank, and whether a newline ended it.
func (r *Reader) readLine() (text []byte, hasNewline bool, err error) {
	for {
		err := r.fillLineBuffer()
		if len(r.lineBuffer) > maxLine {
			return nil, false, r.errorf("the line is longer than %d MiB; a recording has one event a line", maxLine>>20)
		}

		text := bytes.TrimSpace(r.lineBuffer)
		switch {
		case err == nil && len(text) == 0:
			continue
		case err == nil:
			return text, true, nil
		case errors.Is(err, io.ErrUnexpectedEOF): // from a gzip stream that was never closed
			return nil, false, r.errorf("%w", ErrCutOff)
		case errors.Is(err, errUnpacksTooFar):
			return nil, false, r.errorf("%w", err)
		case !errors.Is(err, io.EOF):
			return nil, false, r.errorf("cannot read on (%w); copy the file again", err)
		case len(text) == 0:
			return nil, false, io.EOF
		default:
			return text, false, nil
		}
	}
}

// fillLineBuffer reads one line, but stops once that is longer than maxLine.
func (r *Reader) fillLineBuffer() error {
	r.lineNumber++
	r.lineBuffer = r.lineBuffer[:0]
	for {
		part, err := r.input.ReadSlice(r.newline)
		r.lineBuffer = append(r.lineBuffer, part...)
		if !errors.Is(err, bufio.ErrBufferFull) || len(r.lineBuffer) > maxLine {
			return err
		}
	}
}
