package engine

import (
	"time"

	"lagwatch/engine/series"
	"lagwatch/offsets"
)

const maxQuestions = 20_000

// Questions lists what the engine would like to know beyond what is polled. The caller passes them to
// [offsets.Source.Ask] about once a second. Calling it changes nothing in the engine.
func (e *Engine) Questions() []offsets.Question {
	var questions []offsets.Question
	asked := map[offsets.Question]bool{} // several groups can have the same question about one partition
	ask := func(q offsets.Question) {
		if !asked[q] && len(questions) < maxQuestions {
			asked[q] = true
			questions = append(questions, q)
		}
	}
	for _, g := range e.listed {
		if !e.isWorthAsking(g) {
			continue
		}
		for _, s := range g.topics {
			for _, p := range s.positions {
				if p.reading.fresh && p.reading.lag > 0 && !s.abandoned {
					e.askAbout(s, p, ask)
				}
			}
		}
	}
	return questions
}

func (e *Engine) isWorthAsking(g *group) bool {
	// Just after a start, a low age shows only that lagwatch has not been watching for long.
	keepsUp := g.reading.lagAge < 5 && e.now.Sub(g.shard.liveAt) > 10*time.Second
	return g.reading.lag > 0 && !keepsUp && !g.dormant && e.canJudge(g.shard)
}

// askAbout asks the questions that a lagging partition raises.
func (e *Engine) askAbout(s *subscription, p *position, ask func(offsets.Question)) {
	// More unread offsets than this, on a partition that is still written to, are sure to hold records.
	const longestEmptyTail = 100

	l, topic := p.log, s.topic.name
	interval := min(s.interval(), longestGrace)
	records, first := l.Unread(p.offset)

	// Do the unread offsets hold records? A lag of 1 is asked about sooner, because it is often a transaction marker,
	// and that must be known before the wait is learned as the group's habit.
	overdue := p.reading.stalledFor >= series.Seconds(interval+5*time.Second) || (records == 1 && p.reading.stalledFor >= 5)
	mayBeEmpty := first < l.Stable && (records <= longestEmptyTail || l.ProduceRate == 0)
	if overdue && mayBeEmpty {
		ask(offsets.Question{About: offsets.Tail, Topic: topic, Partition: p.partition, Offset: first, End: l.End})
	}

	// How old are the records from before the first poll?
	firstPoll := l.Ends[0]
	late := e.now.Sub(min(p.advancedAt, firstPoll.At)) > interval+2*time.Second
	hasEstimates := len(l.Estimates) > 0 || l.EstimatedUntil != 0
	if late && l.Predates(first) && !hasEstimates {
		before := firstPoll.At.Time()
		ask(offsets.Question{About: offsets.Past, Topic: topic, Partition: p.partition, End: firstPoll.Offset, Before: before})
	}

	// Whose transaction holds the group back?
	heldBack := l.Stable < l.End && p.offset <= l.Stable
	if heldBack && e.now.Sub(l.StableSince) >= 15*time.Second && l.TransactionalID == "" {
		ask(offsets.Question{About: offsets.OpenTransaction, Topic: topic, Partition: p.partition, Offset: l.Stable})
	}
}
