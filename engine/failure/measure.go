package failure

import (
	"math"
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/framework"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
	"lagwatch/engine/topiclog"
)

const (
	// A share is measured over a minute. On a quiet topic that time is doubled until it holds enough records, up to longestWindow.
	enoughRecords = 20
	longestWindow = 64 * time.Minute
	// fewestFailures keeps chance from making a large share of few records.
	fewestFailures = 10
	// usualDeadLetters is the most that is ever taken for usual on a dead-letter topic, so that a group which has never worked is found too.
	usualDeadLetters = 0.25
)

// A reading is what goes by a route at present. Its share is unknown if the route cannot be measured.
type reading struct {
	route
	diagnose.Failure
	atMost    float64          // of the share, which is itself a lower bound; infinite while the group stands still
	records   float64          // that were passed on in the time measured
	writtenAt series.Timestamp // about when the last was
}

func (r route) measure(c *model.Cluster) reading {
	result := reading{route: r}
	result.Topic = r.topic.Name
	result.Share = math.NaN()
	knownFrom, isFresh := r.knownFrom(c)
	window := topiclog.RateWindow
	for _, s := range r.sources {
		window = max(window, min(2*s.Period(), 2*topiclog.RateWindow)) // so that it holds a commit
	}
	if !isFresh || c.Now.Sub(knownFrom) < topiclog.RateWindow {
		return result
	}

	from := max(knownFrom, c.Now.Add(-window))
	readable, committed := r.read(from)
	for readable < enoughRecords && from > knownFrom && window < longestWindow {
		window *= 2
		from = max(knownFrom, c.Now.Add(-window))
		readable, committed = r.read(from)
	}
	var ever, earlier float64 // passed on before that time: since the topic was made, and since it has been watched
	for _, l := range r.topic.Logs {
		then := l.Ends.OffsetAt(from)
		result.records += float64(l.End - then)
		ever += float64(then)
		earlier += float64(then - l.Ends.OffsetAt(knownFrom))
		if l.End > then {
			result.writtenAt = max(result.writtenAt, l.Ends.PassedAt(l.End-1))
		}
	}
	result.Rate = result.records / series.Seconds(c.Now.Sub(from))
	result.Share = result.records / max(1, readable)
	result.atMost = result.records / max(1, committed)
	if r.group.Reading.Lag > 0 && c.Now.Sub(r.group.AdvancedAt) > window/2 {
		result.atMost = math.Inf(1)
	}
	if !r.isAtWork(c) { // so those records are another group's
		result.Share = 0
	}
	result.Usual = r.usual(ever, earlier, knownFrom, from)
	return result
}

// knownFrom gives the time from which the watermarks of both ends of the route are known.
func (r route) knownFrom(c *model.Cluster) (from series.Timestamp, isFresh bool) {
	isFresh = c.CanJudge(r.group) && len(r.topic.Logs) > 0
	include := func(l *model.PartitionLog) {
		isFresh = isFresh && c.IsFresh(l)
		if isFresh {
			from = max(from, l.FirstPoll.At)
		}
	}
	for _, l := range r.topic.Logs {
		include(l)
	}
	for _, s := range r.sources {
		for _, p := range s.Positions {
			include(p.Log)
		}
	}
	return from, isFresh
}

// read counts the records that the group can have read since some time, which are those that waited then and all that have come.
// It also counts those that it has committed.
func (r route) read(from series.Timestamp) (readable, committed float64) {
	for _, s := range r.sources {
		for _, p := range s.Positions {
			if p.HasOffset() {
				stood, _ := p.OffsetAt(from)
				readable += float64(p.Log.End - min(stood, p.Log.Ends.OffsetAt(from)))
				committed += float64(p.Offset - stood)
			}
		}
	}
	return readable, committed
}

// usual gives the share that was passed on before some time. The logs' own offsets say that for all time, and outlast a restart.
// They mislead if a topic was made anew or once flooded, so the share that lagwatch has seen counts if it is less.
func (r route) usual(ever, earlier float64, knownFrom, until series.Timestamp) float64 {
	var writtenEver, writtenEarlier float64
	for _, s := range r.sources {
		for _, p := range s.Positions {
			then := p.Log.Ends.OffsetAt(until)
			writtenEver += float64(then)
			writtenEarlier += float64(then - p.Log.Ends.OffsetAt(knownFrom))
		}
	}
	usual := 1.0
	if r.topic.Role == framework.DeadLetters {
		usual = usualDeadLetters
	}
	for _, past := range [...]struct{ failed, written float64 }{{ever, writtenEver}, {earlier, writtenEarlier}} {
		if past.written >= enoughRecords {
			usual = min(usual, past.failed/past.written)
		}
	}
	return usual
}
