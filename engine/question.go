package engine

import "lagwatch/offsets"

const (
	// A tail that is longer than this, and still growing, holds records.
	longestEmptyTail = 100
	maxQuestions     = 20_000
)

// Questions lists what the engine would like to know beyond what is polled. They go to
// [offsets.Source.Ask] every second or so. Asking changes nothing.
func (e *Engine) Questions() []offsets.Question {
	var questions []offsets.Question
	seen := map[offsets.Question]bool{}
	ask := func(q offsets.Question) {
		if !seen[q] && len(questions) < maxQuestions {
			seen[q] = true
			questions = append(questions, q)
		}
	}
	for _, g := range e.groups {
		// Just after a start, a low age says only that lagwatch has not watched for long.
		brisk := g.reading.lagAge < 5 && e.now-g.shard.liveAt > 10*second
		if !(g.reading.lag > 0) || brisk || g.dormant || !e.sees(g.shard) {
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

func (e *Engine) askAbout(s *subscription, p *position, ask func(offsets.Question)) {
	l, interval := p.log, s.group.interval()
	records, first := l.unread(p.offset)
	about := func(subject offsets.Subject) offsets.Question {
		return offsets.Question{About: subject, Topic: s.topic.name, Partition: p.partition}
	}
	// A marker is one offset, and must be known for one before the wait passes for a habit.
	overdue := p.reading.stalledFor >= (interval+5*second).seconds() || (records == 1 && p.reading.stalledFor >= 5)
	if q := about(offsets.Tail); overdue && first < l.stable && (records <= longestEmptyTail || l.produceRate == 0) {
		q.Offset = first
		q.End = l.end
		ask(q)
	}
	late := e.now-min(p.advancedAt, l.ends[0].at) > interval+2*second
	if q := about(offsets.Past); late && first < l.ends[0].offset && len(l.estimates) == 0 && l.estimatedUntil == 0 {
		q.End, q.Before = l.ends[0].offset, l.ends[0].at.time()
		ask(q)
	}
	if q := about(offsets.OpenTransaction); l.stable < l.end && p.offset <= l.stable && e.now-l.stableAt >= 15*second && l.holder == "" {
		q.Offset = l.stable
		ask(q)
	}
}
