package policy

import (
	"fmt"
	"strings"
	"testing"

	"lagwatch/notifiers/notifiertest"
)

func TestWhereTheAlertsOfTeamsGo(t *testing.T) {
	withoutRoutes := Routing{
		Receivers: []string{"platform", "audit", "pay/chat", "pay/pager", "shop/chat"},
		Teams: map[string]TeamRouting{
			"pay": {Receivers: []string{"pay/chat", "pay/pager"}, Routes: []Route{
				{Match: notifiertest.Matchers(t, "severity=critical"), Receivers: []string{"pay/pager"}},
				{Match: notifiertest.Matchers(t, "severity=info")},
			}},
			"shop": {Receivers: []string{"shop/chat"}},
			"bare": {},
		},
	}
	withRoutes := withoutRoutes
	withRoutes.Routes = []Route{{Match: notifiertest.Matchers(t, "team=shop"), Receivers: []string{"audit"}}, {Receivers: []string{"platform"}}}

	for text, want := range map[string][2]string{
		"group=g team=shop":                  {"[{shop/chat 0}]", "[{shop/chat 0} {audit 1}]"},
		"group=g team=pay severity=critical": {"[{pay/pager 1}]", "[{pay/pager 1}]"},
		"group=g team=pay severity=info":     {"[]", "[]"},
		"group=g team=pay severity=warning":  {"[{platform 0} {audit 0}]", "[{platform 2}]"},
		"group=g team=bare":                  {"[{platform 0} {audit 0}]", "[{platform 2}]"},
		"group=g":                            {"[{platform 0} {audit 0}]", "[{platform 2}]"},
		"topic=t team=pay severity=info":     {"[]", "[]"},
		"alertname=LagwatchBlind":            {"[{platform 0} {audit 0}]", "[{platform 2}]"},
		"receiver=pay/pager":                 {"[{platform 0} {audit 0} {pay/chat 0}]", "[{platform 2} {pay/chat 0}]"},
		"receiver=platform":                  {"[{audit 0}]", "[{audit 0}]"},
	} {
		labels := map[string]string{}
		for pair := range strings.FieldsSeq(text) {
			name, value, _ := strings.Cut(pair, "=")
			labels[name] = value
		}
		for i, routing := range []Routing{withoutRoutes, withRoutes} {
			if got := fmt.Sprint(routing.Destinations(labels)); got != want[i] {
				t.Errorf("%s goes to %s, want %s", text, got, want[i])
			}
		}
	}
}
