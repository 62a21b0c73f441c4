package history

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"time"

	"lagwatch/engine/series"
	"lagwatch/internal/storage/dayfile"
)

// Series are one group's values at even times. Each value covers the step that starts at its time.
type Series struct {
	From        time.Time      `json:"from"`
	StepSeconds float64        `json:"step_seconds"`
	Lag         []series.Value `json:"lag"`
	Behind      []series.Value `json:"behind"`
	ProduceRate []series.Value `json:"produce_rate"`
	ConsumeRate []series.Value `json:"consume_rate"`
}

// A Range is a time to read, at one resolution.
type Range struct {
	From, To time.Time
	Step     time.Duration
}

// RangeOf picks the finest step that is kept for all of some time.
func RangeOf(from, to, now time.Time) Range {
	if now.Sub(from) <= keepMinutesFor {
		return Range{From: from, To: to, Step: minutes.step}
	}
	return Range{From: from, To: to, Step: quarters.step}
}

func (r Range) tier() tier {
	if r.Step == minutes.step {
		return minutes
	}
	return quarters
}

// Blank gives series whose values are all unknown.
func (r Range) Blank() Series {
	t := r.tier()
	unknown := func() []series.Value {
		return slices.Repeat([]series.Value{{Number: math.NaN()}}, int(t.slot(r.To)-t.slot(r.From)+1))
	}
	return Series{
		From: t.start(t.slot(r.From)), StepSeconds: t.step.Seconds(),
		Lag: unknown(), Behind: unknown(), ProduceRate: unknown(), ConsumeRate: unknown(),
	}
}

func (s Series) columns() [4][]series.Value {
	return [...][]series.Value{s.Lag, s.Behind, s.ProduceRate, s.ConsumeRate}
}

// IsBlank reports whether no value is known.
func (s Series) IsBlank() bool {
	return !slices.ContainsFunc(s.Lag, func(v series.Value) bool { return !math.IsNaN(v.Number) })
}

// Fill takes in another replica's series of the same range. Where both have a value, the greater counts.
func (s Series) Fill(other Series) {
	if !s.From.Equal(other.From) || s.StepSeconds != other.StepSeconds {
		return
	}
	for c, column := range s.columns() {
		theirs := other.columns()[c]
		for i := range min(len(column), len(theirs)) {
			column[i].Number = series.Max(column[i].Number, theirs[i].Number)
		}
	}
}

// Read gives one group's history. With an error it still gives all that could be read.
func (s *Store) Read(cluster, group string, r Range) (Series, error) {
	t := r.tier()
	first := t.slot(r.From)
	sums := make([]sum, t.slot(r.To)-first+1)
	madeUntil := r.From // the quarters from here on may not have been made yet
	err := s.eachCell(t, cluster, group, r, func(at time.Time, c cell) {
		sums[t.slot(at)-first].add(c)
		madeUntil = at.Add(t.step)
	})
	if t == quarters {
		rest := Range{From: t.start(t.slot(madeUntil)), To: t.start(t.slot(r.To) + 1).Add(-time.Minute)}
		err = cmp.Or(err, s.eachCell(minutes, cluster, group, rest, func(at time.Time, c cell) { sums[t.slot(at)-first].add(c) }))
	}

	read := r.Blank()
	for i := range sums {
		for c, code := range sums[i].cell() {
			read.columns()[c][i].Number = code.Value()
		}
	}
	return read, err
}

// eachCell gives a group's cells of one tier, day by day.
func (s *Store) eachCell(t tier, cluster, group string, r Range, use func(at time.Time, c cell)) (failed error) {
	for day := r.From.Truncate(dayfile.Day); !day.After(r.To); day = day.Add(dayfile.Day) {
		file, err := os.Open(s.Path(t.kind(cluster), day))
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				failed = err
			}
			continue
		}
		f := &dayFile{File: file}
		var places []int // there are several only if the file was damaged
		failed = cmp.Or(failed, f.scan(func(name []byte, place int) {
			if string(name) == group && !slices.Contains(places, place) {
				places = append(places, place)
			}
		}))
		for _, fr := range f.frames {
			for _, place := range places {
				if t.slot(r.From) <= fr.slot && fr.slot <= t.slot(r.To) {
					use(t.start(fr.slot), f.cell(fr, place))
				}
			}
		}
		_ = file.Close() // it was only read
		if f.isDamaged {
			failed = cmp.Or(failed, fmt.Errorf("%s is damaged, so some of that day may be missing", file.Name()))
		}
	}
	return failed
}
