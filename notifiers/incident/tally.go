package incident

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/internal/text/human"
	"lagwatch/rules"
)

// maxNamed bounds each list of a tally.
const maxNamed = 15

// A Tally sums up the incidents of a storm, or those of them that go to one receiver.
type Tally struct {
	Firing int `json:"firing"`

	// The rest leaves out those that are muted.
	Audible        rules.Severity            `json:"audible,omitzero"`
	Heard          int                       `json:"heard"`
	Waiting        int                       `json:"waiting"`
	Unacknowledged int                       `json:"unacknowledged"`
	Repeat         time.Duration             `json:"repeat"`
	FirstOnset     int64                     `json:"first_onset"` // in Unix seconds
	LastOnset      int64                     `json:"last_onset"`
	Shared         map[string]map[string]int `json:"shared"` // by noun and value
	Named          []Named                   `json:"named"`
	Advice         string                    `json:"advice"`
}

// Named is an incident that a storm's message may name. Those with the most alerts come first, since they differ from the rest.
type Named struct {
	Name   string `json:"name"`
	Alerts int    `json:"alerts"`
}

// sharedKinds lists what incidents can have in common, with the annotation that holds each.
var sharedKinds = []struct{ noun, annotation string }{
	{"origin", "origin"}, {"cause", "cause"}, {"topic", "lagging_topics"}, {"broker", "broker"}, {"host", "hosts"},
}

func tallyAll(members []*incident) map[string]map[string]*Tally {
	all := map[string]map[string]*Tally{}
	for _, in := range members {
		if in.storm == "" {
			continue
		}
		tallies := all[in.storm]
		count := func(receiver string, p part) {
			put(&tallies, receiver, cmp.Or(tallies[receiver], &Tally{}))
			tallies[receiver].count(in, p)
		}
		count("", part{audible: in.severity()})
		for receiver, c := range in.cursors {
			if c.InStorm || c.part.hears {
				count(receiver, c.part)
			}
		}
		all[in.storm] = tallies
	}
	for _, tallies := range all {
		for _, t := range tallies {
			t.trim()
		}
	}
	return all
}

func (t *Tally) count(in *incident, p part) {
	t.Firing++
	if p.audible == 0 {
		return
	}
	mark, _ := in.mark()
	lead := in.lead()
	one := Tally{Audible: p.audible, Heard: 1, Repeat: p.repeat, FirstOnset: mark.Onset, LastOnset: mark.Onset}
	if p.waits {
		one.Waiting = 1
	}
	if in.Acknowledged == nil || !in.isOpen() {
		one.Unacknowledged = 1
	}
	if link := lead.Diagnosis.Link; link != nil && link.Origin != "" {
		one.Advice = link.Advice
	}
	t.add(&one)
	t.Named = append(t.Named, Named{human.Shorten(strings.Replace(in.key, alerting.LogPrefix, "topic ", 1), 80), len(in.firing)})

	for _, kind := range sharedKinds {
		for value := range strings.SplitSeq(lead.Annotations[kind.annotation], ",") {
			t.share(kind.noun, value, 1)
		}
	}
	var seen []string
	for _, a := range in.firing {
		if rule := a.Labels["alertname"]; (a.Severity > rules.Info || a == lead) && !slices.Contains(seen, rule) {
			seen = append(seen, rule)
			t.share("alert", rule, 1)
		}
	}
}

func (t *Tally) share(noun, value string, count int) {
	if value != "" && value != "none" {
		counts := t.Shared[noun]
		put(&counts, value, counts[value]+count)
		put(&t.Shared, noun, counts)
	}
}

func (t *Tally) add(other *Tally) {
	t.Firing += other.Firing
	t.Audible = max(t.Audible, other.Audible)
	t.Heard += other.Heard
	t.Waiting += other.Waiting
	t.Unacknowledged += other.Unacknowledged
	t.Repeat = min(cmp.Or(t.Repeat, other.Repeat), cmp.Or(other.Repeat, t.Repeat))
	t.FirstOnset = min(cmp.Or(t.FirstOnset, other.FirstOnset), cmp.Or(other.FirstOnset, t.FirstOnset))
	t.LastOnset = max(t.LastOnset, other.LastOnset)
	t.Advice = max(t.Advice, other.Advice)
	t.Named = append(t.Named, other.Named...)
	for noun, counts := range other.Shared {
		for value, count := range counts {
			t.share(noun, value, count)
		}
	}
}

// trim keeps a tally small, however many incidents it has.
func (t *Tally) trim() {
	slices.SortFunc(t.Named, func(x, y Named) int { return cmp.Or(y.Alerts-x.Alerts, cmp.Compare(x.Name, y.Name)) })
	t.Named = slices.Clone(t.Named[:min(len(t.Named), maxNamed)])
	for _, counts := range t.Shared {
		for _, value := range commonestFirst(counts)[min(len(counts), maxNamed):] {
			delete(counts, value)
		}
	}
}

func commonestFirst(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(x, y string) int { return cmp.Or(counts[y]-counts[x], cmp.Compare(x, y)) })
}
