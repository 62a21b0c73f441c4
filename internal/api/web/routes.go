package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/api/query"
	"lagwatch/internal/config/access"
	"lagwatch/internal/storage/timeline"
)

// ackRoute takes the one change that replicas pass on.
const ackRoute = "/api/v1/incidents/{id}/ack"

// routes lists the API by path and method. A test holds it to docs/openapi.yaml.
func (s *Server) routes() map[string]map[string]endpoint {
	return map[string]map[string]endpoint{
		"/api/v1/groups":               {http.MethodGet: s.groups},
		"/api/v1/groups/{group...}":    {http.MethodGet: s.group},
		"/api/v1/explain/{group...}":   {http.MethodGet: s.explain},
		"/api/v1/history/{group...}":   {http.MethodGet: s.history},
		"/api/v1/series/{group...}":    {http.MethodGet: s.series},
		"/api/v1/groups/{group}/scale": {http.MethodGet: s.scale},
		"/api/v1/scale/{group...}":     {http.MethodGet: s.scale},
		"/api/v1/incidents":            {http.MethodGet: s.incidents},
		"/api/v1/incidents/{id}":       {http.MethodGet: s.incident},
		ackRoute:                       {http.MethodPost: s.acknowledge},
		"/api/v1/incident-parts":       {http.MethodGet: s.incidentPart},
		"/api/v1/objectives":           {http.MethodGet: s.objectives},
		"/api/v1/report":               {http.MethodGet: s.report},
		"/api/v1/plan":                 {http.MethodGet: s.plan},
		"/api/v1/overview":             {http.MethodGet: s.overview},
		"/api/v1/try":                  {http.MethodGet: s.try},
		"/api/v1/alerts":               {http.MethodGet: s.alerts},
		"/api/v1/troubles":             {http.MethodGet: s.troubles},
		"/api/v1/teams":                {http.MethodGet: s.teams},
		"/api/v1/rules":                {http.MethodGet: s.rules},
		"/api/v1/receivers":            {http.MethodGet: s.receivers},
		"/api/v1/status":               {http.MethodGet: s.status},
		"/api/v1/replicas":             {http.MethodGet: s.replicas},
		"/api/v1/fleet":                {http.MethodGet: s.fleet},
		"/api/v1/threads/{key}":        {http.MethodGet: s.thread},
		"/api/v1/silence-reach":        {http.MethodGet: s.silenceReach},
		"/api/v1/silences":             {http.MethodGet: s.silences, http.MethodPost: s.addSilence},
		"/api/v1/silences/{id}":        {http.MethodDelete: s.expireSilence},
	}
}

func queryOf(r *http.Request) query.Query {
	params := r.URL.Query()
	return query.Query{Cluster: params.Get("cluster"), Local: params.Get("local") == "true"}
}

// groupOf also accepts ?group=, because browsers and proxies rewrite a name such as ".." in a path.
func groupOf(r *http.Request) string { return cmp.Or(r.PathValue("group"), r.URL.Query().Get("group")) }

// ownerOf gives the label that the groups must have, as name=value. ?team=NAME is short for ?owner=team=NAME.
func ownerOf(r *http.Request) string {
	params := r.URL.Query()
	if team := params.Get("team"); team != "" {
		return engine.TeamLabel + "=" + team
	}
	return params.Get("owner")
}

func (s *Server) teams(r *http.Request) (any, error) {
	return s.Clusters.Teams(r.Context(), queryOf(r))
}

func (s *Server) groups(r *http.Request) (any, error) {
	groups, err := s.Clusters.Groups(r.Context(), queryOf(r))
	if r.URL.Query().Get("unowned") == "true" {
		groups = groups.Unowned(s.Dispatcher.Routing())
	}
	return groups.OwnedBy(ownerOf(r)), err
}

func (s *Server) group(r *http.Request) (any, error) {
	return s.Clusters.Group(r.Context(), queryOf(r), groupOf(r))
}

func (s *Server) explain(r *http.Request) (any, error) {
	return s.Clusters.Explain(r.Context(), queryOf(r), groupOf(r))
}

func (s *Server) history(r *http.Request) (any, error) {
	return s.Clusters.History(r.Context(), queryOf(r), groupOf(r))
}

func (s *Server) overview(r *http.Request) (any, error) {
	params := r.URL.Query()
	page, _ := strconv.ParseUint(params.Get("page"), 10, 16) // no number means the first page
	return s.Clusters.Overview(r.Context(), queryOf(r), query.OverviewFilter{
		Search:     params.Get("search"),
		Owner:      ownerOf(r),
		Status:     engine.Status(params.Get("status")),
		Page:       int(page),
		AndEarlier: params.Get("and_earlier") == "true",
		Brief:      params.Get("brief") == "true",
		Groups:     params["group"],
	})
}

func (s *Server) try(r *http.Request) (any, error) {
	params := r.URL.Query()
	return s.Clusters.Try(r.Context(), queryOf(r), params.Get("expr"), params.Get("scope"))
}

func (s *Server) alerts(r *http.Request) (any, error) {
	all, err := s.Clusters.Alerts(r.Context(), queryOf(r))
	owner := timeline.Filter{Owner: ownerOf(r)}
	all.Alerts = slices.DeleteFunc(all.Alerts, func(a query.Alert) bool { return !owner.Owns(a.Labels) })
	return all, err
}

func (s *Server) troubles(r *http.Request) (any, error) {
	params := r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(params.Get("limit"), strconv.Itoa(query.MaxTroubles)))
	if err != nil || limit < 0 || limit > query.MaxTroubles {
		return nil, query.QueryError(fmt.Sprintf("limit must be a number from 0 to %d", query.MaxTroubles))
	}
	filter, err := filterOf(r, 0)
	if err != nil {
		return nil, err
	}
	return s.Clusters.Troubles(r.Context(), queryOf(r), query.TroubleFilter{Group: filter.Group, Owner: filter.Owner, Limit: limit})
}

func (s *Server) rules(r *http.Request) (any, error) {
	return s.Clusters.Rules(r.Context(), queryOf(r))
}

func (s *Server) receivers(r *http.Request) (any, error) {
	return s.Clusters.Receivers(r.Context(), queryOf(r)), nil
}

func (s *Server) replicas(*http.Request) (any, error) {
	return s.Clusters.Replicas(), nil
}

func (s *Server) fleet(r *http.Request) (any, error) {
	return s.Clusters.Fleet(r.Context(), queryOf(r))
}

func (s *Server) thread(r *http.Request) (any, error) {
	return s.Dispatcher.SharedThread(r.PathValue("key")), nil
}

type statusBody struct {
	At      time.Time `json:"at"`
	Version string    `json:"version"`
	Demo    bool      `json:"recording"`
	query.Status

	User           *access.User `json:"user,omitempty"`                    // who has asked, if they are signed in
	LongestSilence float64      `json:"longest_silence_seconds,omitempty"` // absent if there is no limit
}

func (s *Server) status(r *http.Request) (any, error) {
	status, err := s.Clusters.Status(r.Context(), queryOf(r))
	body := statusBody{At: time.Now().UTC(), Version: s.Version, Demo: s.Demo, Status: status}
	body.LongestSilence = s.Clusters.AccessPolicy().LongestSilence.Seconds()
	if u := s.userOf(r); u.Name != "" {
		body.User = &u
	}
	return body, err
}
