package rules

import (
	"math"

	"github.com/expr-lang/expr/vm"
)

// Truth is the value of a condition.
type Truth uint8

// A condition is Unknown when its result depends on a signal whose value is unknown.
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

	// A copy of the values in env, by signal index. Storing a value in env allocates, so read stores only those
	// that have changed. Numbers are compared by their bits, since NaN does not equal itself.
	bits  []uint64
	texts []string
}

// NewEvaluator prepares to run conditions that were loaded against catalogue.
func NewEvaluator(catalogue Catalogue) *Evaluator {
	return &Evaluator{
		catalogue: catalogue,
		env:       newEnv(catalogue),
		bits:      make([]uint64, len(catalogue)),
		texts:     make([]string, len(catalogue)),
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

// read copies into env the signals and calls that c needs, and asks the subject for no others.
func (e *Evaluator) read(c *Condition, subject Subject) {
	for _, i := range c.signals {
		s := &e.catalogue[i]
		if s.Unit == Text {
			if t := subject.Text(i); t != e.texts[i] {
				e.env[s.Name] = t
				e.texts[i] = t
			}
			continue
		}
		if n := subject.Number(i); math.Float64bits(n) != e.bits[i] {
			e.env[s.Name] = n
			e.bits[i] = math.Float64bits(n)
		}
	}

	for _, call := range c.calls {
		e.env[call.name] = subject.Call(call.Call)
	}
}

// Eval runs a condition on a subject.
func (e *Evaluator) Eval(c *Condition, subject Subject) Truth {
	if truth := c.precheck(subject); truth != open {
		return truth
	}

	e.read(c, subject)
	switch {
	case e.returnsTrue(c.surelyFalse): // first, because nearly every subject is healthy
		return False
	case e.returnsTrue(c.surelyTrue):
		return True
	default:
		return Unknown
	}
}

// returnsTrue runs a program. An error counts as "not sure", though no checked program is known to return one.
func (e *Evaluator) returnsTrue(program *vm.Program) bool {
	result, err := e.machine.Run(program, e.env)
	sure, _ := result.(bool)
	return sure && err == nil
}
