package query

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/series"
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

	alerts []alerting.Alert // the same as Alerts, but only in the process that has them
}

type troublesQuery struct {
	Query
	limit int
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
	slices.SortStableFunc(t.Troubles, compareTroubles)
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

func (t Trouble) isPaging() bool {
	return t.Alerts[0].State == alerting.StateFiring && t.severity() > rules.Info
}

func (t Trouble) storm() string { return cmp.Or(t.Incident, &incident.Summary{}).Storm }

func (t Trouble) severity() (severity rules.Severity) {
	_ = severity.UnmarshalText([]byte(t.Alerts[0].Labels["severity"])) // an unknown severity counts as none
	return severity
}

// compareTroubles orders those of groups as a list of groups does.
func compareTroubles(a, b Trouble) int {
	order := cmp.Or(trueFirst(a.storm() == "", b.storm() == ""), trueFirst(a.isPaging(), b.isPaging()))
	if order == 0 {
		order = a.rank().Compare(b.rank())
	}
	return cmp.Or(order, cmp.Compare(a.Key, b.Key))
}

// rank counts a trouble that has no group as a group which is not behind, or for lagwatch's own, as one that is furthest behind.
func (t Trouble) rank() view.Glance {
	if t.Group != nil {
		return *t.Group
	}
	behind := 0.0
	if alerting.IsAboutLagwatch(t.Key) {
		behind = math.Inf(1)
	}
	lead := t.Alerts[0]
	return view.Glance{Cluster: t.Cluster, Status: view.Status(lead.State), Severity: new(lead.Labels["severity"]), Signals: map[string]series.Value{"behind": {Number: behind}}}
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

func (s *Set) ownTroubles(ctx context.Context, q troublesQuery) (Troubles, error) {
	alerts, err := s.ownAlerts(ctx, q.Query)
	if err != nil {
		return Troubles{}, err
	}
	troubles := groupAlerts(alerts)
	all := Troubles{At: now(), Matched: len(troubles), Storms: []incident.Summary{}, InStorm: map[string]int{}}
	if err := s.addGroups(ctx, q.Query, troubles); err != nil {
		return all, err
	}
	open := s.openIncidents()
	for _, in := range open {
		if in.IsStorm() {
			all.Storms = append(all.Storms, *in)
		}
	}
	for i := range troubles {
		t := &troubles[i]
		if !t.isPaging() {
			continue
		}
		t.Incident = open[groupKey{t.Cluster, t.Key}]
		all.Paging++
		all.InStorm[t.storm()]++
		if t.Incident != nil {
			all.Incidents++
		}
	}
	delete(all.InStorm, "")
	slices.SortFunc(troubles, compareTroubles)
	all.Troubles = first(troubles, q.limit)
	s.completeTroubles(all.Troubles)
	return all, nil
}

// openIncidents gives this replica's own, by their keys.
func (s *Set) openIncidents() map[groupKey]*incident.Summary {
	open := map[groupKey]*incident.Summary{}
	for _, in := range s.Dispatcher.OpenIncidents() {
		open[groupKey{in.Cluster, in.Key()}] = &in
	}
	return open
}

func (s *Set) addGroups(ctx context.Context, q Query, troubles []Trouble) (err error) {
	const atOnce = 2000
	for part := range slices.Chunk(troubles, atOnce) {
		err = cmp.Or(err, s.readEach(ctx, q, func(e *engine.Engine) {
			for i, t := range part {
				if t.Cluster != e.Cluster.Name || !alerting.IsAboutGroup(t.Key) {
					continue
				}
				if g, found := view.BriefAt(e, t.Key); found {
					part[i].Group = &g
				}
			}
		}))
	}
	return err
}

// groupAlerts gives each trouble only its worst alert in Alerts, which is enough to sort them by.
func groupAlerts(alerts []alerting.Alert) []Trouble {
	slices.SortStableFunc(alerts, func(a, b alerting.Alert) int {
		return cmp.Or(cmp.Compare(a.State, b.State), cmp.Compare(b.Severity, a.Severity)) // "firing" sorts before "pending"
	})
	troubles := []Trouble{}
	indexOf := map[groupKey]int{}
	for _, a := range alerts {
		key := groupKey{a.Cluster(), a.Incident()}
		if _, isKnown := indexOf[key]; !isKnown {
			indexOf[key] = len(troubles)
			troubles = append(troubles, Trouble{Cluster: key.cluster, Key: key.group, Alerts: []Alert{newAlert(a, nil)}})
		}
		if t := &troubles[indexOf[key]]; len(t.alerts) < maxTroubleAlerts {
			t.alerts = append(t.alerts, a)
		} else {
			t.MoreAlerts++
		}
	}
	return troubles
}

// completeTroubles adds their other alerts, their silences and their receipts.
func (s *Set) completeTroubles(troubles []Trouble) {
	muting := s.Dispatcher.Muting()
	for i := range troubles {
		t := &troubles[i]
		t.Alerts = nil
		for _, a := range t.alerts {
			sent := newAlert(a, muting(a.Labels))
			sent.Receipts = []incident.Receipt{}
			if a.State == alerting.StateFiring {
				sent.Receipts = append(sent.Receipts, s.Dispatcher.Receipts(a)...)
			}
			t.Alerts = append(t.Alerts, sent)
		}
	}
}
