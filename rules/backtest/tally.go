// Package backtest sums up the messages of a replay, to show who would have been notified, how often and for how
// long. A [Tally] turns the messages into incidents, and [Tally.Compare] shows what a change of rules does to them.
package backtest

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
	"lagwatch/rules"
)

// An Incident is the messages to one receiver about one group, from the opening message to the closing one.
type Incident struct {
	Receiver string    `json:"receiver"`
	Cluster  string    `json:"cluster"`
	Group    string    `json:"group"`
	Severity string    `json:"severity"` // the highest that it reached
	Rules    []string  `json:"rules"`
	From     time.Time `json:"from"`
	To       time.Time `json:"to"` // the end of the backtest, if it is still open
	Open     bool      `json:"open"`
	Messages int       `json:"messages"`

	key    incidentKey
	worst  rules.Severity
	byRule map[string]*ruleStats
}

type incidentKey struct{ receiver, cluster, group string }

// ruleStats is one rule's part in an incident.
type ruleStats struct {
	messages int           // how many messages listed an alert of the rule
	fired    time.Duration // how long the rule was firing
	firing   bool          // as of the last message that listed it
}

// A Tally collects messages, in the order in which they were sent. The zero Tally is ready to use.
type Tally struct {
	incidents []*Incident
	open      map[incidentKey]*Incident
}

// Add counts the next message.
func (t *Tally) Add(m notifiers.Message) {
	in := t.incidentOf(m)
	in.extend(m.At)

	firingByRule := map[string]bool{} // whether any of the rule's alerts fires
	for _, a := range m.Alerts {
		rule := a.Labels["alertname"]
		firingByRule[rule] = firingByRule[rule] || a.State == alerting.StateFiring
		if a.Severity > in.worst {
			in.worst = a.Severity
			in.Severity = a.Severity.String()
		}
	}
	for rule, firing := range firingByRule {
		if in.byRule[rule] == nil {
			in.byRule[rule] = &ruleStats{}
		}
		in.byRule[rule].messages++
		in.byRule[rule].firing = firing
	}

	in.Messages++
	in.Rules = slices.Sorted(maps.Keys(in.byRule))
	in.Open = m.Firing()
	if !in.Open {
		delete(t.open, in.key)
	}
}

// incidentOf returns the open incident that a message belongs to, or opens a new one.
func (t *Tally) incidentOf(m notifiers.Message) *Incident {
	key := incidentKey{m.Receiver, m.Cluster, m.Group}
	if in := t.open[key]; in != nil {
		return in
	}

	in := &Incident{
		Receiver: m.Receiver,
		Cluster:  m.Cluster,
		key:      key,
		From:     m.At,
		To:       m.At,
		byRule:   map[string]*ruleStats{},
	}
	if !alerting.IsAboutLagwatch(m.Group) {
		in.Group = m.Group
	}
	if t.open == nil {
		t.open = map[incidentKey]*Incident{}
	}
	t.open[key] = in
	t.incidents = append(t.incidents, in)
	return in
}

// extend moves the incident's end forward, and credits that time to the rules that are firing.
func (in *Incident) extend(to time.Time) {
	for _, s := range in.byRule {
		if s.firing {
			s.fired += to.Sub(in.To)
		}
	}
	in.To = to
}

// End extends the incidents that are still open to the end of the backtest.
func (t *Tally) End(at time.Time) {
	for _, in := range t.open {
		in.extend(at)
	}
}

// A Row sums up one receiver, or one rule for one receiver.
type Row struct {
	Receiver  string  `json:"receiver"`
	Rule      string  `json:"rule,omitempty"`
	Incidents int     `json:"incidents"`
	Messages  int     `json:"messages"`
	Groups    int     `json:"groups"`
	Seconds   float64 `json:"seconds"` // the total time that the incidents were open, or the rule was firing
	Longest   float64 `json:"longest_seconds"`
}

// Rows returns the totals for each receiver and for each rule, those with the most incidents first.
func (t *Tally) Rows() (byReceiver, byRule []Row) {
	type rowKey struct{ receiver, rule string } // rule is empty in a receiver's own row
	type ruleAndGroup struct {
		rule string
		incidentKey
	}
	rows := map[rowKey]*Row{}
	counted := map[ruleAndGroup]bool{}

	add := func(in *Incident, rule string, messages int, lasted time.Duration) {
		key := rowKey{in.Receiver, rule}
		if rows[key] == nil {
			rows[key] = &Row{Receiver: in.Receiver, Rule: rule}
		}
		r := rows[key]
		r.Incidents++
		r.Messages += messages
		r.Seconds += lasted.Seconds()
		r.Longest = max(r.Longest, lasted.Seconds())
		if group := (ruleAndGroup{rule, in.key}); !counted[group] {
			counted[group] = true
			r.Groups++
		}
	}
	for _, in := range t.incidents {
		add(in, "", in.Messages, in.To.Sub(in.From))
		for rule, s := range in.byRule {
			add(in, rule, s.messages, s.fired)
		}
	}

	byReceiver = []Row{}
	byRule = []Row{}
	for _, r := range slices.SortedFunc(maps.Values(rows), mostIncidentsFirst) {
		if r.Rule == "" {
			byReceiver = append(byReceiver, *r)
		} else {
			byRule = append(byRule, *r)
		}
	}
	return byReceiver, byRule
}

func mostIncidentsFirst(a, b *Row) int {
	return cmp.Or(b.Incidents-a.Incidents, cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Receiver, b.Receiver))
}
