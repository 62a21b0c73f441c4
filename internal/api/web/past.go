package web

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"lagwatch/internal/api/query"
	"lagwatch/internal/config/access"
	"lagwatch/internal/storage/history"
	"lagwatch/internal/storage/timeline"
	"lagwatch/internal/text/yamldoc"
)

const (
	maxAuthor   = 256 // bytes
	maxMultiple = 10_000
)

// parseTime takes a time, a day, or how long ago. An empty text gives the zero time.
func parseTime(name, text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	var ago yamldoc.Duration
	at, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1)) // a URL's + arrives as a space
	if err != nil {
		at, err = time.Parse(time.DateOnly, text)
	}
	if err != nil && ago.UnmarshalText([]byte(text)) == nil {
		at, err = now.Add(-time.Duration(ago)), nil
	}
	if err != nil || at.Year() < 1970 || at.Year() > 2199 {
		return at, query.QueryError(fmt.Sprintf("%s is %.40q; write a time such as 2026-01-31T03:00:00Z, a day, or how long ago, as in 7d",
			name, text))
	}
	return at.UTC(), nil
}

// filterOf gives a filter whose period is the last so long, if that is not 0 and the request gives none.
func filterOf(r *http.Request, byDefault time.Duration) (timeline.Filter, error) {
	params, now := r.URL.Query(), time.Now().UTC()
	f := timeline.Filter{Cluster: params.Get("cluster"), Group: params.Get("group"), Owner: ownerOf(r)}
	var fromErr, toErr error
	f.From, fromErr = parseTime("from", params.Get("from"), now)
	f.To, toErr = parseTime("to", params.Get("to"), now)
	if byDefault > 0 && (f.To.IsZero() || f.To.After(now)) {
		f.To = now
	}
	if byDefault > 0 && f.From.IsZero() {
		f.From = f.To.Add(-byDefault)
	}

	switch err := cmp.Or(fromErr, toErr); {
	case err != nil:
		return f, err
	case !f.To.IsZero() && f.To.Before(f.From):
		return f, query.QueryError("from must be before to, and not in the future")
	case f.Owner != "" && !strings.Contains(f.Owner, "="):
		return f, query.QueryError("owner must be a label and its value, as in team=payments")
	}
	return f, nil
}

func (s *Server) incidents(r *http.Request) (any, error) {
	filter, err := filterOf(r, 0)
	if err != nil {
		return nil, err
	}
	return s.Clusters.Incidents(r.Context(), queryOf(r), filter)
}

func (s *Server) incident(r *http.Request) (any, error) {
	return s.Clusters.Incident(r.Context(), queryOf(r), r.PathValue("id"))
}

func (s *Server) incidentPart(r *http.Request) (any, error) {
	filter, err := filterOf(r, 0)
	if err != nil {
		return nil, err
	}
	params := r.URL.Query()
	return s.Clusters.IncidentPart(r.Context(), query.IncidentQuery{Filter: filter, ID: params.Get("id"), Notes: params.Get("notes") == "true"})
}

func (s *Server) acknowledge(r *http.Request) (any, error) {
	isPassedOn := s.isPassedOn(r)
	var request query.AckRequest
	if r.ContentLength != 0 { // the body may be left out
		if err := readJSON(r, &request); err != nil {
			return nil, err
		}
	}
	user := access.User{IsAdmin: true}
	if !isPassedOn {
		user = s.userOf(r)
		request.Author = s.authorOf(r, request.Author)
	}
	if len(request.Author) > maxAuthor {
		return nil, query.QueryError(fmt.Sprintf("the author is longer than %d bytes; give only a name", maxAuthor))
	}
	if err := s.Clusters.MayAcknowledge(r.Context(), user, r.PathValue("id")); err != nil {
		return nil, err
	}
	return s.Clusters.Acknowledge(r.Context(), queryOf(r), r.PathValue("id"), request)
}

func (s *Server) series(r *http.Request) (any, error) {
	filter, err := filterOf(r, 24*time.Hour)
	if err != nil {
		return nil, err
	}
	wanted := history.RangeOf(filter.From, filter.To, time.Now())
	switch r.URL.Query().Get("step") {
	case "":
	case "60":
		wanted.Step = time.Minute
	case "900":
		wanted.Step = 15 * time.Minute
	default:
		return nil, query.QueryError("step must be 60 or 900")
	}
	return s.Clusters.Series(r.Context(), queryOf(r), groupOf(r), wanted)
}

func (s *Server) objectives(r *http.Request) (any, error) {
	filter, err := filterOf(r, 27*24*time.Hour) // which with today makes 28 days
	if err != nil {
		return nil, err
	}
	return s.Clusters.Objectives(r.Context(), queryOf(r), filter)
}

func (s *Server) report(r *http.Request) (any, error) {
	filter, err := filterOf(r, 7*24*time.Hour)
	if err != nil {
		return nil, err
	}
	filter.Group = ""
	return s.Clusters.Report(r.Context(), queryOf(r), filter)
}

func (s *Server) plan(r *http.Request) (any, error) {
	filter, err := filterOf(r, 0)
	if err != nil {
		return nil, err
	}
	text := cmp.Or(r.URL.Query().Get("traffic"), "1")
	multiple, err := strconv.ParseFloat(strings.TrimRight(text, "xX×"), 64)
	if err != nil || !(multiple > 0 && multiple <= maxMultiple) {
		return nil, query.QueryError(fmt.Sprintf("traffic is %.40q; write a multiple of the peak, such as 5x, of at most %d", text, maxMultiple))
	}
	return s.Clusters.Plan(r.Context(), queryOf(r), filter.Owner, multiple)
}

func (s *Server) scale(r *http.Request) (any, error) {
	return s.Clusters.Scale(r.Context(), queryOf(r), groupOf(r))
}
