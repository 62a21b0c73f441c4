package timeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/internal/text/human"
	"lagwatch/notifiers"
	"lagwatch/notifiers/silence"
	"lagwatch/rules"
)

// ownLabels are those that lagwatch itself gives alerts.
var ownLabels = []string{"alertname", "severity", "cluster", "group", "topic", "partition"}

// An open incident is stored with its group's state, so that it follows a shard. Its tags must not change.
type open struct {
	Summary
	Entries      int       `json:"entries"`
	RebalancedAt time.Time `json:"rebalanced_at"` // of the last rebalance that is in the timeline
	ChartedUntil time.Time `json:"charted_until"`
	Silences     []string  `json:"silences,omitempty"` // the ids of those that mute it

	firing map[string]map[string]string // the labels of its warning and critical alerts, by fingerprint
}

// copy gives a summary that another goroutine may read.
func (in *open) copy() Summary {
	summary := in.Summary
	summary.Rules = maps.Clone(in.Rules)
	return summary
}

// A Tracker follows the incidents of one engine. It does no I/O and reads no clock, and is not safe for concurrent use.
type Tracker struct {
	engine   *engine.Engine
	open     map[string]*open // by key
	silences []silence.Silence
	reviewed time.Time // when all were last looked at; zero if that is due

	now     time.Time
	touched map[string]*open // those whose summary has changed, even if they have closed
	unsaved map[string]bool
	notes   Notes
}

// NewTracker makes a tracker with no open incident.
func NewTracker(e *engine.Engine) *Tracker {
	return &Tracker{engine: e, open: map[string]*open{}, touched: map[string]*open{}, unsaved: map[string]bool{}}
}

// SetSilences replaces the silences, with effect from the next step.
func (t *Tracker) SetSilences(silences []silence.Silence) {
	t.silences = silences
	t.reviewed = time.Time{}
}

// Step takes what the engine and the policy did at one time.
func (t *Tracker) Step(at time.Time, transitions []alerting.Transition, messages []notifiers.Message) {
	t.now = at.UTC()
	for _, tr := range transitions {
		if isTracked(tr.Alert) {
			t.apply(tr)
		}
	}
	for _, m := range messages {
		t.notePage(m)
	}

	toReview := t.touched
	if minute := t.now.Truncate(time.Minute); !minute.Equal(t.reviewed) {
		t.reviewed = minute
		toReview = t.open
	}
	for key, in := range toReview {
		t.review(key, in)
	}
	for key, in := range t.touched {
		in.UpdatedAt = slices.MaxFunc([]time.Time{in.UpdatedAt, t.now}, time.Time.Compare) // the clock may have been set back
		t.notes.Summaries = append(t.notes.Summaries, in.copy())
		t.unsaved[key] = true
	}
	clear(t.touched)
}

// isTracked leaves out the warnings about what lagwatch cannot watch, which have no story to tell.
func isTracked(a alerting.Alert) bool {
	return a.Severity == rules.Critical || (a.Severity == rules.Warning && !alerting.IsAboutLagwatch(a.Incident()))
}

func (t *Tracker) apply(tr alerting.Transition) {
	a := tr.Alert
	key, rule := a.Incident(), a.Labels["alertname"]
	in := t.open[key]
	switch {
	case in == nil && tr.Kind == alerting.Resolved:
		return
	case in == nil:
		in = t.begin(a)
	}
	t.touched[key] = in

	switch tr.Kind {
	case alerting.Fired:
		in.fire(a)
		text := fmt.Sprintf("%s fired as %s. %s", rule, a.Severity, a.Annotations["description"])
		if step := a.Annotations["next_step"]; step != "" {
			text += " Next step: " + step
		}
		t.addBounded(in, Entry{At: t.now, Kind: Fired, Text: text})
	case alerting.Resolved:
		delete(in.firing, a.Fingerprint)
		in.Resolution = a.Annotations["resolution"]
		t.addBounded(in, Entry{At: t.now, Kind: Resolved, Text: rule + " resolved. " + a.Annotations["description"]})
		return
	case alerting.Changed:
	}
	t.noteDiagnosis(in, a.Diagnosis)
}

func (t *Tracker) begin(a alerting.Alert) *open {
	in := &open{firing: map[string]map[string]string{}, Summary: Summary{
		ID:       newID(a.Cluster(), a.Incident(), a.FiredAt),
		Cluster:  a.Cluster(),
		Group:    a.Group(),
		Labels:   maps.Clone(a.Labels),
		OnsetAt:  a.ActiveAt,
		OpenedAt: a.FiredAt,
		Cause:    a.Diagnosis.Cause,
		Rules:    map[string]int{},
	}}
	maps.DeleteFunc(in.Labels, func(name, _ string) bool { return slices.Contains(ownLabels, name) })
	if a.Incident() != a.Group() {
		in.Topic = a.Labels["topic"]
	}
	text := "The rule's condition began to hold."
	if onset := t.engine.Cluster.Onset(a.Group()); !onset.IsZero() && onset.Before(in.OnsetAt) {
		in.OnsetAt = onset.Truncate(time.Second)
		text = "It began to fall behind."
	}
	in.RebalancedAt = in.OnsetAt.Add(-chartLead)
	in.ChartedUntil = in.RebalancedAt
	t.open[a.Incident()] = in
	t.add(in, Entry{At: in.OnsetAt, Kind: Onset, Text: text})
	return in
}

