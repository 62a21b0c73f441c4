package notifiers

import (
	"slices"

	"lagwatch/internal/text/human"
)

// A form says how much of a message is sent. A receiver seldom says what it has refused, so an outbox tries each form
// in turn, and starts again with the first after a pause.
type form uint8

const (
	fullForm  form = iota
	plainForm      // every alert, with only the annotations that a person needs first, and no links, blocks or buttons
	bareForm       // the lead alert and its summary
)

// keptInForm has the annotations that each plainer form keeps.
var keptInForm = map[form][]string{
	plainForm: {"summary", "description", "cause", "next_step", "resolution"},
	bareForm:  {"summary", "resolution"},
}

const longestPlainAnnotation = 300 // characters

// inForm keeps the labels, by which receivers tell alerts apart, and it keeps every alert for a notifier that must.
func (m Message) inForm(f form) Message {
	if f == fullForm {
		return m
	}
	m.form = f
	m.ExternalURL = ""
	m.Alerts = slices.Clone(m.Alerts)
	for i, a := range m.Alerts {
		kept := map[string]string{}
		for _, name := range keptInForm[f] {
			if text, has := a.Annotations[name]; has {
				kept[name] = human.Shorten(human.Printable(text), longestPlainAnnotation)
			}
		}
		m.Alerts[i].Annotations = kept
	}
	return m
}

// listed gives how many of its alerts a message has room for, up to a limit.
func (m Message) listed(limit int) int {
	if m.form == bareForm {
		limit = 1
	}
	return min(len(m.Alerts), limit)
}
