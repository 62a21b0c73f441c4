package query

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"lagwatch/internal/replica"
	"lagwatch/internal/storage/timeline"
)

// Incidents is a list of them, newest first.
type Incidents struct {
	At        time.Time          `json:"at"`
	Incidents []timeline.Summary `json:"incidents"`
	Truncated bool               `json:"truncated"`         // there are older ones too
	Missing   []string           `json:"missing,omitempty"` // why some may be left out
}

// An IncidentPart is what one replica has of some incidents.
type IncidentPart struct {
	At        time.Time          `json:"at"`
	Summaries []timeline.Summary `json:"summaries"`
	Open      []string           `json:"open"`    // the ids of all that it has open
	Settled   bool               `json:"settled"` // it has taken over the state of all its shards
	Notes     []timeline.Note    `json:"notes"`
	Missing   []string           `json:"missing,omitempty"`
}

// An IncidentQuery asks a replica for summaries: those of one id, or else those that a filter may pick.
// With Notes, it asks instead for the notes of the filter's group between the filter's times.
type IncidentQuery struct {
	timeline.Filter
	ID    string
	Notes bool
}

// Params gives the query as the routes take it.
func (q IncidentQuery) Params() url.Values {
	params := url.Values{"cluster": {q.Cluster}, "group": {q.Group}, "owner": {q.Owner}, "id": {q.ID}}
	for name, at := range map[string]time.Time{"from": q.From, "to": q.To} {
		if !at.IsZero() {
			params.Set(name, at.UTC().Format(time.RFC3339Nano))
		}
	}
	if q.Notes {
		params.Set("notes", "true")
	}
	return params
}

// IncidentPart answers for this process alone.
func (s *Set) IncidentPart(ctx context.Context, q IncidentQuery) (IncidentPart, error) {
	part := IncidentPart{At: now(), Summaries: []timeline.Summary{}, Open: []string{}, Notes: []timeline.Note{}}
	part.Settled = s.CheckReady(ctx) == nil
	open, err := s.Dispatcher.OpenIncidents(ctx)
	if err != nil {
		return part, err
	}
	if archive := s.Dispatcher.Archive(); archive != nil {
		err := s.readArchive(ctx, func() error { return part.read(ctx, archive.Incidents, q) })
		if ctx.Err() != nil {
			return part, ctx.Err()
		}
		if err != nil {
			part.Missing = append(part.Missing, "some incidents cannot be read: "+err.Error())
		}
	}
	for _, summary := range open {
		part.Open = append(part.Open, summary.ID)
		if !q.Notes && (summary.ID == q.ID || (q.ID == "" && q.Picks(&summary))) {
			part.Summaries = append(part.Summaries, summary)
		}
	}
	return part, nil
}

func (p *IncidentPart) read(ctx context.Context, log *timeline.Log, q IncidentQuery) (err error) {
	log.Flush(ctx) // so that an incident which has just closed is found closed
	var summaries []timeline.Summary
	var notes []timeline.Note
	switch {
	case q.Notes:
		notes, err = log.Notes(q.Cluster, q.Group, q.From, q.To)
	case q.ID != "":
		summaries, err = log.Find(q.ID)
	default:
		summaries, err = log.Summaries(q.Filter)
	}
	p.Summaries = append(p.Summaries, summaries...)
	p.Notes = append(p.Notes, notes...)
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

// gatherIncidents joins the parts of all replicas.
func (s *Set) gatherIncidents(ctx context.Context, q Query, wanted IncidentQuery) (IncidentPart, error) {
	all, err := s.IncidentPart(ctx, wanted)
	if err != nil {
		return all, err
	}
	others, missing := peerParts[IncidentPart](ctx, s, Query{Local: q.Local}, "incident-parts", wanted.Params())
	all.Missing = append(all.Missing, missing...)
	all.Settled = all.Settled && len(others) == len(s.peers())
	for _, other := range others {
		all.Summaries = append(all.Summaries, other.Summaries...)
		all.Open = append(all.Open, other.Open...)
		all.Notes = append(all.Notes, other.Notes...)
		all.Missing = append(all.Missing, other.Missing...)
		all.Settled = all.Settled && other.Settled
	}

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

// Incidents lists those that a filter picks.
func (s *Set) Incidents(ctx context.Context, q Query, filter timeline.Filter) (Incidents, error) {
	all, err := s.gatherIncidents(ctx, q, IncidentQuery{Filter: filter})
	list := Incidents{At: all.At, Missing: all.Missing, Truncated: len(all.Summaries) > timeline.MaxListed}
	list.Incidents = slices.DeleteFunc(all.Summaries, func(summary timeline.Summary) bool { return !filter.Picks(&summary) })
	list.Incidents = list.Incidents[:min(len(list.Incidents), timeline.MaxListed)]
	return list, err
}

// Incident is one incident, with its timeline.
type Incident struct {
	At time.Time `json:"at"`
	timeline.Incident
	Missing []string `json:"missing,omitempty"` // why some of its timeline may be left out
}

// Incident returns one incident.
func (s *Set) Incident(ctx context.Context, q Query, id string) (Incident, error) {
	found, err := s.gatherIncidents(ctx, q, IncidentQuery{ID: id})
	switch {
	case err != nil:
		return Incident{}, err
	case len(found.Summaries) == 0 && len(found.Missing) > 0:
		return Incident{}, errors.New(found.Missing[0])
	case len(found.Summaries) == 0:
		return Incident{}, NotFoundError(fmt.Sprintf("no incident %.60q; list the incidents to see their ids", id))
	}

	summary := found.Summaries[0]
	during := timeline.Filter{Cluster: summary.Cluster, Group: summary.Key(), From: summary.OpenedAt}
	if summary.ClosedAt != nil {
		during.To = *summary.ClosedAt
	}
	notes, err := s.gatherIncidents(ctx, q, IncidentQuery{Filter: during, Notes: true})
	return Incident{At: notes.At, Incident: timeline.Assemble(summary, notes.Notes), Missing: notes.Missing}, err
}

// An AckRequest is the body with which an incident is acknowledged.
type AckRequest struct {
	Author string `json:"author"`
}

// A ConflictError says that a change cannot be made in the present state.
type ConflictError string

func (e ConflictError) Error() string { return string(e) }

// Acknowledge stops an incident's reminders, on whichever replica has it.
func (s *Set) Acknowledge(ctx context.Context, q Query, id string, request AckRequest) (Incident, error) {
	summary, err := s.Dispatcher.Acknowledge(ctx, id, request.Author)
	switch {
	case err != nil:
		return Incident{}, err
	case summary != nil:
		return s.Incident(ctx, q, id)
	case q.Local:
		return Incident{}, NotFoundError("this replica has no such open incident")
	}

	var failed error
	for _, answer := range replica.Tell[Incident](ctx, s.Peers, s.peers(), apiPrefix+"incidents/"+url.PathEscape(id)+"/ack", request) {
		if answer.Found {
			return s.Incident(ctx, q, id)
		}
		failed = errors.Join(failed, answer.Err)
	}
	known, err := s.Incident(ctx, q, id)
	switch {
	case err != nil:
		return known, err
	case known.ClosedAt != nil:
		return known, ConflictError("the incident has closed, so there is nothing to acknowledge")
	default:
		return known, errors.Join(errors.New("no replica has the incident at present; try again in a moment"), failed)
	}
}
