package linking

import (
	"slices"
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/series"
)

const (
	// Once someone has been told a link, another must fit for this long to replace it.
	settleTime = time.Minute
	// An origin that no longer fits is given up after this long, unless the group is catching up.
	lingerTime = 3 * time.Minute
)

// A Tie is one group's link over time. Its zero value has none.
//
// Until the group is paged for, the link follows the evidence. After that it is slow to change, because the groups
// of one trouble recover one by one, and that takes the evidence away.
type Tie struct {
	Link *Link

	shown   *Link // Link, without the groups that have recovered
	cause   diagnose.Cause
	foundAt series.Timestamp // when Link last fitted, or needed no evidence
}

// Standing is what a tie needs to know of its group.
type Standing struct {
	Cause           diagnose.Cause
	Paged, Draining bool
}

// Restore takes back the link that an earlier run had named.
func (t *Tie) Restore(link *Link, cause diagnose.Cause, now series.Timestamp) {
	*t = Tie{Link: link, shown: link, cause: cause, foundAt: now}
}

// Shown gives the link as people should see it now, or nil.
func (t *Tie) Shown() *Link { return t.shown }

// Update takes the link that a survey has found for the group, or nil.
func (t *Tie) Update(s *Survey, found *Link, g Standing) {
	switch {
	case !g.Paged || (!g.Draining && t.givesWayTo(found, s.now)):
		t.Restore(found, g.Cause, s.now)
		return
	case t.Link == nil:
		return
	case found != nil && found.Origin == t.Link.Origin:
		t.cause = g.Cause
		t.foundAt = s.now
	case g.Draining || (found == nil && g.Cause == t.cause && t.Link.isOfThePast()):
		t.foundAt = s.now
	case s.now.Sub(t.foundAt) >= lingerTime:
		*t = Tie{}
		return
	}
	t.shown = s.withoutRecovered(t.Link)
}

// givesWayTo reports whether a link that was found replaces the one that someone has been told.
func (t *Tie) givesWayTo(found *Link, now series.Timestamp) bool {
	switch {
	case found == nil || t.Link == nil:
		return t.Link == nil
	case found.Origin == t.Link.Origin:
		return len(found.Groups) > len(t.shown.Groups)
	default:
		return t.Link.Origin == "" || now.Sub(t.foundAt) >= settleTime
	}
}

// isOfThePast reports whether a link rests only on how the trouble began, so that nothing later can refute it.
func (l *Link) isOfThePast() bool { return l.Origin == "" || l.IsFlood() }

func (s *Survey) withoutRecovered(l *Link) *Link {
	if s.trimmed[l] != nil {
		return s.trimmed[l]
	}
	trimmed := l
	if hasRecovered := func(group string) bool { return s.unwell[group] == nil }; slices.ContainsFunc(l.Groups, hasRecovered) {
		trimmed = new(*l)
		trimmed.Groups = slices.DeleteFunc(slices.Clone(l.Groups), hasRecovered)
	}
	s.trimmed[l] = trimmed
	return trimmed
}
