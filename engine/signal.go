package engine

import (
	"slices"
	"time"

	"lagwatch/rules"
)

// A signal is an entry of the catalogue, with the function that reads it. Just one of the four functions is set.
type signal struct {
	rules.Signal
	number func(*subject) float64
	text   func(*subject) string
	call   func(s *subject, argument float64) float64
	clock  func(time.Time) float64

	isLabel     bool // it names the subject, so views do not list it again
	restsOnAges bool // it can be wrong after a restart, while records are older than lagwatch's history
}

// The scopes at which a signal can be read. allScopes are those that have a group.
var (
	allScopes        = []rules.Scope{rules.Partition, rules.Topic, rules.Group}
	partitionOnly    = []rules.Scope{rules.Partition}
	partitionOrTopic = []rules.Scope{rules.Partition, rules.Topic}
	topicOrGroup     = []rules.Scope{rules.Topic, rules.Group}
	logOnly          = []rules.Scope{rules.Log}
	groupOnly        = []rules.Scope{rules.Group}
)

func number(name string, unit rules.Unit, scopes []rules.Scope, meaning string, read func(*subject) float64) signal {
	return signal{Signal: rules.Signal{Name: name, Unit: unit, Scopes: scopes, Meaning: meaning}, number: read}
}

func text(name string, scopes []rules.Scope, meaning string, read func(*subject) string) signal {
	return signal{Signal: rules.Signal{Name: name, Unit: rules.Text, Scopes: scopes, Meaning: meaning}, text: read}
}

// function is for a count that takes an argument, such as lag_quantile(0.9).
func function(name string, takes rules.Parameter, meaning string, read func(*subject, float64) float64) signal {
	listed := rules.Signal{Name: name, Unit: rules.Count, Takes: takes, Scopes: topicOrGroup, Meaning: meaning}
	return signal{Signal: listed, call: read}
}

// clock is for a part of the present time in some zone.
func clock(name, meaning string, read func(time.Time) float64) signal {
	listed := rules.Signal{Name: name, Unit: rules.Count, Takes: rules.Zone, Scopes: allScopes, Meaning: meaning}
	return signal{Signal: listed, clock: read}.ofLogsToo()
}

func (s signal) withUsual() signal {
	s.HasUsual = true
	return s
}

func (s signal) ofLogsToo() signal {
	s.Scopes = append(slices.Clone(s.Scopes), rules.Log)
	return s
}

func (s signal) asLabel() signal {
	s.isLabel = true
	return s
}

func (s signal) fromAges() signal {
	s.restsOnAges = true
	return s
}

func (s signal) signed() signal {
	s.Signed = true
	return s
}

func (s signal) atMost(limit float64) signal {
	s.AtMost = limit
	return s
}

func (s signal) oneOf(values []string) signal {
	s.Values = values
	return s
}

// isValueAt reports whether the signal can be read at a scope, and needs no argument.
func (s *signal) isValueAt(scope rules.Scope) bool {
	return s.Takes == rules.Nothing && slices.Contains(s.Scopes, scope)
}

var signalList = Catalogue()

// Catalogue lists the signals that rules can use.
func Catalogue() rules.Catalogue {
	list := make(rules.Catalogue, len(catalogue))
	for i, s := range catalogue {
		list[i] = s.Signal
		list[i].Scopes = slices.Clone(s.Scopes)
		list[i].Values = slices.Clone(s.Values)
	}
	return list
}
