// Package rules turns rule files into checked, compiled expressions.
//
// It knows no signal of its own: the caller gives a [Catalogue] to load against, and a
// [Subject] to evaluate on. A condition is true, false or unknown.
package rules

import (
	"fmt"
	"slices"
	"strings"

	"lagwatch/internal/yamldoc"
)

// Scope is what a rule looks at, and so what one alert of it stands for.
type Scope uint8

// The scopes, narrowest first.
const (
	Partition Scope = iota // one group on one partition
	Topic                  // one group on one topic
	Group
)

var scopeNames = []string{Partition: "partition", Topic: "topic", Group: "group"}

func (s Scope) String() string { return scopeNames[s] }

// Unit says what a signal measures, and so what it can be compared with.
type Unit uint8

// The units. All but Text are numbers.
const (
	Text     Unit = iota
	Count         // records, partitions or members
	Ratio         // a plain number
	Rate          // records a second
	Duration      // seconds
)

// Parameter says what a signal that is written as a call takes.
type Parameter uint8

// The parameters.
const (
	Nothing  Parameter = iota // it is written as a plain name
	Window                    // a time
	Quantile                  // from 0 to 1
)

// A Signal is a value that rules can read.
type Signal struct {
	Name    string
	Unit    Unit
	Takes   Parameter
	Scopes  []Scope  // those that have it
	Values  []string // of a text signal, all that it can be; nil for any text
	Signed  bool     // it can be negative
	AtMost  float64  // 0 if it has no such bound
	Meaning string
}

func (s Signal) example() string {
	return s.Name + [...]string{Nothing: " without brackets", Window: "(10m)", Quantile: "(0.95)"}[s.Takes]
}

// A Catalogue lists the signals. A [Subject] is asked for one by its index here.
type Catalogue []Signal

// A Subject is the partition, topic or group that a rule is evaluated on.
type Subject interface {
	// Number is NaN when the signal is unknown.
	Number(signal int) float64
	// Text is empty when the signal is unknown.
	Text(signal int) string
	// Call is NaN when the answer is unknown.
	Call(Call) float64
}

// find returns a signal's index, or says why a rule of that scope cannot use the name.
func (c Catalogue) find(name string, scope Scope) (int, error) {
	i := slices.IndexFunc(c, func(s Signal) bool { return s.Name == name })
	if i < 0 {
		return 0, fmt.Errorf("unknown signal %.60q; %s", name, yamldoc.Suggest(name, c.names(scope)))
	}
	if !slices.Contains(c[i].Scopes, scope) {
		var cures []string
		for _, s := range c[i].Scopes {
			cures = append(cures, fmt.Sprintf(`"scope: %s"`, s))
		}
		return 0, fmt.Errorf("a %s has no %s; write %s", scope, name, strings.Join(cures, " or "))
	}
	return i, nil
}

func (c Catalogue) names(scope Scope) []string {
	var names []string
	for _, s := range c {
		if slices.Contains(s.Scopes, scope) {
			names = append(names, s.Name)
		}
	}
	return names
}
