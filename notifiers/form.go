package notifiers

import (
	"slices"

	"lagwatch/internal/text/human"
)

// A Form says how much of a message is sent. A receiver seldom says what it has refused, so an outbox tries each form
// in turn, and starts again with the first after a pause.
type Form uint8

// The forms, in the order in which they are tried.
const (
	FullForm  Form = iota
	PlainForm      // every alert, with only the annotations that a person needs first, and no links, blocks or buttons
	BareForm       // the lead alert and its summary
)

// keptInForm has the annotations that each plainer form keeps.
var keptInForm = map[Form][]string{
	PlainForm: {"summary", "description", "cause", "next_step", "resolution", IncidentAnnotation},
	BareForm:  {"summary", "resolution", IncidentAnnotation},
}

const longestPlainAnnotation = 300 // characters

// InForm keeps the labels, by which receivers tell alerts apart, and it keeps every alert for a notifier that must.
func (m Message) InForm(f Form) Message {
	if f == FullForm {
		return m
	}
	m.Form = f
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

// Listed gives how many of its alerts a message has room for, up to a limit.
func (m Message) Listed(limit int) int {
	if m.Form == BareForm {
		limit = 1
	}
	return min(len(m.Alerts), limit)
}
