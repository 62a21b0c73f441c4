package normal

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/engine/series"
)

// Format1 is a habit as the first two releases stored it. It is read, and never written.
type Format1 struct {
	Interval time.Duration `json:"interval_ns,omitempty"` // the usual age
	Waits    int32         `json:"waits,omitempty"`
	Settled  bool          `json:"settled,omitempty"`
	Floor    struct {
		Hold   time.Duration `json:"hold_ns"`
		Jitter time.Duration `json:"jitter_ns"`
	} `json:"floor,omitzero"`
	Batch struct {
		Records  int64         `json:"records"`
		Flush    time.Duration `json:"flush_ns"`
		Proven   bool          `json:"proven"`
		OneShort bool          `json:"one_short"`
	} `json:"batch,omitzero"`
	Schedule *schedule1 `json:"schedule,omitempty"`
}

type schedule1 struct {
	Runs []struct {
		Start       series.Timestamp `json:"start"`
		Absence     time.Duration    `json:"absence_ns"`
		Wake        time.Duration    `json:"wake_ns"`
		FirstCommit time.Duration    `json:"first_commit_ns"`
	} `json:"runs"`
	Breaks    []absence        `json:"breaks"`
	StartedAt series.Timestamp `json:"started_at"`
	LeftAt    series.Timestamp `json:"left_at"`
	Clean     bool             `json:"clean"`
	Expected  bool             `json:"expected"`
	DueAt     series.Timestamp `json:"due_at"`
}

// migrate leaves Since unset. Those releases remembered an hour, so they say nothing of a clean past.
func (old *Format1) migrate(now series.Timestamp) (l Learned) {
	if old.Settled {
		l.Floor = floor{Hold: secondsOf(old.Floor.Hold), Settled: now}
	}
	if old.Floor.Jitter > 0 {
		l.openAges().adopt(old.Interval+old.Floor.Jitter-old.Floor.Hold, now)
	}
	l.Batch = batch{Records: old.Batch.Records, Proven: old.Batch.Proven, OneShort: old.Batch.OneShort}
	if old.Batch.Records > 0 || old.Batch.Proven || old.Batch.OneShort {
		l.Batch.Stills = &estimate{}
		l.Batch.Stills.add(old.Batch.Flush, now.Add(-day))
	}
	if old.Interval > 0 {
		e := &l.Stills
		if l.Batch.Proven || l.Batch.OneShort {
			e = l.Batch.Stills
		}
		e.adopt(max(0, old.Interval-old.Floor.Hold), now)
		e.Count = max(e.Count, old.Waits)
	}
	if old.Schedule != nil && len(old.Schedule.Runs) > 0 {
		l.Absences = old.Schedule.migrate()
	}
	return l
}

func (old *schedule1) migrate() *absences {
	s := &absences{Since: old.Runs[0].Start, StartedAt: old.StartedAt, LeftAt: old.LeftAt, Finished: old.Clean}
	for _, run := range old.Runs {
		s.StartUp = max(s.StartUp, secondsOf(run.FirstCommit))
		if run.Absence > 0 {
			s.Past = append(s.Past, absence{From: run.Start.Add(-run.Absence), To: run.Start, Wait: secondsOf(cmp.Or(run.Wake, run.Absence))})
		}
	}
	s.Past = append(s.Past, old.Breaks...)
	slices.SortStableFunc(s.Past, func(a, b absence) int { return cmp.Compare(a.To, b.To) })
	s.Past = slices.CompactFunc(s.Past, func(a, b absence) bool { return a.To == b.To })
	s.IsHabit = old.Expected

	if old.Expected && old.LeftAt != 0 {
		s.Idle = old.DueAt == 0
		s.expect(false)
		s.DueAt = max(s.DueAt, old.DueAt)
	}
	return s
}
