package sim

import (
	"time"

	"lagwatch/offsets"
)

// These are the defaults of Java's client, for records of about 200 bytes.
const (
	maxPollRecords = 500
	maxFetched     = 5000 // for each partition
)

type member struct {
	offsets.Member
	partitions  []*Partition
	committedAt time.Duration

	// Only a member that polls uses these.
	fetched []fetch
	batch   float64 // records of the last poll that are still to be processed
}

// A fetch is the records of one partition that a member holds, up to an offset.
type fetch struct {
	*Partition
	until float64
}

func (g *Group) consume(m *member, tick time.Duration) {
	for _, p := range m.partitions {
		if p.Consume > 0 { // it jumps over deleted records, as with auto.offset.reset=earliest
			p.Position = max(p.Position, float64(p.Start))
		}
	}
	if g.Polls {
		g.consumeByPolls(m, tick)
		return
	}
	for _, p := range m.partitions {
		p.Position = max(p.Position, min(p.readable(), p.Position+p.Consume*tick.Seconds()))
	}
	g.commitIfDue(m)
}

// consumeByPolls spends the member's whole capacity on one partition at a time.
func (g *Group) consumeByPolls(m *member, tick time.Duration) {
	budget := 0.0
	for _, p := range m.partitions {
		budget += p.Consume * tick.Seconds()
	}
	for budget > 0 {
		if m.batch <= 0 {
			g.commitIfDue(m)
			if !m.poll() {
				return
			}
		}
		f := m.fetched[0]
		done := min(budget, m.batch, f.until-f.Position)
		f.Position += done
		m.batch -= done
		budget -= done
		if f.until-f.Position < 1e-6 {
			f.Position = f.until
			m.fetched = m.fetched[1:]
		}
		if len(m.fetched) == 0 {
			m.batch = 0
		}
	}
}

func (m *member) poll() (gotRecords bool) {
	if len(m.fetched) == 0 {
		for _, p := range m.partitions {
			if until := min(p.readable(), p.Position+maxFetched); until > p.Position {
				m.fetched = append(m.fetched, fetch{p, until})
			}
		}
	}
	if len(m.fetched) > 0 {
		m.batch = maxPollRecords
	}
	return m.batch > 0
}

func (g *Group) commitIfDue(m *member) {
	if g.now-m.committedAt >= g.CommitEvery {
		m.committedAt = g.now
		g.Commit(m.partitions...)
	}
}

// Commit commits the offsets that the partitions' consumers have reached.
func (g *Group) Commit(partitions ...*Partition) {
	for _, p := range partitions {
		offset := p.committable()
		if p.Uncommitted || (offset == p.committed && !g.Repeats) {
			continue
		}
		p.committed = offset
		g.Emit(offsets.Event{Kind: offsets.KindCommit, Group: g.Name, Topic: p.Topic, Partition: p.ID, Offset: offset})
	}
}
