package notifiertest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
	"lagwatch/notifiers/silence"
	"lagwatch/rules"
)

// Dawn is when every alert of these messages became active.
var Dawn = time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC)

// Alert makes one whose name's first letter gives its severity: C, W or I.
func Alert(group, name string, state alerting.State) alerting.Alert {
	severity := map[byte]rules.Severity{'C': rules.Critical, 'W': rules.Warning, 'I': rules.Info}[name[0]]
	return alerting.Alert{
		Fingerprint: group + name, State: state, Severity: severity, ActiveAt: Dawn,
		Labels:      map[string]string{"alertname": name, "severity": severity.String(), "cluster": "prod", "group": group},
		Annotations: map[string]string{"summary": group + " is behind", "cause": "stalled"},
	}
}

// Describe gives a message as "reason: +Firing -Resolved".
func Describe(m notifiers.Message) string {
	text := string(m.Reason) + ":"
	for _, a := range m.Alerts {
		text += map[bool]string{true: " +", false: " -"}[notifiers.IsFiring(a)] + a.Labels["alertname"]
	}
	return text
}

// NewMessage takes alerts as Describe gives them.
func NewMessage(group string, reason notifiers.Reason, alerts ...string) notifiers.Message {
	m := notifiers.Message{Receiver: "pager", Cluster: "prod", Group: group, At: Dawn.Add(time.Minute), Reason: reason}
	m.Since, m.Onset, m.FirstOnset = Dawn, Dawn.Add(-2*time.Minute), Dawn.Add(-2*time.Minute)
	for _, a := range alerts {
		m.Alerts = append(m.Alerts, Alert(group, a[1:], map[byte]alerting.State{'+': alerting.StateFiring, '-': alerting.StateResolved}[a[0]]))
	}
	return m
}

// Hostile gives a message of 2,001 alerts, whose names are very long and full of markup.
func Hostile() notifiers.Message {
	name := "<!channel> @everyone <https://example.com|click> *bold* \x1b[2J\r\n\u202e" + strings.Repeat("&<é", 10_000)
	m := NewMessage(name, notifiers.Opened, "+C")
	for _, annotation := range []string{"description", "next_step", "hosts", "client_ids", "cause", "peek_command"} {
		m.Alerts[0].Annotations[annotation] = name
	}
	m.Alerts[0].Annotations["runbook_url"] = "https://example.com/?x=> <!channel>|"
	for range 2000 {
		m.Alerts = append(m.Alerts, Alert("g\x1b<!here>", "W", alerting.StateFiring))
	}
	return m
}

// Matchers parses some.
func Matchers(t *testing.T, texts ...string) []silence.Matcher {
	t.Helper()
	all, err := silence.ParseMatchers(texts...)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// Story gives the opening and the closing of an incident, with all that a receiver can show.
func Story() []notifiers.Message {
	opening := NewMessage("order-processor", notifiers.Opened, "+Critical", "+Warning")
	opening.Reopened = 1
	for i := range opening.Alerts {
		opening.Alerts[i].FiredAt = opening.At
		for name, text := range map[string]string{
			"cause": "stuck_partition", "topics": "payments", "partitions": "4,7", "hosts": "192.0.2.7", "client_ids": "worker-2",
			"description": fmt.Sprintf("It is %d records behind.", 2000-i), "next_step": "Look at offset 42.", "runbook_url": "https://wiki.example.com/lag?a=1&b=2",
			"skip_command": "lagwatch skip '*orders & <more>*' --partition payments:4 --from 42 --brokers kafka-1.example.com:9092,kafka-2.example.com:9092",
		} {
			opening.Alerts[i].Annotations[name] = text
		}
	}
	closing := NewMessage("order-processor", notifiers.Closed, "-Critical")
	closing.At = Dawn.Add(9 * time.Minute)
	closing.Lasted = 8 * time.Minute
	closing.Alerts[0].FiredAt = opening.At
	closing.Alerts[0].ResolvedAt = closing.At
	closing.Alerts[0].Annotations["resolution"] = "recovered"

	return []notifiers.Message{opening, closing}
}
