package timeline

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"lagwatch/internal/storage/dayfile"
	"lagwatch/notifiers/incident"
)

// A log is read from its end, where the latest summary of an incident comes first. Decoding a line costs as much as
// looking through dozens, so few lines are decoded that do not end up in the answer.

// filesOf lists those of one kind, the newest first, from the day of one time to that of another. A zero time sets no limit.
func (l *Log) filesOf(kind string, from, to time.Time) ([]dayfile.File, error) {
	files, err := l.List()
	slices.Reverse(files)
	return slices.DeleteFunc(files, func(f dayfile.File) bool {
		return f.Kind != kind || !f.Day.Add(dayfile.Day).After(from) || (!to.IsZero() && f.Day.After(to))
	}), err
}

// A reader has the buffers that one question uses for all its files.
type reader struct {
	buffer []byte
	lines  [][]byte
}

// backward gives the lines of a file that hold some text, the last one first.
func (r *reader) backward(f dayfile.File, text []byte, use func(line []byte)) error {
	file, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	defer file.Close()

	for end := f.Size; end > 0; {
		start := max(0, end-longestLine)
		r.buffer = slices.Grow(r.buffer, int(end-start))
		chunk := r.buffer[:end-start]
		if _, err := file.ReadAt(chunk, start); err != nil {
			return err
		}
		end = start
		if partial, whole, found := bytes.Cut(chunk, []byte("\n")); found && start > 0 {
			end += int64(len(partial)) // so that the next chunk has all of that line
			chunk = whole
		}
		r.lines = slices.AppendSeq(r.lines[:0], bytes.SplitSeq(chunk, []byte("\n")))
		for _, line := range slices.Backward(r.lines) {
			if bytes.Contains(line, text) {
				use(line)
			}
		}
	}
	return nil
}

// decode reports false for a line that is damaged.
func decode[T any](line []byte) (value *T, isWhole bool) {
	value = new(T)
	return value, json.Unmarshal(line, value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) == nil
}

// Summaries gives the latest summary of each incident that changed since the filter's From, newest first.
// It keeps some that closed just before that, for the caller to leave out once it has heard from the other replicas.
// It gives at most one more than MaxListed, so that it shows whether the list was cut.
func (l *Log) Summaries(f Filter) ([]incident.Summary, error) {
	files, err := l.filesOf(summaryFiles, f.From, time.Time{})
	list := newListing(f)
	var r reader
	for _, file := range files {
		list.cut()
		if list.last != nil && !file.Day.Add(dayfile.Day).After(list.last.OpenedAt) {
			break // an incident opens before it changes
		}
		err = errors.Join(err, r.backward(file, ending(f.Group), list.add))
	}
	list.cut()
	return valuesOf(list.found), err
}

// Find gives the latest summary of an incident, if there is any.
func (l *Log) Find(id string) ([]incident.Summary, error) {
	found := []incident.Summary{}
	openedAt, isID := incident.OpenedAround(id)
	if !isID {
		return found, nil
	}
	files, err := l.filesOf(summaryFiles, openedAt, time.Time{})
	var r reader
	for _, file := range files {
		err = errors.Join(err, r.backward(file, nil, func(line []byte) {
			if own := idOf(line); len(found) > 0 || (own != nil && string(own) != id) {
				return
			}
			if s, isWhole := decode[incident.Summary](line); isWhole && s.ID == id {
				found = append(found, *s)
			}
		}))
		if len(found) > 0 {
			break
		}
	}
	return found, err
}

// Notes gives those of one group or log that were decided between two times. A zero to means until now.
// Those with an id may be of any cluster, since one can be renamed during an incident.
func (l *Log) Notes(cluster, key string, from, to time.Time) ([]incident.Note, error) {
	found := []incident.Note{}
	until := to
	if !to.IsZero() {
		until = to.Add(closingDelay)
	}
	files, err := l.filesOf(noteFiles, from, until)
	var r reader
	for _, file := range files {
		err = errors.Join(err, r.backward(file, ending(key), func(line []byte) {
			n, isWhole := decode[incident.Note](line)
			if isWhole && (n.Cluster == cluster || n.ID != "") && n.Key == key && !n.Decided.Before(from) && (to.IsZero() || !n.Decided.After(until)) {
				found = append(found, *n)
			}
		}))
	}
	slices.Reverse(found)
	return slices.Clip(found), err
}
