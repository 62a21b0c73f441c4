// Package pipeline is the one loop, from steps to messages, that live runs, replays and
// the demo share. That is why a replay shows exactly what a live run would have sent.
package pipeline

import (
	"time"

	"lagwatch/engine"
	"lagwatch/notifiers"
	"lagwatch/offsets"
)

// A Loop judges one cluster. One goroutine drives it, through Step or Serve.
type Loop struct {
	engine  *engine.Engine
	policy  *notifiers.Policy
	send    func(notifiers.Message)
	queries chan query
	stopped chan struct{}
}

// New gives a loop that hands each message to send, which must not wait.
func New(config engine.Config, receivers []string, send func(notifiers.Message)) *Loop {
	e := engine.New(config)
	return &Loop{
		engine:  e,
		policy:  notifiers.NewPolicy(receivers, func(_, group string) []engine.Alert { return e.Firing(group) }),
		send:    send,
		queries: make(chan query),
		stopped: make(chan struct{}),
	}
}

// Engine is for the goroutine that drives the loop. Others use Query.
func (l *Loop) Engine() *engine.Engine { return l.engine }

// Step runs the timers that fall before a step, each at its own time, and then the step.
func (l *Loop) Step(step offsets.Step) {
	for due := l.due(step.At); due.Before(step.At); due = l.due(step.At) {
		l.advance(offsets.Step{At: due})
	}
	l.advance(step)
}

// due gives the earliest timer, or limit if that is earlier.
func (l *Loop) due(limit time.Time) time.Time {
	if at, ok := l.engine.Due(); ok && at.Before(limit) {
		limit = at
	}
	if at, ok := l.policy.Due(); ok && at.Before(limit) {
		limit = at
	}
	return limit
}

func (l *Loop) advance(step offsets.Step) {
	for _, m := range l.policy.Step(step.At, l.engine.Step(step)) {
		l.send(m)
	}
}