// fire withdraws an acknowledgement if the incident has become more severe.
func (in *open) fire(a alerting.Alert) {
	in.firing[a.Fingerprint] = a.Labels
	in.Rules[a.Labels["alertname"]]++
	var worst rules.Severity
	_ = worst.UnmarshalText([]byte(in.Severity)) // it has none before its first alert
	if a.Severity > worst {
		in.Severity = a.Severity.String()
		in.Summary.Summary = a.Annotations["summary"]
		in.Acknowledged = nil
	}
}

// review adds what no transition tells of, and closes an incident whose last alert has resolved.
func (t *Tracker) review(key string, in *open) {
	isOver := len(in.firing) == 0
	for _, at := range t.engine.Cluster.RebalanceTimes(in.Group) {
		// After a restart the same rebalance is dated by the broker's clock, and no longer by ours.
		if at.Sub(in.RebalancedAt) > time.Second {
			t.addBounded(in, Entry{At: at, Kind: Rebalanced, Text: "A rebalance moved some of its partitions."})
			in.RebalancedAt = at
			t.unsaved[key] = true
		}
	}
	if isOver || t.now.Sub(in.ChartedUntil) >= chartEvery {
		t.noteChart(in, isOver)
	}
	if !isOver {
		in.Resolution = ""
		t.noteSilences(key, in)
		return
	}
	in.ClosedAt = new(t.now)
	in.Resolution = cmp.Or(in.Resolution, "unknown")
	lasted := human.Seconds(t.now.Sub(in.OpenedAt).Seconds())
	t.add(in, Entry{At: t.now, Kind: Closed, Text: fmt.Sprintf("It ended as %s, after %s.", in.Resolution, lasted)})
	t.touched[key] = in
	delete(t.open, key)
}

// Acknowledge marks the open incident with some id, and returns its summary. An earlier acknowledgement stands.
func (t *Tracker) Acknowledge(id, author string, at time.Time) (summary Summary, found bool) {
	for key, in := range t.open {
		if in.ID != id {
			continue
		}
		if in.Acknowledged == nil {
			t.now = at.UTC()
			in.Acknowledged = &Acknowledgement{At: t.now, Author: author}
			t.add(in, Entry{At: t.now, Kind: Acknowledged, Text: cmp.Or(author, "Someone") + " acknowledged it."})
			t.touched[key] = in
		}
		return in.copy(), true
	}
	return summary, false
}

// Open gives the summaries of the open incidents, in no order.
func (t *Tracker) Open() (summaries []Summary) {
	for _, in := range t.open {
		summaries = append(summaries, in.copy())
	}
	return summaries
}

// Take gives what is to go into the log, and the state of each group whose open incident has changed, or nil if it has none.
func (t *Tracker) Take() (notes Notes, states map[string][]byte) {
	if len(t.unsaved) > 0 {
		states = map[string][]byte{}
	}
	for key := range t.unsaved {
		states[key] = nil
		if in := t.open[key]; in != nil {
			states[key], _ = json.Marshal(in) // none of its types can fail to marshal
		}
	}
	clear(t.unsaved)
	notes, t.notes = t.notes, Notes{}
	return notes, states
}

// Restore takes back the states that Take gave, with the alerts that fire. It opens an incident for any alert that has
// none, as after an upgrade. Every summary is logged again, in case the last run was killed before it could be.
func (t *Tracker) Restore(states [][]byte, firing []alerting.Alert) {
	for _, state := range states {
		in := &open{firing: map[string]map[string]string{}}
		if json.Unmarshal(state, in) == nil && in.Rules != nil {
			t.open[in.Key()] = in
			t.touched[in.Key()] = in
		}
	}
	byTime := func(a, b alerting.Alert) int { return a.FiredAt.Compare(b.FiredAt) }
	for _, a := range slices.SortedStableFunc(slices.Values(firing), byTime) {
		switch in := t.open[a.Incident()]; {
		case !isTracked(a):
		case in != nil:
			in.firing[a.Fingerprint] = a.Labels
		default:
			t.now = a.FiredAt
			a.Diagnosis.Cause = cmp.Or(a.Diagnosis.Cause, a.Annotations["cause"])
			t.apply(alerting.Transition{Kind: alerting.Fired, Alert: a})
		}
	}
}

// ChartUpTo adds what is not yet charted to some open incidents, as before they move or lagwatch stops.
func (t *Tracker) ChartUpTo(at time.Time, wanted func(key string) bool) {
	t.now = at.UTC()
	for key, in := range t.open {
		if wanted(key) {
			t.noteChart(in, true)
			t.unsaved[key] = true
		}
	}
}

// Release forgets the incidents that another replica is about to take over.
func (t *Tracker) Release(released func(key string) bool) {
	maps.DeleteFunc(t.open, func(key string, _ *open) bool { return released(key) })
	maps.DeleteFunc(t.touched, func(key string, _ *open) bool { return released(key) })
}
