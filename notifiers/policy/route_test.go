package policy

import (
	"fmt"
	"testing"

	"lagwatch/notifiers/notifiertest"
)

func TestOwnAlertsAlwaysReachSomeoneElse(t *testing.T) {
	routing := Routing{Receivers: []string{"a", "b"}, Routes: []Route{{Match: notifiertest.Matchers(t, "severity=warning"), Receivers: []string{"a"}}}}
	for want, labels := range map[string]map[string]string{
		"[{a 0}]": {"group": "g"}, "[{a 0} {b 0}]": {"severity": "critical"}, "[{b 0}]": {"severity": "warning", "receiver": "a"},
	} {
		if got := fmt.Sprint(routing.Destinations(labels)); got != want {
			t.Errorf("%v goes to %s, want %s", labels, got, want)
		}
	}
}

func TestOnlyARouteThatSaysSoSendsAnAlertNowhere(t *testing.T) {
	routing := Routing{
		Receivers: []string{"platform", "dba"},
		Routes: []Route{
			{Match: notifiertest.Matchers(t, "severity=info")},
			{Match: notifiertest.Matchers(t, "team=lab", "tier=gold"), Receivers: []string{"dba"}},
			{Match: notifiertest.Matchers(t, "owner=dba"), Receivers: []string{"dba"}},
			{Match: notifiertest.Matchers(t, "alertname=DiskFull"), Receivers: []string{"dba"}},
		},
		Teams: map[string]TeamRouting{"lab": {Labels: map[string][]string{"owner": {"dba"}, "tier": {"gold"}, "alertname": {"DiskFull"}}}},
	}
	for _, test := range []struct {
		labels map[string]string
		want   string
	}{
		{map[string]string{"group": "g"}, "[{platform 0}]"},
		{map[string]string{"group": "g", "severity": "info"}, "[]"},
		{map[string]string{"topic": "t", "severity": "info"}, "[]"},
		{map[string]string{"group": "g", "owner": "dba"}, "[{dba 3}]"},
		{map[string]string{"group": "g", "owner": "dba", "team": "lab"}, "[{platform 0}]"},
		{map[string]string{"group": "g", "alertname": "DiskFull", "team": "lab"}, "[{platform 0}]"},
		{map[string]string{"group": "g", "tier": "gold", "team": "lab"}, "[{dba 2}]"},
	} {
		if got := fmt.Sprint(routing.Destinations(test.labels)); got != test.want {
			t.Errorf("%v goes to %s, want %s", test.labels, got, test.want)
		}
	}
}
