package notifiers

import (
	"maps"
	"strings"

	"lagwatch/engine/alerting"
	"lagwatch/internal/text/human"
)

// FailingAlert is the name of the alert about a receiver that is failing. Its label "receiver" names that.
const FailingAlert = "LagwatchReceiverFailing"

// maxFailingNamed bounds the receivers that a message's facts name.
const maxFailingNamed = 100

// FailingSummary words the failure of some receivers.
func FailingSummary(receivers ...string) string {
	return "lagwatch cannot deliver to " + human.List(receivers, MaxListed)
}

// FailingAdvice gives the next step for the failure of some receivers.
func FailingAdvice(receivers ...string) string {
	const meanwhile = " Until then, a page that no other receiver gets goes to one that works."
	if len(receivers) == 1 {
		return `Mend the receiver, and try it with "lagwatch check --send-test ` + receivers[0] + `".` + meanwhile
	}
	return `Mend each receiver, and try it with "lagwatch check --send-test NAME".` + meanwhile
}

// lead gives the alert that sums up a message, and the others. No failing receiver matters more than the next,
// so the alerts about several become one.
func (m Message) lead() (lead alerting.Alert, others []alerting.Alert) {
	lead = m.Alerts[0]
	var names, descriptions []string
	for _, a := range m.Alerts {
		if m.Cluster != "" || a.Labels["alertname"] != FailingAlert || a.State != lead.State {
			break
		}
		names = append(names, a.Labels["receiver"])
		if text := a.Annotations["description"]; text != "" && len(descriptions) < MaxListed {
			descriptions = append(descriptions, a.Labels["receiver"]+": "+text)
		}
	}
	others = m.Alerts[:m.Listed(len(m.Alerts))]
	others = others[min(max(1, len(names)), len(others)):]
	if len(names) < 2 {
		return lead, others
	}

	lead.Labels = map[string]string{"receivers": human.List(names, maxFailingNamed)}
	lead.Annotations = maps.Clone(lead.Annotations)
	lead.Annotations["summary"] = FailingSummary(names...)
	lead.Annotations["description"] = strings.Join(descriptions, " ")
	if lead.Annotations["next_step"] != "" {
		lead.Annotations["next_step"] = FailingAdvice(names...)
	}
	return lead, others
}
