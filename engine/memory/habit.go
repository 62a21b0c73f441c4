package memory

import (
	"encoding/json"
	"time"

	"lagwatch/engine/capacity"
	"lagwatch/engine/measure"
	"lagwatch/engine/model"
	"lagwatch/engine/normal"
	"lagwatch/engine/objective"
	"lagwatch/engine/series"
)

// A Habit is what has been learned of a group. It is stored as JSON, so no tag in it may change.
type Habit struct {
	Interval time.Duration `json:"interval_ns,omitempty"` // the first release's, which stands for every topic if Topics is nil

	Topics map[string]storedTopic `json:"topics,omitzero"`
	Past   quotedPast             `json:"past,omitzero"`

	Acceptances normal.Acceptances `json:"acceptances,omitempty"`
	Amends      bool               `json:"amends,omitempty"` // only in a recording: it has nothing but the acceptances of a known group

	Writes *normal.Traffic `json:"writes,omitempty"` // only of a topic by itself, which is stored under the name of its incident

	Team        string           `json:"team,omitempty"` // that owns the group
	Legacy      *model.Legacy    `json:"legacy,omitempty"`
	TaughtFrom  series.Timestamp `json:"taught_from,omitempty"`  // where the recording began that it was learned from
	UnseenSince series.Timestamp `json:"unseen_since,omitempty"` // when a run first started without finding the group
}

type storedTopic struct {
	normal.Stored
	Successor string `json:"successor,omitempty"`
}

type storedPast struct {
	Usual     map[string]*series.Weeks `json:"usual,omitempty"` // by signal
	Capacity  *capacity.Gauge          `json:"capacity,omitempty"`
	Objective *objective.Ledger        `json:"objective,omitempty"`

	FormerObjectives []objective.Ledger `json:"former_objectives,omitempty"`
	Members          *int               `json:"members,omitempty"` // when it was last well
}

// Format 1 stores the past's JSON inside a string.
type quotedPast storedPast

func (p quotedPast) MarshalText() ([]byte, error) { return json.Marshal(storedPast(p)) }

func (p *quotedPast) UnmarshalText(text []byte) error {
	if json.Unmarshal(text, (*storedPast)(p)) != nil {
		*p = quotedPast{} // what cannot be read is learned again
	}
	return nil
}

// maxTopics bounds a habit's topics, in bytes, so that it fits in one record of the replicas' topic.
// The topics that do not fit are learned again after a restart.
const maxTopics = 256 << 10

func encode(v any) []byte {
	encoded, _ := json.Marshal(v) // a habit is strings and finite numbers, so this cannot fail
	return encoded
}

// encodeHabit marks the habit of each of the group's topics as saved.
func encodeHabit(g *model.Group) []byte {
	h := Habit{Topics: map[string]storedTopic{}, Past: pastOf(g), Team: g.Team, Legacy: g.Legacy, TaughtFrom: g.TaughtFrom, Acceptances: g.Acceptances.Get()}
	for _, s := range g.Topics {
		h.Topics[s.Topic.Name] = storedTopic{Stored: s.Habit.Save(len(g.Acceptances.Get()) > 0), Successor: s.Successor.Get()}
	}
	if encoded := encode(h); len(encoded) <= maxTopics {
		return encoded
	}
	size := len(encode(h.Acceptances))
	for _, s := range g.Topics {
		size += len(s.Topic.Name) + len(encode(h.Topics[s.Topic.Name]))
		if size > maxTopics {
			delete(h.Topics, s.Topic.Name)
		}
	}
	return encode(h)
}

func pastOf(g *model.Group) (p quotedPast) {
	for i := range g.Past.Weeks {
		if w := &g.Past.Weeks[i]; len(w.Codes) > 0 {
			if p.Usual == nil {
				p.Usual = map[string]*series.Weeks{}
			}
			p.Usual[measure.Catalogue[w.Signal].Name] = &w.Weeks
		}
	}
	if gauge := &g.Capacity.Gauge; gauge.Measured.Rate > 0 || gauge.Sustained.Rate > 0 || len(gauge.Peaks) > 0 {
		p.Capacity = gauge
	}
	if g.Budget != nil {
		p.Objective = &g.Budget.Ledger
		p.FormerObjectives = g.Budget.Former
	}
	if g.Capacity.Strength.IsWorthStoring() {
		p.Members = new(g.Capacity.Strength.Members())
	}
	return p
}

func (h *Habit) restoreUsual(g *model.Group) {
	for i := range measure.Catalogue {
		if weeks := h.Past.Usual[measure.Catalogue[i].Name]; weeks != nil {
			g.Past.Weeks = append(g.Past.Weeks, model.SignalWeeks{Signal: i, Weeks: *weeks})
		}
	}
}

func (h *Habit) restoreGroup(g *model.Group, now series.Timestamp) {
	g.Team = h.Team
	g.Acceptances = model.RareList(h.Acceptances)
	g.Legacy = h.Legacy
	g.TaughtFrom = h.TaughtFrom
	h.restoreUsual(g)
	if h.Past.Capacity != nil {
		g.Capacity.Gauge = *h.Past.Capacity
	}
	if h.Past.Members != nil {
		g.Capacity.Strength.Restore(*h.Past.Members, now)
	}
	if h.Past.Objective != nil {
		g.Budget = &objective.Budget{Ledger: *h.Past.Objective, Former: h.Past.FormerObjectives}
	}
}

func (h *Habit) restoreSubscription(s *model.Subscription, now series.Timestamp) {
	stored := h.Topics[s.Topic.Name].Stored
	if h.Topics == nil { // the first release learned one habit for the whole group
		stored = normal.Stored{Format1: normal.Format1{Interval: h.Interval}}
	}
	s.Habit.Restore(stored, now)
}
