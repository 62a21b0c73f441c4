package rules

import (
	"fmt"
	"slices"
	"strings"

	"lagwatch/internal/text/yamldoc"
)

// Scope says what a rule is evaluated on. The rule gives one alert for each partition, topic, group or log.
type Scope uint8

// The scopes, narrowest first.
const (
	Partition Scope = iota // one group on one partition
	Topic                  // one group on one topic
	Group
	Log // one topic, whether or not a group reads it
)

var scopeNames = []string{Partition: "partition", Topic: "topic", Group: "group", Log: "log"}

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

// Parameter says what argument a signal takes, if it is written as a call such as rebalances(10m).
type Parameter uint8

// The parameters.
const (
	Nothing    Parameter = iota // the signal is written as a plain name
	Window                      // a duration
	Quantile                    // from 0 to 1
	LongWindow                  // a duration of up to six hours
	Zone                        // a time zone's name
)

// A Signal is a value that rules can read.
type Signal struct {
	Name     string
	Unit     Unit
	Takes    Parameter
	Scopes   []Scope  // the scopes that have this signal
	Values   []string // every value that a text signal can have; nil if it can be any text
	Signed   bool     // the value can be negative
	AtMost   float64  // the upper bound of the value; 0 if it has none
	HasUsual bool     // usual(signal) can be asked of it
	Meaning  string
}

// example shows how the signal is written, for error messages.
func (s Signal) example() string {
	return s.Name + [...]string{Nothing: " without brackets", Window: "(10m)", Quantile: "(0.95)", LongWindow: "(1h)", Zone: `("UTC")`}[s.Takes]
}

// A Catalogue lists the signals that rules can read. A [Subject] identifies a signal by its index in this list.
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

// indexOfName returns the index of the named signal, in whatever scope, or -1.
func (c Catalogue) indexOfName(name string) int {
	return slices.IndexFunc(c, func(s Signal) bool { return s.Name == name })
}

func (c Catalogue) has(name string) bool { return c.indexOfName(name) >= 0 }

// find returns a signal's index, or says why a rule of that scope cannot use the name.
func (c Catalogue) find(name string, scope Scope) (int, error) {
	i := c.indexOfName(name)
	if i < 0 {
		return 0, fmt.Errorf("unknown signal %.60q; %s", name, yamldoc.Suggest(name, c.names(scope)))
	}
	if !slices.Contains(c[i].Scopes, scope) {
		var hints []string
		for _, s := range c[i].Scopes {
			hints = append(hints, fmt.Sprintf(`"scope: %s"`, s))
		}
		return 0, fmt.Errorf("a %s has no %s; write %s", scope, name, strings.Join(hints, " or "))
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
