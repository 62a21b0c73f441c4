package linking

import (
	"fmt"
	"strings"
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
)

// Kafka does not say who writes a topic. But a group that stops leaves its mark on every topic downstream of it:
// the traffic falls away as the group stops, and bursts as it comes back to its backlog.

// ShortestHang is how long a group must have stood still to leave such a mark.
const ShortestHang = 45 * time.Second

// A Comeback is a group that stood still with records waiting, and then ran again. Both times are those of commits.
type Comeback struct {
	Group     string           `json:"group"`
	StoppedAt series.Timestamp `json:"stopped_at"`
	ResumedAt series.Timestamp `json:"resumed_at"`
	Period    time.Duration    `json:"period"` // between its commits, and so how far off those times can be
}

// A Flood is a comeback, with the traffic of a topic before, during and after the stop, in records a second.
type Flood struct {
	Comeback
	Before float64 `json:"before"`
	During float64 `json:"during"`
	After  float64 `json:"after"`
}

// Traffic gives the records that were written to a topic each second between two times. It is NaN if that is not known.
type Traffic func(from, to series.Timestamp) float64

// Trace finds the one group whose comeback has left its mark on a trouble's topic. It gives nil if none has, or several.
func Trace(t *Trouble, traffic Traffic, now series.Timestamp, reports ...*Report) (found *Flood) {
	if t.side() != diagnose.Producers || t.Onset == 0 {
		return nil
	}
	for _, r := range reports {
		for _, c := range r.Comebacks {
			isInTime := t.Onset.Sub(c.ResumedAt).Abs() <= togetherWithin+c.Period+t.Slack
			if !isInTime || c.Group == t.Group {
				continue
			}
			flood := c.markOn(traffic, now)
			if flood != nil && found != nil && found.Group != c.Group {
				return nil
			}
			if flood != nil {
				found = flood
			}
		}
	}
	return found
}

// markOn tests both edges of the stop. A group that stopped at another time, or came back at another, fails at one.
func (c Comeback) markOn(traffic Traffic, now series.Timestamp) *Flood {
	const (
		transit = 8 * time.Second  // for polls, and for records to pass the stages in between
		edge    = 20 * time.Second // the time over which the traffic beside an edge is measured
		fallen  = 0.5              // the topic may have other producers too
		burst   = 1.2
	)
	stopFrom, stopTo := c.StoppedAt.Add(-transit), c.StoppedAt.Add(c.Period+transit)
	resumeFrom, resumeTo := c.ResumedAt.Add(-c.Period-transit), c.ResumedAt.Add(transit)
	if stopTo >= resumeFrom {
		return nil
	}
	f := &Flood{
		Comeback: c,
		Before:   traffic(stopFrom.Add(-3*edge), stopFrom),
		During:   traffic(stopTo, resumeFrom),
		After:    traffic(c.ResumedAt.Add(-c.Period), min(now, resumeTo.Add(edge))),
	}
	low := fallen * f.Before
	ranUntilStop := traffic(stopFrom.Add(-edge), stopFrom) > low
	fellAtStop := traffic(stopTo, min(resumeFrom, stopTo.Add(edge))) < low
	stayedLow := f.During < low && traffic(max(stopTo, resumeFrom.Add(-edge)), resumeFrom) < low
	burstAtOnce := traffic(resumeFrom, min(now, resumeTo)) > low && f.After > burst*f.Before
	if ranUntilStop && fellAtStop && stayedLow && burstAtOnce {
		return f
	}
	return nil
}

// floods joins the groups that one comeback has flooded.
func (s *Survey) floods() (found []*candidate) {
	byUpstream := map[string]*candidate{}
	for _, t := range s.troubles {
		f := t.Flood
		if f == nil {
			continue
		}
		if byUpstream[f.Group] == nil {
			c := &candidate{Link: new(Link)}
			c.Origin = groupOrigin + f.Group
			c.Evidence = fmt.Sprintf("Traffic on %s fell from %s to %s when %s stopped at %s, and burst to %s when it came back %s later.",
				t.Topic, human.Rate(f.Before), human.Rate(f.During), f.Group, human.Minute(f.StoppedAt.Time()),
				human.Rate(f.After), human.Seconds(f.ResumedAt.Sub(f.StoppedAt).Seconds()))
			c.Advice = fmt.Sprintf("The flood is the backlog of %s, upstream, and ends once that has caught up. Ask its owner why it stopped.", f.Group)
			byUpstream[f.Group] = c
			found = append(found, c)
		}
		c := byUpstream[f.Group]
		c.troubles = append(c.troubles, t)
	}
	return found
}

const groupOrigin = "group "

// IsFlood reports whether the origin is a group upstream.
func (l *Link) IsFlood() bool { return strings.HasPrefix(l.Origin, groupOrigin) }

// busyTopics finds the topics whose producers have put several readers behind at once, in the same way.
func (s *Survey) busyTopics() (found []*candidate) {
	type kind struct{ topic, cause string }
	alike := map[kind][]*Trouble{}
	var kinds []kind // in a fixed order
	for _, t := range s.troubles {
		if t.side() != diagnose.Producers || t.Flood != nil || t.Onset == 0 {
			continue
		}
		k := kind{t.Topic, t.Cause}
		if alike[k] == nil {
			kinds = append(kinds, k)
		}
		alike[k] = append(alike[k], t)
	}
	for _, k := range kinds {
		for _, run := range coinciding(alike[k], time.Minute) {
			c := &candidate{Link: new(Link), troubles: run}
			c.Origin = "topic " + k.topic
			c.Evidence = fmt.Sprintf("%s that read %s fell behind on it together, each with the cause %s.", c.count(), k.topic, k.cause)
			c.Advice = fmt.Sprintf("Ask who writes %s what changed.", k.topic)
			found = append(found, c)
		}
	}
	return found
}
