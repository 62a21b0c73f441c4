package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"lagwatch/internal/yamldoc"
	"lagwatch/notifiers"
)

const (
	maxRequest = 256 << 10
	// A silence that lasts until its group has caught up ends after this at the latest, unless it says otherwise.
	longestCatchUp = 24 * time.Hour
)

// SilencesBody is the answer of GET /api/v1/silences.
type SilencesBody struct {
	At       time.Time           `json:"at"`
	Silences []notifiers.Silence `json:"silences"`
}

// SilenceBody is the answer of POST /api/v1/silences.
type SilenceBody struct {
	At      time.Time         `json:"at"`
	Silence notifiers.Silence `json:"silence"`
}

// A SilenceRequest is what is posted. It needs For, EndsAt or UntilCaughtUp.
type SilenceRequest struct {
	Matchers      []notifiers.Matcher `json:"matchers"`
	StartsAt      time.Time           `json:"starts_at,omitzero"` // by default now
	EndsAt        time.Time           `json:"ends_at,omitzero"`
	For           string              `json:"for,omitempty"`
	UntilCaughtUp bool                `json:"until_caught_up"`
	Author        string              `json:"author"`
	Reason        string              `json:"reason"`
}

func (s *Server) silences(*http.Request) (any, error) {
	return SilencesBody{now(), s.Dispatcher.Silences()}, nil
}

func readRequest(r *http.Request, into any) error {
	decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxRequest))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return failure{http.StatusBadRequest, fmt.Sprintf("cannot read the request (%.300v); send a JSON object of at most %d kB", err, maxRequest>>10)}
	}
	return nil
}

func (s *Server) addSilence(r *http.Request) (any, error) {
	var req SilenceRequest
	if err := readRequest(r, &req); err != nil {
		return nil, err
	}
	at := now()
	silence := notifiers.Silence{
		Matchers: req.Matchers, StartsAt: cmp.Or(req.StartsAt, at), EndsAt: req.EndsAt, UntilCaughtUp: req.UntilCaughtUp, Author: req.Author, Reason: req.Reason,
	}
	var lasts yamldoc.Duration
	var err error
	switch {
	case req.For != "" && req.EndsAt.IsZero():
		err = lasts.UnmarshalText([]byte(req.For))
		silence.EndsAt = silence.StartsAt.Add(time.Duration(lasts))
	case req.For == "" && req.EndsAt.IsZero() && req.UntilCaughtUp:
		silence.EndsAt = silence.StartsAt.Add(longestCatchUp)
	case req.For != "" || !req.EndsAt.After(at):
		return nil, failure{http.StatusBadRequest, `say how long it lasts, with one of "for" and a future "ends_at", or with "until_caught_up"`}
	}
	if err == nil {
		silence, err = s.Dispatcher.AddSilence(silence)
	}
	if err != nil {
		return nil, failure{http.StatusBadRequest, err.Error()}
	}
	return SilenceBody{at, silence}, nil
}

func (s *Server) expireSilence(r *http.Request) (any, error) {
	if id := r.PathValue("id"); !s.Dispatcher.ExpireSilence(id) {
		return nil, failure{http.StatusNotFound, fmt.Sprintf("no silence %.60q; list the silences to see their ids", id)}
	}
	return s.silences(r)
}
