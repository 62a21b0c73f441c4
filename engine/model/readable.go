package model

import "lagwatch/engine/series"

// IsPartial reports whether some of a group's partitions were measured just now, and others could not be.
func (g *Group) IsPartial() bool { return g.Reading.Fresh && g.Reading.LacksSome }

// Readable gives what people are shown of a group. For a partial group, each value is a lower bound.
// Rules go by the group's own Reading, which keeps the last values of the other partitions, so that a lost broker neither fires nor ends an alert.
func (g *Group) Readable() *Reading {
	if !g.IsPartial() {
		return &g.Reading
	}
	whole := UnknownReading
	for _, s := range g.Topics {
		for _, p := range s.Positions {
			if !s.Abandoned {
				whole.Include(s.readable(p))
			}
		}
	}
	return &whole
}

// readable keeps of a stale reading only the records that are known to be waiting still.
func (s *Subscription) readable(p *Position) *Reading {
	last := s.ReadingOf(p)
	if last.Fresh {
		return &last
	}
	r := UnknownReading
	r.Partitions = 1
	if last.Lag > 0 {
		records, _ := p.Log.Unread(p.Offset)
		r.Lag = series.Min(last.Lag, float64(records))
	}
	if r.Lag > 0 && p.AdvancedAt <= last.At {
		r.LagAge, r.StalledFor, r.Behind, r.Lateness = last.LagAge, last.StalledFor, last.Behind, last.Lateness
	}
	return &r
}
