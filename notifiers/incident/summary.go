package incident

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/diagnose/linking"
	"lagwatch/engine/normal"
	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
	"lagwatch/rules"
)

// A Summary is an incident without its timeline. It is stored as JSON, so its tags must not change.
type Summary struct {
	ID      string            `json:"id"`
	Cluster string            `json:"cluster"`
	Group   string            `json:"group"`           // empty for LagwatchBlind and a rule of log scope; a storm has its key here
	Topic   string            `json:"topic,omitempty"` // only for a rule of log scope
	Labels  map[string]string `json:"labels"`          // of its first alert or that one's heir, without those that lagwatch sets
	// Formerly has the labels that it had before a change of the config, each as name=value. The cluster counts as one.
	Formerly []string `json:"formerly,omitempty"`

	OnsetAt    time.Time  `json:"onset_at"`
	OpenedAt   time.Time  `json:"opened_at"`
	ClosedAt   *time.Time `json:"closed_at"` // nil while it is open
	UpdatedAt  time.Time  `json:"updated_at"`
	Resolution string     `json:"resolution,omitempty"`

	Severity string `json:"severity"` // the highest that it reached
	Summary  string `json:"summary"`  // of the first alert with that severity
	Cause    string `json:"cause"`    // that of the same alert, or the first that was known after it

	Origin      string `json:"origin,omitempty"`
	OriginGroup string `json:"origin_group,omitempty"` // the upstream group, if Origin is one
	// Related has the groups that have shared its trouble at any time, sorted. The list is never changed.
	Related          []string `json:"related,omitempty"`
	RelatedTruncated bool     `json:"related_truncated,omitempty"` // there were more

	Rules map[string]int `json:"rules"` // how many alerts each fired; the map is never changed
	Pages int            `json:"pages"` // messages that were delivered, to all receivers together
	// Firings has those of each rule, oldest first. A storm has none. Nothing in the map is ever changed.
	Firings map[string][]Firing `json:"firings,omitempty"`

	// Waits are the longest of each topic that was late. It has them only if it can be called normal. The list is never changed.
	Waits []normal.TopicWaits `json:"waits,omitempty"`

	Storm  string `json:"storm,omitempty"`  // the id of the storm that it is or was part of
	Groups int    `json:"groups,omitempty"` // only for a storm: the most incidents that it has had at once
	Advice string `json:"advice,omitempty"` // only for a storm: what to do first

	Acknowledged *Acknowledgement `json:"acknowledged"`
}

// An Acknowledgement says that someone is seeing to an incident, which stops its reminders.
// It ends when the incident becomes more severe than it was then, gets another owner, or comes back after it has closed.
type Acknowledgement struct {
	At       time.Time      `json:"at"`
	Author   string         `json:"author"`
	Severity rules.Severity `json:"severity,omitzero"`
}

// The kinds of entry.
const (
	Onset        = "onset"
	Fired        = "fired"
	Resolved     = "resolved"
	CauseChanged = "cause"
	Linked       = "link"
	Rebalanced   = "rebalance"
	Owner        = "owner"
	Joined       = "storm"
	Paged        = "page"
	Delivered    = "delivery"
	Delayed      = "delay"
	Withdrawn    = "withdrawal"
	Acknowledged = "ack"
	Silenced     = "silence"
	Accepted     = "normal"
	Closed       = "closed"
	Charted      = "chart" // it has points, and is no line of a timeline
)

// An Entry is one line of a timeline.
type Entry struct {
	At       time.Time `json:"at"`
	Kind     string    `json:"kind"`
	Text     string    `json:"text"`
	Receiver string    `json:"receiver,omitempty"`
	Error    string    `json:"error,omitempty"` // why a message was given up on
}

// A Note is an entry as it is stored. Without an ID, it belongs to the incident of its group that was open when it was Decided.
type Note struct {
	ID      string    `json:"id,omitempty"`
	Cluster string    `json:"cluster"`
	Key     string    `json:"key"` // see [alerting.Alert.Incident]
	Decided time.Time `json:"decided"`
	Closes  bool      `json:"closes,omitempty"` // it is about a closing message, which can be decided a while after the close
	Entry
	Points []Point `json:"points,omitempty"` // for a chart, from At on
}

// A Point is a group's lag, produce rate and consume rate in one step of a chart.
type Point [3]series.Code

// Notes are what a book has to add to the record of the past.
type Notes struct {
	Summaries []Summary // each replaces any earlier one with its id
	Notes     []Note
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

// IsStorm reports whether the incident stands for many others.
func (s *Summary) IsStorm() bool { return alerting.IsStorm(s.Group) }

// Subject names what the incident is about, for people.
func (s *Summary) Subject() string {
	if s.Topic != "" {
		return "topic " + s.Topic
	}
	if s.IsStorm() {
		return "storm of " + human.Count(float64(s.Groups), "group")
	}
	return cmp.Or(s.Group, "lagwatch")
}

// Lasted gives the time from the incident's opening until its end or, while it is open, until now.
func (s *Summary) Lasted(now time.Time) time.Duration {
	return cmp.Or(s.ClosedAt, &now).Sub(s.OpenedAt)
}

// SetOrigin takes one as a link words it.
func (s *Summary) SetOrigin(origin string) {
	s.Origin, s.OriginGroup = origin, ""
	if link := (linking.Link{Origin: origin}); link.IsFlood() {
		_, s.OriginGroup, _ = strings.Cut(origin, " ")
	}
}

// EndUnknown closes an incident that nobody has open any more, though its end was not recorded.
func (s *Summary) EndUnknown() {
	s.ClosedAt = new(s.UpdatedAt)
	s.Resolution = "unknown"
}
