package query

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers/incident"
	"lagwatch/rules"
)

const (
	// maxTroubles is the most that one answer lists.
	maxTroubles      = 100
	maxTroubleAlerts = 20
)

// Troubles says what is wrong at present, worst first.
type Troubles struct {
	At       time.Time `json:"at"`
	Matched  int       `json:"matched"` // of which Troubles has only the worst
	Paging   int       `json:"paging"`  // how many of those have a firing warning or critical alert
	Troubles []Trouble `json:"troubles"`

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

	alerts []alerting.Alert // the same as Alerts, but only in the process that has them
}

type troublesQuery struct {
	Query
	limit int
}

var _ = serve(&Question[troublesQuery, Troubles]{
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
	return nil
}

// add takes in another replica's part. Each replica has its own copy of lagwatch's own alerts, but only one may have
// sent them, and that one is kept.
func (t *Troubles) add(other Troubles) {
	t.Matched += other.Matched
	t.Paging += other.Paging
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
		if trouble.wasTried() {
			t.Troubles[i] = trouble
		}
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

// compareTroubles uses no live number, so that a list keeps its order from one refresh to the next.
func compareTroubles(a, b Trouble) int {
	return cmp.Or(
		trueFirst(a.isPaging(), b.isPaging()),
		trueFirst(a.storm() == "", b.storm() == ""),
		trueFirst(!a.Alerts[0].Recovering, !b.Alerts[0].Recovering),
		cmp.Compare(b.severity(), a.severity()),
		a.Alerts[0].ActiveAt.Compare(b.Alerts[0].ActiveAt),
		cmp.Compare(a.Cluster, b.Cluster),
		cmp.Compare(a.Key, b.Key),
	)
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
	incidentOf := map[[2]string]*incident.Summary{}
	for _, open := range s.Dispatcher.OpenIncidents() {
		incidentOf[[2]string{open.Cluster, open.Key()}] = &open
		if open.IsStorm() {
			all.Storms = append(all.Storms, open)
		}
	}
	for i := range troubles {
		t := &troubles[i]
		t.Incident = incidentOf[[2]string{t.Cluster, t.Key}]
		if t.isPaging() {
			all.Paging++
			all.InStorm[t.storm()]++
		}
	}
	delete(all.InStorm, "")
	slices.SortFunc(troubles, compareTroubles)
	all.Troubles = first(troubles, q.limit)
	s.completeTroubles(all.Troubles)
	return all, nil
}

// groupAlerts gives each trouble only its worst alert in Alerts, which is enough to sort them by.
func groupAlerts(alerts []alerting.Alert) []Trouble {
	slices.SortStableFunc(alerts, func(a, b alerting.Alert) int {
		return cmp.Or(cmp.Compare(a.State, b.State), cmp.Compare(b.Severity, a.Severity)) // "firing" sorts before "pending"
	})
	troubles := []Trouble{}
	indexOf := map[[2]string]int{}
	for _, a := range alerts {
		key := [2]string{a.Cluster(), a.Incident()}
		if _, isKnown := indexOf[key]; !isKnown {
			indexOf[key] = len(troubles)
			troubles = append(troubles, Trouble{Cluster: key[0], Key: key[1], Alerts: []Alert{newAlert(a, nil)}})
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
