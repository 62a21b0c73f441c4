package rules

import (
	"math"

	"github.com/expr-lang/expr/vm"
)

// Truth is the value of a condition.
type Truth uint8

// A condition is unknown when its answer depends on a signal that is.
const (
	Unknown Truth = iota
	False
	True
)

func (t Truth) String() string { return [...]string{"unknown", "false", "true"}[t] }

// An Evaluator runs conditions. It is not safe for concurrent use.
type Evaluator struct {
	catalogue Catalogue
	machine   vm.VM
	env       map[string]any
	// What env holds, by signal: putting a value there allocates, so only changes are put.
	bits  []uint64
	texts []string
}

// NewEvaluator prepares to run conditions that were loaded against catalogue.
func NewEvaluator(catalogue Catalogue) *Evaluator {
	return &Evaluator{
		catalogue: catalogue, env: newEnv(catalogue),
		bits: make([]uint64, len(catalogue)), texts: make([]string, len(catalogue)),
	}
}

func newEnv(catalogue Catalogue) map[string]any {
	env := make(map[string]any, len(catalogue))
	for _, s := range catalogue {
		env[s.Name] = 0.0
		if s.Unit == Text {
			env[s.Name] = ""
		}
	}
	return env
}

// read asks the subject only for the signals that c needs.
func (e *Evaluator) read(c *Condition, subject Subject) {
	for _, i := range c.signals {
		if s := &e.catalogue[i]; s.Unit == Text {
			if t := subject.Text(i); t != e.texts[i] {
				e.env[s.Name] = t
				e.texts[i] = t
			}
		} else if n := subject.Number(i); math.Float64bits(n) != e.bits[i] {
			e.env[s.Name], e.bits[i] = n, math.Float64bits(n)
		}
	}
	for _, call := range c.calls {
		e.env[call.name] = subject.Call(call.Call)
	}
}

// Eval runs a condition on a subject.
func (e *Evaluator) Eval(c *Condition, subject Subject) Truth {
	if c.gate != nil && c.gate(subject) {
		return False
	}
	e.read(c, subject)
	switch {
	case e.holds(c.surelyFalse): // first, as nearly everything is healthy
		return False
	case e.holds(c.surelyTrue):
		return True
	default:
		return Unknown
	}
}

// holds takes an error for "not sure", though no checked program is known to give one.
func (e *Evaluator) holds(program *vm.Program) bool {
	result, err := e.machine.Run(program, e.env)
	sure, _ := result.(bool)
	return sure && err == nil
}
