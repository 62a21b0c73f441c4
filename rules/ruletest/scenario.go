package ruletest

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"time"

	"lagwatch/engine/sim"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/offsets"
	"lagwatch/offsets/recording"
)

// A scenario feeds events to the engine during a test. It is a simulation or a playback.
type scenario interface {
	// runUntil advances to a time since the test's start.
	runUntil(since time.Duration) error
	set(*Set)
}

// A simulation is a scenario with a simulated consumer group.
type simulation struct {
	*sim.Group
	own         []*sim.Partition // the partitions of the topic that the test names
	deadLetters *sim.Partition   // nil until a step asks for some
	restarted   int              // counts rebalances, so that the members are restarted in turn
}

func simulate(g Given, loop *pipeline.Loop) *simulation {
	s := &simulation{Group: sim.New(cmp.Or(g.Group, "group"), loop.Step)}
	s.CommitEvery = time.Duration(valueOr(g.CommitEvery, yamldoc.Duration(5*time.Second)))
	s.Repeats = true
	s.Outsider = g.Outsider
	s.Polls = g.Polls
	s.Twin = g.Twin
	s.MaxPoll = cmp.Or(time.Duration(g.MaxPoll), 5*time.Minute)

	produce := valueOr(g.Produce, 100)
	consume := valueOr(g.Consume, max(1, 3*produce))
	s.own = s.AddTopic(cmp.Or(g.Topic, "topic"), valueOr(g.Partitions, 1), produce, consume)
	for _, p := range s.own {
		p.Hold = time.Duration(g.Hold)
	}
	s.Scale(valueOr(g.Members, 1))
	s.Commit(s.own...)
	s.Start()
	return s
}

func (s *simulation) runUntil(since time.Duration) error {
	s.Run(since - s.Now())
	return nil
}

func (s *simulation) set(set *Set) {
	s.CommitEvery = time.Duration(valueOr(set.CommitEvery, yamldoc.Duration(s.CommitEvery)))
	s.Paused = valueOr(set.Paused, s.Paused)
	s.CutOff = valueOr(set.CutOff, s.CutOff)

	if set.Unsubscribe && !s.own[0].Dropped {
		for _, p := range s.own {
			p.Dropped = true
		}
		s.AddTopic(s.own[0].Topic+"-next", len(s.own), s.own[0].Produce, s.own[0].Consume)
	}
	if set.Members != nil || set.Unsubscribe {
		s.Scale(valueOr(set.Members, s.Members()))
	}

	for _, p := range s.own {
		if s.selects(set, p) {
			s.setPartition(p, set)
		}
	}
	if set.DeadLetters != nil {
		s.setDeadLetters(*set.DeadLetters)
	}
	if set.Rebalance {
		s.Restart(valueOr(set.Member, s.restarted%s.Members()))
		s.restarted++
	}
}

func (s *simulation) setDeadLetters(share float64) {
	if s.deadLetters == nil {
		s.deadLetters = s.AddUnreadTopic(s.own[0].Topic+"-dlt", 0)
	}
	s.deadLetters.Produce = 0
	for _, p := range s.own {
		s.deadLetters.Produce += share * p.Produce
	}
}

// selects reports whether a Set applies to a partition.
func (s *simulation) selects(set *Set, p *sim.Partition) bool {
	if set.Partition != nil && !slices.Contains(set.Partition, int(p.ID)) {
		return false
	}
	return set.Member == nil || slices.Contains(s.Owned(*set.Member), p)
}

func (s *simulation) setPartition(p *sim.Partition, set *Set) {
	p.Produce = valueOr(set.Produce, p.Produce)
	p.Consume = valueOr(set.Consume, p.Consume)
	p.Open = valueOr(set.Transaction, p.Open)
	p.End += set.Burst
	p.Retention = time.Duration(valueOr(set.Retention, yamldoc.Duration(p.Retention)))
	if set.Marker {
		s.WriteMarker(p, true)
	}
	if set.Offset != nil {
		p.Position = float64(*set.Offset)
		s.Commit(p)
	}
}

// A playback is a scenario that replays a recording.
type playback struct {
	reader *recording.Reader
	loop   *pipeline.Loop
	first  time.Time     // of the recording's first step
	next   *offsets.Step // read, but not yet due
}

func (p *playback) set(*Set) {}

func (p *playback) runUntil(since time.Duration) error {
	for {
		if p.next == nil {
			step, err := p.reader.Next()
			if errors.Is(err, io.EOF) || errors.Is(err, recording.ErrCutOff) {
				break
			}
			if err != nil {
				return err
			}
			p.first = cmp.Or(p.first, step.At)
			p.next = &step
		}
		if p.next.At.Sub(p.first) > since {
			break
		}
		p.loop.Step(*p.next)
		p.next = nil
	}
	p.loop.Step(offsets.Step{At: p.first.Add(since)})
	return nil
}
