package view

import (
	"iter"
	"slices"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/engine/model"
	"lagwatch/rules"
)

// A Prospect is the alerts that the rules in force could raise about a group, one of its topics, that topic's partitions, or a log.
type Prospect struct {
	measure.Identity
	partitions []int32 // just one number, of no meaning, at the other scopes
	kinds      []alertKind
}

type alertKind struct {
	rule     *rules.Rule
	severity rules.Severity
}

// Prospects gathers all that could fire, in no order. It leaves out lagwatch's own alerts.
type Prospects struct {
	All []Prospect

	kinds  []alertKind                 // of the subject that is being read
	shared map[rules.Scope][]alertKind // of the last subject of each scope, since most have the same
}

var once = []int32{0}

// Begin adds the logs.
func (p *Prospects) Begin(e *engine.Engine) {
	p.All = make([]Prospect, 0, len(e.Cluster.Listed)+len(e.Cluster.Topics))
	p.shared = map[rules.Scope][]alertKind{}
	for _, t := range e.Cluster.Topics {
		if e.Rulebook.LogFilter().Judges(t.Name) {
			log := &model.WatchedLog{Topic: t} // the engine has none for a topic that is being written to
			e.Rulebook.ConfigureLog(log)
			p.add(e.Meter.Log(log), once)
		}
	}
}

// Add adds a group, its topics and their partitions.
func (p *Prospects) Add(e *engine.Engine, g *model.Group) {
	p.add(e.Meter.Group(g), once)
	for _, s := range g.Topics {
		p.add(e.Meter.Part(s, nil), once)
		if len(s.PartitionRules) > 0 && len(s.Positions) > 0 {
			p.add(e.Meter.Part(s, s.Positions[0]), partitionsOf(s))
		}
	}
}

func (p *Prospects) add(s measure.Subject, partitions []int32) {
	p.kinds = appendKinds(p.kinds[:0], &s)
	if !slices.Equal(p.kinds, p.shared[s.Scope()]) {
		p.shared[s.Scope()] = slices.Clone(p.kinds)
	}
	if len(p.kinds) > 0 {
		p.All = append(p.All, Prospect{Identity: s.Identity(), partitions: partitions, kinds: p.shared[s.Scope()]})
	}
}

func appendKinds(kinds []alertKind, s *measure.Subject) []alertKind {
	for _, r := range s.Rules() {
		for severity := rules.Info; severity <= r.Severity; severity++ {
			if s.CouldGive(r, severity) {
				kinds = append(kinds, alertKind{r.Rule, severity})
			}
		}
	}
	return kinds
}

func partitionsOf(s *model.Subscription) (partitions []int32) {
	for _, p := range s.Positions {
		partitions = append(partitions, p.Partition)
	}
	return partitions
}

// Alerts yields the labels and the severity of each. It writes the labels over the map that it is given.
func (p Prospect) Alerts(labels map[string]string) iter.Seq2[map[string]string, rules.Severity] {
	return func(yield func(map[string]string, rules.Severity) bool) {
		for _, partition := range p.partitions {
			p.Partition = partition
			for _, kind := range p.kinds {
				clear(labels)
				p.PutLabels(labels, kind.rule, kind.severity)
				if !yield(labels, kind.severity) {
					return
				}
			}
		}
	}
}
