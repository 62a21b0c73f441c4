package incident

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"lagwatch/engine/alerting"
)

// maxFirings bounds those of one rule in one incident.
const maxFirings = 8

// A Firing is a time for which one rule had a warning or critical alert in an incident. It is stored as JSON, so its tags must not change.
type Firing struct {
	From  time.Time `json:"from"`
	To    time.Time `json:"to,omitzero"`             // zero while it lasts
	Quiet float64   `json:"quiet_seconds,omitempty"` // the gaps between the firings that were joined to make this one
	Pages int       `json:"pages"`                   // delivered messages that listed one of its alerts
}

// A Share is what a cause or a rule is charged with, for one incident and one period.
type Share struct {
	Seconds float64
	Pages   int
}

// ShareIn gives the incident's time within a period, and all its messages. If it is open, it is taken to last until now.
func (s *Summary) ShareIn(from, to, now time.Time) Share {
	share, _ := s.whole().shareIn(from, to, *cmp.Or(s.ClosedAt, &now))
	return share
}

// RuleSharesIn is [Summary.ShareIn] for each rule that fired within the period.
func (s *Summary) RuleSharesIn(from, to, now time.Time) map[string]Share {
	shares := map[string]Share{}
	for rule, firings := range s.knownFirings() {
		for _, f := range firings {
			if share, overlaps := f.shareIn(from, to, *cmp.Or(s.ClosedAt, &now)); overlaps {
				shares[rule] = Share{shares[rule].Seconds + share.Seconds, shares[rule].Pages + share.Pages}
			}
		}
	}
	return shares
}

// shareIn spreads the quiet time evenly. end is that of a firing which has none.
func (f Firing) shareIn(from, to, end time.Time) (share Share, overlaps bool) {
	end = later(f.From, cmp.Or(f.To, end))
	within := min(end.Sub(from), end.Sub(f.From), to.Sub(from), to.Sub(f.From))
	share = Share{Seconds: max(0, within.Seconds()), Pages: f.Pages}
	if f.Quiet > 0 && within > 0 {
		share.Seconds *= max(0, 1-f.Quiet/end.Sub(f.From).Seconds())
	}
	return share, within >= 0
}

func (s *Summary) whole() Firing {
	return Firing{From: s.OpenedAt, To: *cmp.Or(s.ClosedAt, &time.Time{}), Pages: s.Pages}
}

// knownFirings takes each rule to have fired throughout an incident that was stored without its firings.
func (s *Summary) knownFirings() map[string][]Firing {
	firings := s.Firings
	if firings == nil && !s.IsStorm() {
		for rule := range s.Rules {
			put(&firings, rule, []Firing{s.whole()})
		}
	}
	return firings
}

func (s *Summary) setFirings(rule string, firings []Firing) {
	s.Firings = maps.Clone(s.Firings)
	put(&s.Firings, rule, firings)
}

// noteFirings begins and ends the firings, so that just those of some rules last.
func (b *Book) noteFirings(in *incident, firingRules map[string]bool) {
	for rule, firings := range in.Firings {
		if last := len(firings) - 1; last >= 0 && firings[last].To.IsZero() && !firingRules[rule] {
			firings = slices.Clone(firings)
			firings[last].To = b.now
			in.setFirings(rule, firings)
			b.touch(in)
		}
	}
	for rule := range firingRules {
		firings := in.Firings[rule]
		if last := len(firings) - 1; !in.IsStorm() && (last < 0 || !firings[last].To.IsZero()) {
			in.setFirings(rule, joinClosest(append(slices.Clone(firings), Firing{From: b.now})))
			b.touch(in)
		}
	}
}

// joinClosest makes one of the two firings with the shortest gap, if there are too many.
func joinClosest(firings []Firing) []Firing {
	if len(firings) <= maxFirings {
		return firings
	}
	gapBefore := func(i int) time.Duration { return firings[i].From.Sub(firings[i-1].To) }
	closest := 1
	for i := 2; i < len(firings); i++ {
		if gapBefore(i) < gapBefore(closest) {
			closest = i
		}
	}
	first, second := firings[closest-1], firings[closest]
	joined := Firing{From: first.From, To: second.To, Quiet: first.Quiet + gapBefore(closest).Seconds() + second.Quiet, Pages: first.Pages + second.Pages}
	return slices.Replace(firings, closest-1, closest+1, joined)
}

// countPage counts a message that was delivered, for the incident and once for each rule that has an alert in it.
func (s *Summary) countPage(alerts []alerting.Alert) {
	s.Pages++
	for rule, firings := range s.Firings {
		isListed := slices.ContainsFunc(alerts, func(a alerting.Alert) bool { return a.Labels["alertname"] == rule })
		if last := len(firings) - 1; isListed && last >= 0 {
			firings = slices.Clone(firings)
			firings[last].Pages++
			s.setFirings(rule, firings)
		}
	}
}
