package query

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"lagwatch/internal/config/access"
	"lagwatch/internal/replica"
	"lagwatch/internal/storage/timeline"
	"lagwatch/notifiers/incident"
)

// Incidents is a list of them, newest first.
type Incidents struct {
	At        time.Time          `json:"at"`
	Incidents []incident.Summary `json:"incidents"`
	Storms    []Storm            `json:"storms"`    // that some of those are part of, unless some incidents have been picked out
	Truncated bool               `json:"truncated"` // there are older ones too
	Gaps
}

// A Storm stands for some of a list's incidents.
type Storm struct {
	incident.Summary
	Listed int `json:"listed"` // how many of the list's incidents are part of it
	Open   int `json:"open"`   // how many of those are open
}

// An incidentPart is what one replica has of some incidents.
type incidentPart struct {
	At        time.Time          `json:"at"`
	Summaries []incident.Summary `json:"summaries"`
	Open      []string           `json:"open"`    // the ids of all that it has open
	Settled   bool               `json:"settled"` // it has taken over the state of all its shards
	Notes     []incident.Note    `json:"notes"`
	Gaps

	others int // how many other replicas' parts have been added
}

// An incidentQuery asks a replica for summaries: those of one id, or else those that the query may pick.
// With notes, it asks instead for the notes of the query's group between the query's times.
type incidentQuery struct {
	Query
	id    string
	notes bool
	brief bool // leave out the incidents of a storm
}

func (q *incidentQuery) params() []param {
	return q.with(append(q.incidentFilters(), text("id", &q.id), flag("notes", &q.notes))...)
}

var (
	// Only replicas ask at this route, so it gives one replica's part even to a query that is not local.
	getIncidentPart = serve(&Question[incidentQuery, incidentPart]{path: "incident-parts", params: (*incidentQuery).params, answer: (*Set).incidentPart})

	allIncidentParts = &Question[incidentQuery, incidentPart]{
		path:   getIncidentPart.path,
		params: getIncidentPart.params,
		answer: getIncidentPart.answer,
		merge:  adding((*incidentPart).add),
	}
)

func (s *Set) incidentPart(ctx context.Context, q incidentQuery) (incidentPart, error) {
	part := incidentPart{At: now(), Summaries: []incident.Summary{}, Open: []string{}, Notes: []incident.Note{}}
	part.Settled = s.CheckReady(ctx) == nil
	open := s.Dispatcher.OpenIncidents()
	filter := q.filter()
	filter.HasOtherLogs = q.Local || len(s.peers()) > 0
	if archive := s.Dispatcher.Archive(); archive != nil {
		err := s.readArchive(ctx, func() error { return part.read(ctx, archive.Incidents, q, filter) })
		if ctx.Err() != nil {
			return part, ctx.Err()
		}
		if err != nil {
			part.Missing = append(part.Missing, "some incidents cannot be read: "+err.Error())
		}
	}
	for _, summary := range open {
		part.Open = append(part.Open, summary.ID)
		if !q.notes && (summary.ID == q.id || (q.id == "" && filter.MayNeed(&summary))) {
			part.Summaries = append(part.Summaries, summary)
		}
	}
	return part, nil
}

func (p *incidentPart) read(ctx context.Context, log *timeline.Log, q incidentQuery, filter timeline.Filter) (err error) {
	log.Flush(ctx) // so that an incident which has just closed is found closed
	switch {
	case q.notes:
		p.Notes, err = log.Notes(q.Cluster, q.Group, q.From, q.To)
	case q.id != "":
		p.Summaries, err = log.Find(q.id)
	default:
		p.Summaries, err = log.Summaries(filter)
	}
	return err
}

// readArchive lets only a few readers at the disk, so that no number of requests takes much memory.
func (s *Set) readArchive(ctx context.Context, read func() error) error {
	if err := s.reading.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.reading.Release(1)
	return read()
}

func (p *incidentPart) add(other incidentPart) {
	p.Summaries = append(p.Summaries, other.Summaries...)
	p.Open = append(p.Open, other.Open...)
	p.Notes = append(p.Notes, other.Notes...)
	p.Settled = p.Settled && other.Settled
	p.others++
}

// gatherIncidents joins the parts of all replicas.
func (s *Set) gatherIncidents(ctx context.Context, q incidentQuery) (incidentPart, error) {
	all, err := allIncidentParts.Ask(ctx, s, q)
	if err != nil {
		return all, err
	}
	all.Settled = all.Settled && all.others == len(s.peers())

	// An incident's end can be lost with a disk. It must not then look open for ever.
	all.Summaries = timeline.Latest(all.Summaries)
	slices.Sort(all.Open)
	for i := range all.Summaries {
		summary := &all.Summaries[i]
		_, isOpen := slices.BinarySearch(all.Open, summary.ID)
		if summary.ClosedAt == nil && !isOpen && all.Settled && all.At.Sub(summary.UpdatedAt) > time.Minute {
			summary.EndUnknown()
		}
	}
	return all, nil
}

// ListIncidents asks for those that were open at some time in a period.
var ListIncidents = serve(&Question[incidentQuery, Incidents]{
	path:   "incidents",
	params: func(q *incidentQuery) []param { return q.with(append(q.incidentFilters(), flag("brief", &q.brief))...) },
	answer: func(s *Set, ctx context.Context, q incidentQuery) (Incidents, error) {
		list, err := s.incidents(ctx, q.Query)
		if q.brief {
			list.Incidents = slices.DeleteFunc(list.Incidents, list.isFolded())
			for i := range list.Incidents {
				list.Incidents[i].Firings = nil
				list.Incidents[i].Waits = nil
			}
		}
		return list, err
	},
})

