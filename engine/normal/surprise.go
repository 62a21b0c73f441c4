package normal

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/engine/series"
)

// A habit and a fault can have the same shape. They differ in whether they are a change: what a group has always done,
// and come out of unaided, is normal. So a wait that is longer than expected teaches nothing at first. It is kept
// as a surprise, and adopted only if it keeps coming and the group has no clean past to set against it.

const (
	maxSurprises = 4
	// What comes daily may come this much earlier or later, as it does when the clocks change.
	dailySlack = 70 * time.Minute
	// A group that stops dead, for many times its usual wait, is hanging until it has done so for this long.
	hangsFor = 3 * time.Hour
	// No longer wait is allowed only because it was seen at this time yesterday.
	longestOnTrust = 90 * time.Minute
)

// A surprise is some waits of about one length, none of which was expected. It is stored as JSON.
type surprise struct {
	Length seconds          `json:"length"` // of the longest
	First  series.Timestamp `json:"first"`  // when the first began
	Last   series.Timestamp `json:"last"`   // when the last began
	Until  series.Timestamp `json:"until"`  // when that ended
	Count  int              `json:"count"`
}

// A wait is a time for which records stood uncommitted, and which the group ended by itself.
type wait struct {
	from, to series.Timestamp
	length   time.Duration
	kind     kind
}

// A kind says how much evidence a wait needs, to be taken for a habit.
type kind uint8

const (
	missedBeat kind = iota // a standstill of a few usual ones, or of a group that has shown no rhythm
	slowDrain              // an age that no standstill explains
	hang                   // a standstill of many usual ones
)

// consider takes a wait that was not expected, of a group that has been watched since some time.
func (e *estimate) consider(w wait, watchedSince series.Timestamp) {
	length := secondsOf(w.length)
	e.Surprises = slices.DeleteFunc(e.Surprises, func(s surprise) bool { return w.from.Sub(s.Until) > day+dailySlack })
	i := slices.IndexFunc(e.Surprises, func(s surprise) bool { return max(length, s.Length) <= 2*min(length, s.Length) })
	if i < 0 {
		slices.SortFunc(e.Surprises, func(a, b surprise) int { return cmp.Compare(b.Length, a.Length) })
		e.Surprises = append(e.Surprises[:min(len(e.Surprises), maxSurprises-1)], surprise{length, w.from, w.from, w.to, 1})
		return
	}

	s := &e.Surprises[i]
	s.Length = max(s.Length, length)
	s.Until = w.to
	if isAnotherPartitionsView := w.from.Sub(s.Last) < w.to.Sub(w.from)/2; isAnotherPartitionsView {
		return
	}
	s.Last = w.from
	s.Count++
	if s.isHabit(watchedSince, w.kind) {
		e.adopt(s.Length.duration(), w.to)
	}
}

func (s *surprise) isHabit(watchedSince series.Timestamp, of kind) bool {
	cleanFor, lasted := s.First.Sub(watchedSince), s.Last.Sub(s.First)
	switch {
	case cleanFor > day:
		return lasted >= week
	case of != missedBeat && s.Count < fewestWaits, of == hang && lasted < hangsFor:
		return false
	default: // the clean past is no longer than a pause between two of them, or has been outweighed
		return cleanFor <= 2*lasted/time.Duration(s.Count-1) || lasted >= min(3*cleanFor, day-dailySlack)
	}
}

// allowanceAt also allows what the group did at this time of its first day, since it has no clean past at this time.
func (e *estimate) allowanceAt(now, watchedSince series.Timestamp) time.Duration {
	allowed := e.allowance()
	for _, s := range e.Surprises {
		length, yesterday := s.Length.duration(), now.Add(-day)
		if s.First.Sub(watchedSince) <= day && s.First.Add(-dailySlack) <= yesterday && yesterday <= s.Until.Add(dailySlack+length) {
			allowed = max(allowed, min(length+length/3, longestOnTrust))
		}
	}
	return allowed
}

// guess gives the longest surprise. Of a group that has shown nothing else, that is the best guess at its rhythm.
func (e *estimate) guess() (longest time.Duration) {
	for _, s := range e.Surprises {
		longest = max(longest, s.Length.duration())
	}
	return min(longest, day)
}
