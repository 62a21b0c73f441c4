package incident

import (
	"cmp"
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

// A trait is something that an incident may share with others.
type trait struct{ noun, value string }

func tallyAll(members []member) map[string]map[string]*Tally {
	all := map[string]map[string]*Tally{}
	var traits []trait
	for _, m := range members {
		if m.storm == "" {
			continue
		}
		if all[m.storm] == nil {
			all[m.storm] = map[string]*Tally{}
		}
		tallies := all[m.storm]
		traits = m.appendTraits(traits[:0])
		count := func(receiver string, p part) {
			if tallies[receiver] == nil {
				tallies[receiver] = &Tally{}
			}
			tallies[receiver].count(m, p, traits)
		}
		count("", part{audible: m.severity()})
		for receiver, c := range m.cursors {
			if c.InStorm || c.part.hears {
				count(receiver, c.part)
			}
		}
	}
	for _, tallies := range all {
		for _, t := range tallies {
			t.trim()
		}
	}
	return all
}

func (in *incident) appendTraits(traits []trait) []trait {
	lead := in.lead()
	for _, a := range in.firing {
		if rule := (trait{"alert", a.Labels["alertname"]}); (a.Severity > rules.Info || a == lead) && !slices.Contains(traits, rule) {
			traits = append(traits, rule)
		}
	}
	for _, kind := range sharedKinds {
		for value := range strings.SplitSeq(lead.Annotations[kind.annotation], ",") {
			traits = append(traits, trait{kind.noun, value})
		}
	}
	return traits
}

func (t *Tally) count(m member, p part, traits []trait) {
	t.Firing++
	if p.audible == 0 {
		return
	}
	one := Tally{Audible: p.audible, Heard: 1, Repeat: p.repeat, FirstOnset: m.mark.Onset, LastOnset: m.mark.Onset}
	if p.waits {
		one.Waiting = 1
	}
	if m.Acknowledged == nil || !m.isOpen() {
		one.Unacknowledged = 1
	}
	if link := m.lead().Diagnosis.Link; link != nil && link.Origin != "" {
		one.Advice = link.Advice
	}
	t.add(&one)
	t.name(Named{human.Shorten(strings.Replace(m.key, alerting.LogPrefix, "topic ", 1), 80), len(m.firing)})
	for _, shared := range traits {
		t.share(shared.noun, shared.value, 1)
	}
}

// name keeps Named in order, and within its bound.
func (t *Tally) name(n Named) {
	i, _ := slices.BinarySearchFunc(t.Named, n, func(x, y Named) int { return cmp.Or(y.Alerts-x.Alerts, strings.Compare(x.Name, y.Name)) })
	if i < maxNamed {
		t.Named = slices.Insert(t.Named[:min(len(t.Named), maxNamed-1)], i, n)
	}
}

func (t *Tally) share(noun, value string, count int) {
	if value == "" || value == "none" {
		return
	}
	counts := t.Shared[noun]
	if counts == nil {
		counts = map[string]int{}
		put(&t.Shared, noun, counts)
	}
	counts[value] += count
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
	for _, n := range other.Named {
		t.name(n)
	}
	for noun, counts := range other.Shared {
		for value, count := range counts {
			t.share(noun, value, count)
		}
	}
}

// trim keeps a tally small, however many incidents it has.
func (t *Tally) trim() {
	for _, counts := range t.Shared {
		for _, value := range commonestFirst(counts)[min(len(counts), maxNamed):] {
			delete(counts, value)
		}
	}
}

func commonestFirst(counts map[string]int) []string {
	type counted struct {
		value string
		count int
	}
	all := make([]counted, 0, len(counts))
	for value, count := range counts {
		all = append(all, counted{value, count})
	}
	slices.SortFunc(all, func(x, y counted) int { return cmp.Or(y.count-x.count, strings.Compare(x.value, y.value)) })
	values := make([]string, len(all))
	for i, c := range all {
		values[i] = c.value
	}
	return values
}
