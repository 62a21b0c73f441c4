package query

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/internal/api/view"
	"lagwatch/notifiers"
	"lagwatch/notifiers/incident"
	"lagwatch/notifiers/silence"
	"lagwatch/rules"
)

const (
	// maxTroubles is the most that one answer lists.
	maxTroubles      = 100
	maxTroubleAlerts = 20
)

// Troubles says what is wrong at present, worst first.
type Troubles struct {
	At        time.Time `json:"at"`
	Matched   int       `json:"matched"`   // of which Troubles has only the worst
	Paging    int       `json:"paging"`    // how many of those have a firing warning or critical alert
	Incidents int       `json:"incidents"` // how many have an incident, which lagwatch's own warnings do not
	Troubles  []Trouble `json:"troubles"`

	Storms  []incident.Summary `json:"storms"`   // those that are open
	InStorm map[string]int     `json:"in_storm"` // how many of the paging troubles are part of each, by its id
	Gaps
}

// A Trouble is the pending and firing alerts of one group, of one log, or of lagwatch itself.
type Trouble struct {
	Cluster    string            `json:"cluster"`
	Key        string            `json:"key"`    // see [alerting.Alert.Incident]
	Alerts     []Alert           `json:"alerts"` // the worst few, and never empty
	MoreAlerts int               `json:"more_alerts"`
	Incident   *incident.Summary `json:"incident"` // nil unless a warning or critical alert fires

	Group    *view.Glance `json:"group,omitempty"` // with only the signals that decide its rank
	Title    string       `json:"title"`
	Since    time.Time    `json:"since"`
	Matchers []string     `json:"matchers"` // of a silence for all its alerts

}

type troublesQuery struct {
	Query
	limit int
	books *books // nil unless it is part of another answer
}

var listTroubles = serve(&Question[troublesQuery, Troubles]{
	path:   "troubles",
	params: func(q *troublesQuery) []param { return q.with(parsed("limit", &q.limit, parseLimit), q.period(0)) },
	answer: (*Set).ownTroubles,
	merge:  adding((*Troubles).add),
	finish: (*Troubles).finish,
})

func parseLimit(text string) (int, error) {
	limit, err := strconv.Atoi(cmp.Or(text, strconv.Itoa(maxTroubles)))
	if err != nil || limit < 0 || limit > maxTroubles {
		return 0, badQuery("limit must be a number from 0 to %d", maxTroubles)
	}
	return limit, nil
}

func (t *Troubles) finish(_ context.Context, _ *Set, q troublesQuery) error {
	slices.SortStableFunc(t.Troubles, func(a, b Trouble) int { return a.standing().compare(b.standing()) })
	t.Troubles = first(t.Troubles, q.limit)
	slices.SortFunc(t.Storms, func(a, b incident.Summary) int { return cmp.Compare(a.ID, b.ID) })
	for i := range t.Troubles {
		t.Troubles[i].addWords()
	}
	return nil
}

func (t *Trouble) addWords() {
	for i := range t.Alerts {
		a := &t.Alerts[i]
		a.Shown = view.AlertState(a.State, a.Labels["severity"], a.Recovering)
	}
	lead := t.Alerts[0]
	t.Title, t.Since = lead.Annotations["summary"], lead.ActiveAt
	if t.Incident != nil {
		t.Since = t.Incident.OnsetAt
	}

	names := []string{"cluster", "group"}
	if lead.Labels["group"] == "" {
		names = []string{"cluster", "alertname", "topic", "receiver", alerting.UnwatchedLabel}
	}
	t.Matchers = []string{}
	for _, name := range names {
		if values := t.valuesOf(name); !slices.Contains(values, "") {
			t.Matchers = append(t.Matchers, silence.AnyOf(name, values...))
		}
	}
	if lead.Labels["alertname"] == notifiers.FailingAlert && t.Cluster == "" {
		t.Title = notifiers.FailingSummary(t.valuesOf("receiver")...)
	}
}

func (t *Trouble) valuesOf(label string) (values []string) {
	for _, a := range t.Alerts {
		values = append(values, a.Labels[label])
	}
	return union(values)
}

// add takes in another replica's part. Each replica has its own copy of lagwatch's own alerts, but only one may have
// sent them, and that one is kept.
func (t *Troubles) add(other Troubles) {
	t.Matched += other.Matched
	t.Paging += other.Paging
	t.Incidents += other.Incidents
	t.Storms = append(t.Storms, other.Storms...)
	for id, count := range other.InStorm {
		t.InStorm[id] += count
	}
	for _, trouble := range other.Troubles {
		i := slices.IndexFunc(t.Troubles, func(own Trouble) bool { return own.Cluster == trouble.Cluster && own.Key == trouble.Key })
		if i < 0 {
			t.Troubles = append(t.Troubles, trouble)
			continue
		}
		t.Matched--
		if trouble.isPaging() {
			t.Paging--
		}
		known := t.Troubles[i].Incident
		if known != nil && trouble.Incident != nil {
			t.Incidents--
		}
		if trouble.wasTried() {
			t.Troubles[i] = trouble
		}
		t.Troubles[i].Incident = cmp.Or(t.Troubles[i].Incident, known, trouble.Incident)
	}
}

func (t Trouble) wasTried() bool {
	return slices.ContainsFunc(t.Alerts[0].Receipts, func(r incident.Receipt) bool { return r.State != incident.Waiting })
}

func (t Trouble) isPaging() bool { return t.standing().isPaging }

func (t Trouble) storm() string { return cmp.Or(t.Incident, &incident.Summary{}).Storm }

// A standing is what troubles are sorted by.
type standing struct {
	key               string
	inStorm, isPaging bool
	rank              *view.Glance
}

func (t Trouble) standing() standing {
	var severity rules.Severity
	_ = severity.UnmarshalText([]byte(t.Alerts[0].Labels["severity"])) // an unknown severity counts as none
	s := standingOf(view.Outline{Cluster: t.Cluster, Key: t.Key, Group: t.Group}, t.Alerts[0].State, severity)
	s.inStorm = t.storm() != ""
	return s
}

// standingOf takes the state and the severity of the worst alert. It counts a trouble that has no group as a group which is not behind,
// or for lagwatch's own, as one that is furthest behind.
func standingOf(o view.Outline, state alerting.State, severity rules.Severity) standing {
	s := standing{key: o.Key, isPaging: state == alerting.StateFiring && severity > rules.Info, rank: o.Group}
	if o.Group == nil {
		behind := 0.0
		if alerting.IsAboutLagwatch(o.Key) {
			behind = math.Inf(1)
		}
		s.rank = &view.Glance{Cluster: o.Cluster, Status: view.Status(state), Severity: new(severity.String()), Signals: view.Signals{"behind": {Number: behind}}}
	}
	return s
}

// compare orders the troubles of groups as a list of groups does.
func (s standing) compare(other standing) int {
	order := cmp.Or(trueFirst(!s.inStorm, !other.inStorm), trueFirst(s.isPaging, other.isPaging))
	if order == 0 {
		order = s.rank.Compare(*other.rank)
	}
	return cmp.Or(order, cmp.Compare(s.key, other.key))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}
