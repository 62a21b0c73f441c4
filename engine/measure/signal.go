package measure

import (
	"iter"
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/series"
	"lagwatch/rules"
)

// A Signal is an entry of the catalogue, with the function that reads it. Just one of the four functions is set.
type Signal struct {
	rules.Signal
	number func(*Subject) float64
	text   func(*Subject) string
	call   func(s *Subject, argument float64) float64
	clock  func(time.Time) float64

	Metric, Help string // its name in /metrics, after "lagwatch_group_"; empty if it is not there

	IsLabel     bool // it names the subject, so views do not list it again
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

func number(name string, unit rules.Unit, scopes []rules.Scope, meaning string, read func(*Subject) float64) Signal {
	return Signal{Signal: rules.Signal{Name: name, Unit: unit, Scopes: scopes, Meaning: meaning}, number: read}
}

func text(name string, scopes []rules.Scope, meaning string, read func(*Subject) string) Signal {
	return Signal{Signal: rules.Signal{Name: name, Unit: rules.Text, Scopes: scopes, Meaning: meaning}, text: read}
}

// function is for a count that takes an argument, such as lag_quantile(0.9).
func function(name string, takes rules.Parameter, meaning string, read func(*Subject, float64) float64) Signal {
	listed := rules.Signal{Name: name, Unit: rules.Count, Takes: takes, Scopes: topicOrGroup, Meaning: meaning}
	return Signal{Signal: listed, call: read}
}

// clock is for a part of the present time in some zone.
func clock(name, meaning string, read func(time.Time) float64) Signal {
	listed := rules.Signal{Name: name, Unit: rules.Count, Takes: rules.Zone, Scopes: allScopes, Meaning: meaning}
	return Signal{Signal: listed, clock: read}.ofLogsToo()
}

func (s Signal) asMetric(name, help string) Signal {
	s.Metric = name
	s.Help = help
	return s
}

func (s Signal) withUsual() Signal {
	s.HasUsual = true
	return s
}

func (s Signal) ofLogsToo() Signal {
	s.Scopes = append(slices.Clone(s.Scopes), rules.Log)
	return s
}

func (s Signal) asLabel() Signal {
	s.IsLabel = true
	return s
}

func (s Signal) fromAges() Signal {
	s.restsOnAges = true
	return s
}

func (s Signal) signed() Signal {
	s.Signed = true
	return s
}

func (s Signal) atMost(limit float64) Signal {
	s.AtMost = limit
	return s
}

func (s Signal) oneOf(values []string) Signal {
	s.Values = values
	return s
}

// isValueAt reports whether the signal can be read at a scope, and needs no argument.
func (s *Signal) isValueAt(scope rules.Scope) bool {
	return s.Takes == rules.Nothing && slices.Contains(s.Scopes, scope)
}

// Catalogue lists the signals that rules can use. It must not be changed.
var Catalogue = listSignals()

func listSignals() (list rules.Catalogue) {
	for _, s := range signals {
		list = append(list, s.Signal)
	}
	return list
}

// Number implements [rules.Subject].
func (s *Subject) Number(signal int) float64 { return signals[signal].number(s) }

// Text implements [rules.Subject].
func (s *Subject) Text(signal int) string { return signals[signal].text(s) }

// Call implements [rules.Subject].
func (s *Subject) Call(call rules.Call) float64 {
	switch {
	case call.Zone != nil:
		return signals[call.Signal].clock(s.Meter.Now.Time().In(call.Zone))
	case call.Func == rules.Own:
		return signals[call.Signal].call(s, call.Argument)
	case call.Func == rules.Usual:
		return s.usual(call.Signal)
	default:
		return s.Slate().WindowResult(call)
	}
}

// Values yields each signal of the subject that needs no argument, with its value.
func (s *Subject) Values() iter.Seq2[*Signal, series.Value] {
	return func(yield func(*Signal, series.Value) bool) {
		for i := range signals {
			signal := &signals[i]
			if signal.isValueAt(s.Scope()) && !yield(signal, signal.Read(s)) {
				return
			}
		}
	}
}

// Read is for a signal that needs no argument, at one of its scopes.
func (s *Signal) Read(of *Subject) series.Value {
	if s.text != nil {
		return series.Value{Number: nan, Text: s.text(of)}
	}
	return series.Value{Number: s.number(of)}
}

// Metrics are the signals that /metrics gives for each group.
var Metrics = slices.DeleteFunc(slices.Clone(signals), func(s Signal) bool { return s.Metric == "" })

// Named finds a signal that is known to exist.
func Named(name string) Signal {
	return signals[slices.IndexFunc(signals, func(s Signal) bool { return s.Name == name })]
}

// MayMislead implements [alerting.Subject].
func (s *Subject) MayMislead(r *alerting.Rule) bool {
	for i := range signals {
		if signals[i].restsOnAges && r.Reads(i) {
			return s.hasDoubtfulAges(r)
		}
	}
	return false
}

// PredatesHistory reports whether some record has been waiting since before lagwatch started,
// so that the subject's ages are only lower bounds.
func (s *Subject) PredatesHistory() bool {
	for p := range s.Positions() {
		if !p.Log.Known() {
			return !s.Reading().Fresh
		}
		if records, first := p.Log.Unread(p.Offset); records > 0 && p.Lag != 0 && p.Log.Predates(first) {
			return true
		}
	}
	return false
}
