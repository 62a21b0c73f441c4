package model

import (
	"time"

	"lagwatch/engine/series"
	"lagwatch/offsets"
)

const (
	maxQuestions = 20_000
	// LongestGrace bounds the period that a partition gets to commit again, as after lagwatch was blind.
	LongestGrace = 15 * time.Minute
)

// Questions lists what the engine would like to know beyond what is polled. The caller passes them to
// [offsets.Source.Ask] about once a second. Calling it changes nothing in the engine.
func (c *Cluster) Questions() []offsets.Question {
	var questions []offsets.Question
	asked := map[offsets.Question]bool{} // several groups can have the same question about one partition
	ask := func(q offsets.Question) {
		if !asked[q] && len(questions) < maxQuestions {
			asked[q] = true
			questions = append(questions, q)
		}
	}
	for _, g := range c.Listed {
		if !c.isWorthAsking(g) {
			continue
		}
		for _, s := range g.Topics {
			for _, p := range s.Positions {
				if p.Fresh && p.Lag > 0 && !s.Abandoned {
					c.askAbout(s, p, ask)
				}
			}
		}
	}
	return questions
}

func (c *Cluster) isWorthAsking(g *Group) bool {
	// Just after a start, a low age shows only that lagwatch has not been watching for long.
	keepsUp := g.Reading.LagAge < 5 && c.Now.Sub(g.Shard.LiveAt) > 10*time.Second
	return g.Reading.Lag > 0 && !keepsUp && !g.Dormant && c.CanJudge(g)
}

// askAbout asks the questions that a lagging partition raises.
func (c *Cluster) askAbout(s *Subscription, p *Position, ask func(offsets.Question)) {
	// More unread offsets than this, on a partition that is still written to, are sure to hold records.
	const longestEmptyTail = 100

	l, topic := p.Log, s.Topic.Name
	interval := min(s.Interval(), LongestGrace)
	records, first := l.Unread(p.Offset)

	// Do the unread offsets hold records? A lag of 1 is asked about sooner, because it is often a transaction marker,
	// and that must be known before the wait is learned as the group's habit.
	overdue := p.StalledFor() >= series.Seconds(interval+5*time.Second) || (records == 1 && p.StalledFor() >= 5)
	mayBeEmpty := first < l.Stable && (records <= longestEmptyTail || l.ProduceRate == 0)
	if overdue && mayBeEmpty {
		ask(offsets.Question{About: offsets.Tail, Topic: topic, Partition: p.Partition, Offset: first, End: l.End})
	}

	// How old are the records from before the first poll?
	firstPoll := l.FirstPoll
	late := c.Now.Sub(min(p.AdvancedAt, firstPoll.At)) > interval+2*time.Second
	hasEstimates := len(l.Estimates) > 0 || l.EstimatedUntil != 0
	if late && l.Predates(first) && !hasEstimates {
		before := firstPoll.At.Time()
		ask(offsets.Question{About: offsets.Past, Topic: topic, Partition: p.Partition, End: firstPoll.Offset, Before: before})
	}

	// Whose transaction holds the group back?
	heldBack := l.Stable < l.End && p.Offset <= l.Stable
	if heldBack && c.Now.Sub(l.StableSince) >= 15*time.Second && l.TransactionalID == "" {
		ask(offsets.Question{About: offsets.OpenTransaction, Topic: topic, Partition: p.Partition, Offset: l.Stable})
	}
}
