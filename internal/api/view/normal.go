package view

import (
	"fmt"

	"lagwatch/engine/model"
	"lagwatch/engine/normal"
	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
)

// An Envelope is what is normal for one topic of a group, whether that was learned or declared.
type Envelope struct {
	Topic       string `json:"topic"`
	Description string `json:"description"` // all of it in words
	Basis       string `json:"basis"`       // how much that rests on, in words

	PeriodSeconds    float64 `json:"period_seconds"`     // how long it may go without a commit
	FloorSeconds     float64 `json:"floor_seconds"`      // how long it holds records on purpose
	BatchRecords     int64   `json:"batch_records"`      // how many it lets come before it commits; 0 if it has no batch
	EverySeconds     float64 `json:"every_seconds"`      // from one run to the next; 0 if it has no learned timetable
	LateAfterSeconds float64 `json:"late_after_seconds"` // how late it may be
}

// envelopes describes the topics that a group reads.
func envelopes(c *model.Cluster, g *model.Group) []Envelope {
	envelopes := []Envelope{}
	for _, s := range g.Topics {
		if s.Abandoned {
			continue
		}
		e := s.Habit.Describe(s.Reader())
		if s.IsMuted() {
			e.Words += " The built-in rules never alert on it."
		}
		if g.IsLeftover() {
			e.Words += " It had stopped before lagwatch first saw it, so the built-in rules wait for it to come back."
		} else if g.Legacy != nil && len(g.Legacy.Backlogs[s.Topic.Name]) > 0 {
			e.Words += " It was over an hour behind when lagwatch first saw it, and that counts only if it gets worse."
		}
		for _, a := range g.Acceptances.Get() {
			if t := a.On(s.Topic.Name); t != nil && t.State(c.Now) != normal.Lapsed {
				e.Basis += fmt.Sprintf(" %s said on %s that a wait is normal (%s), so %s", a.Author, human.Minute(a.At.Time()), a.ID, t.Terms(c.Now))
			}
		}
		for _, name := range s.FailureTopics {
			if c.Topics[name] == nil {
				e.Words += " Its failure topic " + name + " is not found, so check that name, and that lagwatch may describe it."
			}
		}
		envelopes = append(envelopes, Envelope{
			Topic:            s.Topic.Name,
			Description:      e.Words,
			Basis:            e.Basis,
			PeriodSeconds:    series.Seconds(e.Period),
			FloorSeconds:     series.Seconds(e.Floor),
			BatchRecords:     e.Batch,
			EverySeconds:     series.Seconds(e.Every),
			LateAfterSeconds: series.Seconds(s.Habit.LateAfter()),
		})
	}
	return envelopes
}
