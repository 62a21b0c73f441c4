package notifiers

import (
	"maps"
	"strings"

	"lagwatch/engine/alerting"
)

// AnnotationsOf gives those of one of the message's alerts, for a service that words the message itself. Many templates print only
// the summary and the description, so the summary is a title, and the description ends with the cause and the next step.
// Those keep their own annotations too.
func (m Message) AnnotationsOf(a alerting.Alert) map[string]string {
	annotations := maps.Clone(a.Annotations) // other receivers share them
	if summary := annotations["summary"]; summary != "" {
		annotations["summary"] = m.Title(summary)
	}

	var more string
	if cause := a.Annotations["cause"]; cause != "" && cause != "none" {
		more += "\nCause: " + cause
	}
	if step := a.Annotations["next_step"]; step != "" {
		more += "\nNext step: " + step
	}
	if more != "" {
		annotations["description"] = strings.TrimSpace(annotations["description"] + more)
	}
	return annotations
}
