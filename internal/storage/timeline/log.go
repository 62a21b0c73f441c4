package timeline

import (
	"encoding/json"
	"errors"
	"log/slog"
	"os"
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
	// A longer line is damage. It is also about the most that one write has, and the most that one read has.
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
