package normal

import (
	"time"

	"lagwatch/engine/series"
)

// A Cron is a declared schedule.
type Cron interface {
	// Next gives the first run after a time, or the zero time if there is none.
	Next(after time.Time) time.Time
	String() string
}

// A nextRun is the run that is due for the records that arrive from some time on. It is kept because Cron.Next is slow.
type nextRun struct {
	from, due series.Timestamp
	grace     time.Duration
}

// dueAt gives the first declared run after a time.
func (h *Habit) dueAt(after series.Timestamp) series.Timestamp {
	n := &h.declaration.nextRun
	if n.from <= after && after < n.due {
		return n.due
	}
	due := h.Declared().Schedule.Next(after.Time())
	if due.IsZero() {
		due = after.Add(366 * day).Time()
	}
	*n = nextRun{from: after, due: series.TimestampOf(due), grace: startingTime(h.Declared().Schedule, due)}
	return n.due
}

// startingTime gives how long a scheduler may take to start a run: about a tenth of the time since the run before,
// and at most five minutes.
func startingTime(schedule Cron, due time.Time) time.Duration {
	for _, minutes := range []time.Duration{50, 30, 20, 10, 5} {
		if rest := minutes * time.Minute; schedule.Next(due.Add(-rest)).Equal(due) {
			return rest / 10
		}
	}
	return 0
}

// behindCron gives how far behind a record is that arrived at some time. It is due at the first run after that.
func (h *Habit) behindCron(arrivedAt, now series.Timestamp) time.Duration {
	overdue := now.Sub(h.dueAt(arrivedAt)) - h.Declared().CommitInterval
	if h.Declared().LateAfter == 0 { // otherwise the owner has said how late a run may be
		overdue -= h.declaration.nextRun.grace
	}
	return max(0, overdue)
}

// HasCron reports whether a schedule is declared.
func (h *Habit) HasCron() bool { return h.Declared().Schedule != nil }