func (s *Set) incidents(ctx context.Context, q Query) (Incidents, error) {
	all, err := s.gatherIncidents(ctx, incidentQuery{Query: q})
	list := Incidents{At: all.At, Gaps: all.Gaps, Storms: []Storm{}, Truncated: len(all.Summaries) > timeline.MaxListed}
	filter := q.filter()
	var storms []incident.Summary
	counts := map[string]Storm{}
	list.Incidents = all.Summaries[:0] // a second list would take megabytes
	for _, summary := range all.Summaries {
		if summary.IsStorm() {
			storms = append(storms, summary)
		}
		if !filter.Picks(&summary) || len(list.Incidents) == timeline.MaxListed {
			continue
		}
		list.Incidents = append(list.Incidents, summary)
		count := counts[summary.Storm]
		count.Listed++
		if summary.ClosedAt == nil {
			count.Open++
		}
		counts[summary.Storm] = count
	}
	for _, summary := range storms {
		if storm, isListed := counts[summary.ID]; isListed && !filter.IsNarrowed() {
			storm.Summary = summary
			list.Storms = append(list.Storms, storm)
		}
	}
	return list, err
}

// Incident is one incident, with its timeline.
type Incident struct {
	At time.Time `json:"at"`
	timeline.Incident
	Incidents []incident.Summary `json:"incidents,omitempty"` // those of a storm, the open ones first
	Shown     ShownIncident      `json:"shown"`
	Gaps
}

// GetIncident asks for the incident with some id.
var GetIncident = serve(&Question[incidentQuery, Incident]{
	path:   "incidents/{id}",
	params: func(q *incidentQuery) []param { return q.with(text("id", &q.id), flag("brief", &q.brief)) },
	answer: func(s *Set, ctx context.Context, q incidentQuery) (Incident, error) {
		in, err := s.incident(ctx, q.Query, q.id)
		if err != nil || !in.IsStorm() || q.brief {
			return in, err
		}
		all, err := s.incidents(ctx, Query{Cluster: in.Cluster, From: in.OpenedAt, To: *cmp.Or(in.ClosedAt, &time.Time{}), Storm: in.ID, Local: q.Local})
		in.Incidents = all.Incidents
		slices.SortStableFunc(in.Incidents, func(a, b incident.Summary) int { return trueFirst(a.ClosedAt == nil, b.ClosedAt == nil) })
		return in, err
	},
})

func (s *Set) summaryOf(ctx context.Context, q Query, id string) (none incident.Summary, err error) {
	found, err := s.gatherIncidents(ctx, incidentQuery{Query: Query{Local: q.Local}, id: id})
	switch {
	case err != nil:
		return none, err
	case len(found.Summaries) == 0 && len(found.Missing) > 0:
		return none, errors.New(found.Missing[0])
	case len(found.Summaries) == 0:
		return none, notFound("no incident %.60q; list the incidents to see their ids", id)
	}
	return found.Summaries[0], nil
}

func (s *Set) incident(ctx context.Context, q Query, id string) (Incident, error) {
	summary, err := s.summaryOf(ctx, q, id)
	if err != nil {
		return Incident{}, err
	}
	during := Query{Cluster: summary.Cluster, Group: summary.Key(), From: summary.OpenedAt, Local: q.Local}
	if summary.ClosedAt != nil {
		during.To = *summary.ClosedAt
	}
	notes, err := s.gatherIncidents(ctx, incidentQuery{Query: during, notes: true})
	return Incident{At: notes.At, Incident: timeline.Assemble(summary, notes.Notes), Shown: rowOf(summary, notes.At).Shown, Gaps: notes.Gaps}, err
}

// An AckRequest is the body with which an incident is acknowledged.
type AckRequest struct {
	Author string   `json:"author"`
	Teams  []string `json:"teams,omitempty"` // if it is set, only their part of a storm is acknowledged
}

// Acknowledge stops the reminders of an incident or a storm, on each replica that has some of it.
func (s *Set) Acknowledge(ctx context.Context, q Query, id string, request AckRequest) (Incident, error) {
	found := s.Dispatcher.Acknowledge(id, request.Author, request.Teams)
	if q.Local && !found {
		return Incident{}, notFound("this replica has no such open incident")
	} else if q.Local {
		own, _ := s.incident(ctx, q, id) // a storm's summary may be another replica's
		return own, nil
	}

	var failed error
	for _, answer := range replica.Tell[Incident](ctx, s.Peers, s.peers(), Prefix+"incidents/"+url.PathEscape(id)+"/ack", request) {
		found = found || answer.Found
		failed = errors.Join(failed, answer.Err)
	}
	known, err := s.incident(ctx, q, id)
	switch {
	case err != nil || (found && (failed == nil || !known.IsStorm())):
		return known, err
	case known.ClosedAt != nil:
		return known, Errorf(http.StatusConflict, "the incident has closed, so there is nothing to acknowledge")
	case failed == nil && known.IsStorm() && request.Teams != nil:
		return known, access.User{Teams: request.Teams}.Beyond("that storm")
	default:
		return known, errors.Join(errors.New("the replica that has the incident, or some of it, cannot be reached; try again in a moment"), failed)
	}
}

// OpenIncidents lists those that some replica has open at this moment. complete is false if one may be missing,
// because a replica did not answer, or is still taking over its shards.
func (s *Set) OpenIncidents(ctx context.Context) (open []incident.Summary, complete bool, err error) {
	all, err := s.gatherIncidents(ctx, incidentQuery{Query: Query{From: now()}})
	if err != nil {
		return nil, false, err
	}
	open = slices.DeleteFunc(all.Summaries, func(summary incident.Summary) bool {
		_, isOpen := slices.BinarySearch(all.Open, summary.ID)
		return !isOpen
	})
	return open, all.Settled, nil
}
