package ruletest

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"time"

	"lagwatch/internal/pipeline"
	"lagwatch/internal/sim"
	"lagwatch/internal/yamldoc"
	"lagwatch/offsets"
)

// A story gives a loop its steps.
type story interface {
	runUntil(since time.Duration) error
	set(*Set)
}

type simulation struct {
	*sim.Group
	own       []*sim.Partition // of the given topic
	restarted int
}

func simulate(g Given, loop *pipeline.Loop) *simulation {
	s := &simulation{Group: sim.New(cmp.Or(g.Group, "group"), loop.Step)}
	s.CommitEvery = time.Duration(valueOr(g.CommitEvery, yamldoc.Duration(5*time.Second)))
	s.Repeats = true
	s.Outsider = g.Outsider
	s.Polls = g.Polls
	s.MaxPoll = cmp.Or(time.Duration(g.MaxPoll), 5*time.Minute)
	produce := valueOr(g.Produce, 100)
	s.own = s.AddTopic(cmp.Or(g.Topic, "topic"), valueOr(g.Partitions, 1), produce, valueOr(g.Consume, max(1, 3*produce)))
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
	s.Paused, s.CutOff = valueOr(set.Paused, s.Paused), valueOr(set.CutOff, s.CutOff)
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
		if (set.Partition == nil || slices.Contains(set.Partition, int(p.ID))) && (set.Member == nil || slices.Contains(s.Owned(*set.Member), p)) {
			s.setPartition(p, set)
		}
	}
	if set.Rebalance {
		s.Restart(valueOr(set.Member, s.restarted%s.Members()))
		s.restarted++
	}
}

func (s *simulation) setPartition(p *sim.Partition, set *Set) {
	p.Produce, p.Consume, p.Open = valueOr(set.Produce, p.Produce), valueOr(set.Consume, p.Consume), valueOr(set.Transaction, p.Open)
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

type playback struct {
	reader *offsets.Reader
	loop   *pipeline.Loop
	first  time.Time
	next   *offsets.Step // read, but not yet due
}

func (p *playback) set(*Set) {}

func (p *playback) runUntil(since time.Duration) error {
	for {
		if p.next == nil {
			step, err := p.reader.Next()
			if errors.Is(err, io.EOF) || errors.Is(err, offsets.ErrCutOff) {
				break
			} else if err != nil {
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
