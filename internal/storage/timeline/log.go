package timeline

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"slices"
	"time"

	"lagwatch/internal/storage/dayfile"
	"lagwatch/notifiers/incident"
)

// A log is JSON Lines that are only ever appended, and a reader skips any line that is damaged.
// Summaries are filed under the day on which they changed, and notes under the day on which they were decided.
const (
	summaryFiles = "summaries1"
	noteFiles    = "notes1"

	// closingDelay is the longest that a closing message is held back, which it is for an incident that flaps.
	closingDelay = 11 * time.Minute
	// Once a day's notes take this part of the budget, charts are left out. In a long storm they are most of it, and the history has their values.
	chartsShare = 8
	// A longer line is damage, and is read as pieces that are no JSON. It is also about the most that one write has.
	longestLine = 1 << 20
	// MaxListed bounds a list of incidents. The newest are kept.
	MaxListed = 10_000
)

// A Log keeps incidents on disk. It is safe for concurrent use.
type Log struct {
	*dayfile.Folder
	retention time.Duration
	budget    int64

	// Only the folder's jobs use these.
	overBudget  error
	omitsCharts bool
}

// OpenLog touches no disk, so it cannot fail. budget is in bytes.
func OpenLog(dir string, retention time.Duration, budget int64, log *slog.Logger) *Log {
	return &Log{Folder: dayfile.Open(dir, "the incidents", log), retention: retention, budget: budget}
}

// Add stores notes in the background. It never waits.
func (l *Log) Add(notes incident.Notes) {
	const roughSize = 600
	if count := len(notes.Summaries) + len(notes.Notes); count > 0 {
		l.Write(roughSize*count, func() error { return l.add(notes) })
	}
}

// Tidy deletes in the background what has expired by surely, a time that has surely come.
func (l *Log) Tidy(now, surely time.Time) {
	retention := func(file dayfile.File) time.Duration {
		return map[string]time.Duration{summaryFiles: l.retention, noteFiles: l.retention}[file.Kind]
	}
	l.Write(1, func() error {
		err := l.Expire(now, surely, dayfile.Limits{Budget: l.budget, Retention: retention})
		l.overBudget = nil
		if errors.Is(err, dayfile.ErrFull) {
			l.overBudget = err
		}
		today, statErr := os.Stat(l.Path(noteFiles, now))
		l.omitsCharts = statErr == nil && today.Size() > l.budget/chartsShare
		return err
	})
}

func (l *Log) add(notes incident.Notes) error {
	lines := map[string][]byte{} // by path
	err := l.overBudget
	put := func(path string, value any) {
		line, _ := json.Marshal(value) // none of its types can fail to marshal
		lines[path] = append(append(lines[path], '\n'), line...)
		if len(lines[path]) > longestLine {
			err = errors.Join(err, appendTo(path, lines[path]))
			lines[path] = lines[path][:0]
		}
	}
	for _, s := range notes.Summaries {
		put(l.Path(summaryFiles, s.UpdatedAt), s)
	}
	for _, n := range notes.Notes {
		if l.overBudget == nil && (n.Kind != incident.Charted || !l.omitsCharts) { // summaries are small, and matter most
			put(l.Path(noteFiles, n.Decided), n)
		}
	}
	for path, data := range lines {
		err = errors.Join(err, appendTo(path, data))
	}
	return err
}

// appendTo is given lines that each begin with a newline, so that one which a crash has cut off spoils no other.
func appendTo(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// eachLine decodes the lines that hold some text, in the files of one kind from the day of one time to that of another.
// A zero time sets no limit. With an error it has still read all that it could.
func eachLine[T any](l *Log, kind string, from, to time.Time, text []byte, use func(*T)) error {
	files, err := l.List()
	for _, f := range files {
		if f.Kind == kind && f.Day.Add(dayfile.Day).After(from) && (to.IsZero() || !f.Day.After(to)) {
			err = errors.Join(err, readLines(f.Path, func(line []byte) {
				var value T
				if bytes.Contains(line, text) && json.Unmarshal(line, &value) == nil {
					use(&value)
				}
			}))
		}
	}
	return err
}

func readLines(path string, use func(line []byte)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader := bufio.NewReaderSize(file, longestLine)
	for {
		line, _, err := reader.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		use(line)
	}
}

// quoted gives a name as it stands in a line.
func quoted(name string) []byte {
	if name == "" {
		return nil
	}
	text, _ := json.Marshal(name)
	return text
}

// Summaries gives the latest summary of each incident that changed since the filter's From, newest first.
// It keeps some that closed just before that, for the caller to leave out once it has heard from the other replicas.
func (l *Log) Summaries(f Filter) (found []incident.Summary, err error) {
	err = eachLine(l, summaryFiles, f.From, time.Time{}, quoted(f.Group), func(s *incident.Summary) {
		if s.ID != "" && f.MayNeed(s) {
			found = append(found, *s)
		}
		if len(found) > 4*MaxListed {
			found = f.newest(Latest(found))
		}
	})
	return f.newest(Latest(found)), err
}

// newest cuts a list that Latest has sorted down to one more than MaxListed, so that it shows whether it was cut.
// A summary that does not fit the filter is the first to go. Until then it is kept, since it may replace another replica's, which does.
func (f Filter) newest(summaries []incident.Summary) []incident.Summary {
	if len(summaries) > MaxListed {
		summaries = slices.DeleteFunc(summaries, func(s incident.Summary) bool { return !f.fitsNarrowing(&s) })
	}
	return summaries[:min(len(summaries), MaxListed+1)]
}

// Find gives the summaries that an incident has had.
func (l *Log) Find(id string) (found []incident.Summary, err error) {
	openedAt, isID := incident.OpenedAround(id)
	if !isID {
		return nil, nil
	}
	err = eachLine(l, summaryFiles, openedAt, time.Time{}, quoted(id), func(s *incident.Summary) {
		if s.ID == id {
			found = Latest(append(found, *s))
		}
	})
	return found, err
}

// Notes gives those of one group or log that were decided between two times. A zero to means until now.
// Those with an id may be of any cluster, since one can be renamed during an incident.
func (l *Log) Notes(cluster, key string, from, to time.Time) (found []incident.Note, err error) {
	until := to
	if !to.IsZero() {
		until = to.Add(closingDelay)
	}
	err = eachLine(l, noteFiles, from, until, quoted(key), func(n *incident.Note) {
		if (n.Cluster == cluster || n.ID != "") && n.Key == key && !n.Decided.Before(from) && (to.IsZero() || !n.Decided.After(until)) {
			found = append(found, *n)
		}
	})
	return slices.Clip(found), err
}
