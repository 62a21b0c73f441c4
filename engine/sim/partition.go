package sim

import (
	"math"
	"math/rand/v2"
	"time"

	"lagwatch/offsets"
)

// segmentLength is how much of a log retention deletes at a time.
const segmentLength = time.Minute

// A Partition is one log, and the group's place in it. Its fields can be changed between two calls of Run.
type Partition struct {
	Topic   string
	ID      int32
	Produce float64 // records a second
	Consume float64 // the records a second that its consumer could process

	Start, End  int64
	Stable      int64         // the last stable offset, which follows End unless Open is set
	Position    float64       // how far its consumer has got, committed or not
	Retention   time.Duration // 0 keeps everything
	Hold        time.Duration // its consumer takes no record that is younger, as on a retry topic
	Batch       int64         // its consumer commits only whole batches of so many records; 0 if it has none
	OneShort    bool          // its consumer commits the last offset that it read, and not the next
	Open        bool          // a transaction is open, from where the log ended when this was set
	Silent      bool          // its leader gives no watermark
	Uncommitted bool          // its consumer commits nothing on it
	Dropped     bool          // the group does not subscribe to its topic

	committed   int64
	afterMarker int64     // the offset after the last transaction marker
	segments    []segment // those that retention has yet to delete, oldest first
	held        []segment // the ends of the log during the last Hold, oldest first
	released    int64     // the end of the log Hold ago
	unproduced  float64   // the fraction of a record that is left over from the last tick
}

// A segment is a closed part of a log.
type segment struct {
	closedAt time.Duration
	end      int64
}

// produce writes one tick's records. With noise, they arrive as a Poisson process.
func (p *Partition) produce(tick time.Duration, noise *rand.Rand) {
	mean := p.Produce * tick.Seconds()
	switch {
	case noise == nil:
		p.unproduced += mean
	case mean > 20: // the normal distribution is close enough, and quicker
		p.unproduced += max(0, mean+noise.NormFloat64()*math.Sqrt(mean))
	default:
		for at := noise.ExpFloat64(); at < mean; at += noise.ExpFloat64() {
			p.unproduced++
		}
	}
	whole := math.Floor(p.unproduced + 1e-9)
	p.End += int64(whole)
	p.unproduced -= whole
	if !p.Open {
		p.Stable = p.End
	}
}

func (p *Partition) applyRetention(now time.Duration) {
	if now%segmentLength == 0 {
		p.segments = append(p.segments, segment{closedAt: now, end: p.End})
	}
	for p.Retention > 0 && len(p.segments) > 0 && now-p.segments[0].closedAt >= p.Retention {
		p.Start = p.segments[0].end
		p.segments = p.segments[1:]
	}
}

func (p *Partition) release(now time.Duration) {
	p.held = append(p.held, segment{closedAt: now, end: p.End})
	for len(p.held) > 0 && now-p.held[0].closedAt >= p.Hold {
		p.released = p.held[0].end
		p.held = p.held[1:]
	}
}

// committable gives the offset that its consumer would commit now.
func (p *Partition) committable() int64 {
	offset := int64(p.Position + 1e-6)
	if p.Batch > 0 {
		offset -= offset % p.Batch
	}
	if p.OneShort {
		offset = max(0, offset-1)
	}
	return offset
}

// readable gives the offset that a consumer can reach. A consumer is never handed a transaction marker,
// so it stops short of one at the end of the log.
func (p *Partition) readable() float64 {
	if p.Hold > 0 {
		return float64(min(p.Stable, p.released))
	}
	if p.afterMarker > 0 && p.Stable == p.afterMarker {
		return float64(p.Stable - 1)
	}
	return float64(p.Stable)
}

// WriteMarker ends a transaction, and tells lagwatch that the last offset holds no record.
// assumed says that lagwatch guessed so, and did not read the topic.
func (g *Group) WriteMarker(p *Partition, assumed bool) {
	p.End++
	p.afterMarker = p.End
	g.Emit(offsets.Event{
		Kind: offsets.KindNoRecords, Topic: p.Topic, Partition: p.ID, Offset: p.End - 1, To: p.End, Assumed: assumed,
	})
}

// emitWatermarks emits one event for each topic.
func (g *Group) emitWatermarks() {
	var events []offsets.Event
	for _, p := range g.Partitions {
		if p.Silent {
			continue
		}
		if len(events) == 0 || events[len(events)-1].Topic != p.Topic {
			events = append(events, offsets.Event{Kind: offsets.KindWatermarks, Topic: p.Topic})
		}
		event := &events[len(events)-1]
		watermark := offsets.Watermark{Partition: p.ID, Start: min(p.Start, p.End), End: p.End, Stable: p.Stable}
		event.Watermarks = append(event.Watermarks, watermark)
	}
	g.Emit(events...)
}
