// Package timeline remembers what happened to each group that was paged for.
//
// An incident lasts from a group's first warning or critical alert until its last resolves, whoever was told.
// A [Tracker] follows one engine, and notes each incident's summary and the entries of its timeline. A [Log] keeps those.
// With replicas, each has the notes that it made, and an incident is put together from all of them.
package timeline

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/series"
)

// A Summary is an incident without its timeline. It is stored as JSON, so its tags must not change.
type Summary struct {
	ID      string            `json:"id"`
	Cluster string            `json:"cluster"`
	Group   string            `json:"group"`           // empty for LagwatchBlind, and for a rule of log scope
	Topic   string            `json:"topic,omitempty"` // only for a rule of log scope
	Labels  map[string]string `json:"labels"`          // of its first alert, without those that lagwatch sets

	OnsetAt    time.Time  `json:"onset_at"`
	OpenedAt   time.Time  `json:"opened_at"`
	ClosedAt   *time.Time `json:"closed_at"` // nil while it is open
	UpdatedAt  time.Time  `json:"updated_at"`
	Resolution string     `json:"resolution,omitempty"`

	Severity string         `json:"severity"` // the highest that it reached
	Summary  string         `json:"summary"`  // of the first alert with that severity
	Cause    string         `json:"cause"`    // the last that it had
	Origin   string         `json:"origin,omitempty"`
	Rules    map[string]int `json:"rules"` // how many alerts each fired
	Pages    int            `json:"pages"` // messages, to all receivers together

	Acknowledged *Acknowledgement `json:"acknowledged"`
}

// An Acknowledgement says that someone is seeing to an incident.
type Acknowledgement struct {
	At     time.Time `json:"at"`
	Author string    `json:"author"`
}

// The kinds of entry.
const (
	Onset        = "onset"
	Fired        = "fired"
	Resolved     = "resolved"
	CauseChanged = "cause"
	Linked       = "link"
	Rebalanced   = "rebalance"
	Paged        = "page"
	Delivered    = "delivery"
	Delayed      = "delay"
	Acknowledged = "ack"
	Silenced     = "silence"
	Closed       = "closed"
	charted      = "chart"
)

// An Entry is one line of a timeline.
type Entry struct {
	At       time.Time `json:"at"`
	Kind     string    `json:"kind"`
	Text     string    `json:"text"`
	Receiver string    `json:"receiver,omitempty"`
	Error    string    `json:"error,omitempty"` // why a message was given up on
}

// A Note is an entry as it is stored. It names no incident, since whoever delivers a message does not know that.
// It belongs to the incident of its group that was open when it was Decided.
type Note struct {
	Cluster string    `json:"cluster"`
	Key     string    `json:"key"` // see [alerting.Alert.Incident]
	Decided time.Time `json:"decided"`
	Closes  bool      `json:"closes,omitempty"` // it is about a closing message, which can be decided a while after the close
	Entry
	Points []Point `json:"points,omitempty"` // for a chart, from At on
}

// A Point is a group's lag, produce rate and consume rate in one step of a chart.
type Point [3]series.Code

// Notes are what a tracker or a dispatcher has to store.
type Notes struct {
	Summaries []Summary // each replaces any earlier one with its id
	Notes     []Note
}

// An Incident is a summary with its timeline and charts.
type Incident struct {
	Summary
	Timeline []Entry       `json:"timeline"`
	Series   *series.Lines `json:"series"` // nil if it has no chart
}

const idLayout = "20060102-150405"

func newID(cluster, key string, openedAt time.Time) string {
	return fmt.Sprintf("%s-%.4x", openedAt.UTC().Format(idLayout), sha256.Sum256(fmt.Append(nil, cluster, "\n", key, "\n", openedAt.UnixNano())))
}

// OpenedAround gives the second in which the incident with some id opened. It is false if that is no id.
func OpenedAround(id string) (time.Time, bool) {
	at, err := time.Parse(idLayout, id[:min(len(id), len(idLayout))])
	return at, err == nil
}

// Key names the incident's group or log, as [alerting.Alert.Incident] does.
func (s *Summary) Key() string {
	if s.Topic != "" {
		return alerting.Alert{Labels: map[string]string{"topic": s.Topic}}.Incident()
	}
	return s.Group
}

// Subject names what the incident is about, for people.
func (s *Summary) Subject() string {
	if s.Topic != "" {
		return "topic " + s.Topic
	}
	return cmp.Or(s.Group, "lagwatch")
}

// A Filter picks incidents. Its zero value picks all.
type Filter struct {
	Cluster, Group string
	Owner          string    // a label, as name=value
	From, To       time.Time // they were open at some time between these
}

// Picks reports whether an incident passes the filter.
func (f Filter) Picks(s *Summary) bool {
	return f.names(s) && (s.ClosedAt == nil || !s.ClosedAt.Before(f.From))
}

// names leaves out the test of when it closed, which another replica may know better.
func (f Filter) names(s *Summary) bool {
	isNamed := (f.Cluster == "" || f.Cluster == s.Cluster) && (f.Group == "" || f.Group == s.Group)
	return isNamed && f.Owns(s.Labels) && (f.To.IsZero() || !s.OpenedAt.After(f.To))
}

// Owns reports whether some labels have the filter's owner.
func (f Filter) Owns(labels map[string]string) bool {
	name, value, _ := strings.Cut(f.Owner, "=")
	return f.Owner == "" || labels[name] == value
}

// Latest keeps the latest summary of each incident, and puts the newest incident first.
// Of two summaries that are as late, the one that comes later in the list counts.
func Latest(summaries []Summary) []Summary {
	slices.Reverse(summaries)
	slices.SortStableFunc(summaries, func(a, b Summary) int {
		return cmp.Or(b.OpenedAt.Compare(a.OpenedAt), cmp.Compare(a.ID, b.ID), b.UpdatedAt.Compare(a.UpdatedAt))
	})
	return slices.CompactFunc(summaries, func(a, b Summary) bool { return a.ID == b.ID })
}

// EndUnknown closes an incident that nobody has open any more, though its end was not recorded.
func (s *Summary) EndUnknown() {
	s.ClosedAt = new(s.UpdatedAt)
	s.Resolution = "unknown"
}
