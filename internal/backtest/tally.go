// Package backtest sums up who would have been paged, and compares two sets of rules.
package backtest

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/notifiers"
)

// An Incident is one receiver's, from its first message to its last.
type Incident struct {
	Receiver string    `json:"receiver"`
	Cluster  string    `json:"cluster"`
	Group    string    `json:"group"`
	Severity string    `json:"severity"` // its worst
	Rules    []string  `json:"rules"`
	From     time.Time `json:"from"`
	To       time.Time `json:"to"` // the end of the backtest, if it is still open
	Open     bool      `json:"open"`
	Messages int       `json:"messages"`

	worst  engine.Alert
	byRule map[string]*share
}

// A share is one rule's part in an incident.
type share struct {
	messages int
	fired    time.Duration
	firing   bool
}

// A Tally gathers messages, in the order in which they were sent. The zero Tally is empty.
type Tally struct {
	incidents []*Incident
	open      map[[3]string]*Incident
}

// Add takes the next message.
func (t *Tally) Add(m notifiers.Message) {
	key := [3]string{m.Receiver, m.Cluster, m.Group}
	if t.open == nil {
		t.open = map[[3]string]*Incident{}
	}
	in := t.open[key]
	if in == nil {
		in = &Incident{Receiver: m.Receiver, Cluster: m.Cluster, Group: m.Group, From: m.At, To: m.At, byRule: map[string]*share{}}
		t.open[key] = in
		t.incidents = append(t.incidents, in)
	}
	in.extend(m.At)
	listed := map[string]bool{} // whether any of the rule's alerts fires
	for _, a := range m.Alerts {
		name := a.Labels["alertname"]
		listed[name] = listed[name] || a.State == engine.StateFiring
		if a.Severity > in.worst.Severity {
			in.worst, in.Severity = a, a.Severity.String()
		}
	}
	for name, firing := range listed {
		s := cmp.Or(in.byRule[name], &share{})
		s.messages = s.messages + 1
		s.firing = firing
		in.byRule[name] = s
	}
	in.Messages, in.Rules = in.Messages+1, slices.Sorted(maps.Keys(in.byRule))
	in.Open = m.Firing()
	if !in.Open {
		delete(t.open, key)
	}
}

func (in *Incident) extend(to time.Time) {
	for _, s := range in.byRule {
		if s.firing {
			s.fired += to.Sub(in.To)
		}
	}
	in.To = to
}

// End closes the books.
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
	Seconds   float64 `json:"seconds"` // open, in all
	Longest   float64 `json:"longest_seconds"`
}

// Rows gives the sums, of most incidents first.
func (t *Tally) Rows() (byReceiver, byRule []Row) {
	rows, groups := map[[2]string]*Row{}, map[[4]string]bool{}
	add := func(in *Incident, rule string, messages int, lasted time.Duration) {
		r := cmp.Or(rows[[2]string{in.Receiver, rule}], &Row{Receiver: in.Receiver, Rule: rule})
		r.Incidents, r.Messages, r.Seconds, r.Longest = r.Incidents+1, r.Messages+messages, r.Seconds+lasted.Seconds(), max(r.Longest, lasted.Seconds())
		if key := [4]string{in.Receiver, rule, in.Cluster, in.Group}; !groups[key] {
			groups[key] = true
			r.Groups++
		}
		rows[[2]string{in.Receiver, rule}] = r
	}
	for _, in := range t.incidents {
		add(in, "", in.Messages, in.To.Sub(in.From))
		for rule, s := range in.byRule {
			add(in, rule, s.messages, s.fired)
		}
	}
	byReceiver = []Row{}
	byRule = []Row{}
	for _, r := range slices.SortedFunc(maps.Values(rows), func(a, b *Row) int {
		return cmp.Or(b.Incidents-a.Incidents, cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Receiver, b.Receiver))
	}) {
		if r.Rule == "" {
			byReceiver = append(byReceiver, *r)
		} else {
			byRule = append(byRule, *r)
		}
	}
	return byReceiver, byRule
}

// A Difference is what a change of rules does to incidents. Two are the same incident if they
// are of one receiver and group, and overlap.
type Difference struct {
	Added     []*Incident `json:"added"`
	Removed   []*Incident `json:"removed"`
	Changed   []Change    `json:"changed"` // in when it opens, in its severity or in its rules
	Unchanged int         `json:"unchanged"`
}

// A Change is one incident under both sets of rules.
type Change struct {
	Old *Incident `json:"old"`
	New *Incident `json:"new"`
}

// Compare gives how a tally differs from an older one. Each old incident stands for one new one at most.
func (t *Tally) Compare(old *Tally) Difference {
	d := Difference{Added: []*Incident{}, Changed: []Change{}}
	unmatched, matched := map[[3]string][]*Incident{}, map[*Incident]bool{}
	for _, in := range old.incidents {
		key := [3]string{in.Receiver, in.Cluster, in.Group}
		unmatched[key] = append(unmatched[key], in)
	}
	for _, in := range t.incidents {
		candidates := unmatched[[3]string{in.Receiver, in.Cluster, in.Group}]
		i := slices.IndexFunc(candidates, func(was *Incident) bool { return !matched[was] && !was.To.Before(in.From) && !in.To.Before(was.From) })
		if i < 0 {
			d.Added = append(d.Added, in)
			continue
		}
		was := candidates[i]
		matched[was] = true
		if was.From.Equal(in.From) && was.Severity == in.Severity && slices.Equal(was.Rules, in.Rules) {
			d.Unchanged++
		} else {
			d.Changed = append(d.Changed, Change{was, in})
		}
	}
	d.Removed = slices.DeleteFunc(append([]*Incident{}, old.incidents...), func(was *Incident) bool { return matched[was] })
	return d
}
