package web

import (
	"net/http"
	"net/url"
	"time"

	"lagwatch/internal/api/query"
	"lagwatch/internal/config/access"
)

// ackRoute takes a change that replicas pass on, as [query.AmendPath] does.
const ackRoute = "/api/v1/incidents/{id}/ack"

// routes lists the API by path and method. A test holds it to docs/openapi.yaml.
func (s *Server) routes() map[string]map[string]endpoint {
	routes := map[string]map[string]endpoint{
		ackRoute:                {http.MethodPost: s.acknowledge},
		"/api/v1/status":        {http.MethodGet: s.status},
		"/api/v1/replicas":      {http.MethodGet: s.replicas},
		"/api/v1/threads/{key}": {http.MethodGet: s.thread},
		"/api/v1/silences":      {http.MethodGet: s.silences, http.MethodPost: s.addSilence},
		"/api/v1/silences/{id}": {http.MethodDelete: s.expireSilence},

		query.AmendPath:            {http.MethodPost: s.amend},
		"/api/v1/acceptances/{id}": {http.MethodDelete: s.undoAcceptance},
	}
	for path, handler := range query.Handlers {
		routes[query.Prefix+path] = map[string]endpoint{
			http.MethodGet: func(r *http.Request) (any, error) { return handler(r.Context(), s.Clusters, paramsOf(r)) },
		}
	}
	routes["/api/v1/acceptances"][http.MethodPost] = s.accept
	return routes
}

// paramsOf gives the parameters in a request's path together with those in its query.
func paramsOf(r *http.Request) url.Values {
	params := r.URL.Query()
	for _, name := range []string{"group", "id"} {
		if value := r.PathValue(name); value != "" {
			params.Set(name, value)
		}
	}
	return params
}

func isLocal(r *http.Request) bool { return r.URL.Query().Get("local") == "true" }

func (s *Server) replicas(*http.Request) (any, error) {
	return s.Clusters.Replicas(), nil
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
	FixedAuthor    string       `json:"fixed_author,omitempty"`            // the name that is recorded for their changes, whatever they give
	LongestSilence float64      `json:"longest_silence_seconds,omitempty"` // absent if there is no limit
}

func (s *Server) status(r *http.Request) (any, error) {
	status, err := query.GetStatus.AskWith(r.Context(), s.Clusters, paramsOf(r))
	body := statusBody{At: time.Now().UTC(), Version: s.Version, Demo: s.Demo, Status: status}
	body.LongestSilence = s.Clusters.AccessPolicy().LongestSilence.Seconds()
	if u := s.userOf(r); u.Name != "" {
		body.User = &u
		if s.Clusters.AccessPolicy().NamesSuffice {
			body.FixedAuthor = s.authorOf(r, "")
		}
	}
	return body, err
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
	if err := query.CheckAuthor(request.Author); err != nil {
		return nil, err
	}
	request, err := s.Clusters.PermitAck(r.Context(), user, r.PathValue("id"), request)
	if err != nil {
		return nil, err
	}
	return s.Clusters.Acknowledge(r.Context(), query.Query{Local: isLocal(r)}, r.PathValue("id"), request)
}
