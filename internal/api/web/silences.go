package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"lagwatch/internal/api/query"
	"lagwatch/notifiers/silence"
)

const maxRequestBytes = 256 << 10

// SilencesBody is the answer of GET /api/v1/silences.
type SilencesBody struct {
	At       time.Time         `json:"at"`
	Silences []silence.Silence `json:"silences"`
}

// SilenceBody is the answer of POST /api/v1/silences.
type SilenceBody struct {
	At      time.Time       `json:"at"`
	Silence silence.Silence `json:"silence"`
}

func (s *Server) silences(*http.Request) (any, error) {
	return SilencesBody{At: time.Now().UTC(), Silences: s.Dispatcher.Silences()}, nil
}

func (s *Server) addSilence(r *http.Request) (any, error) {
	var request silence.Request
	if err := readJSON(r, &request); err != nil {
		return nil, err
	}
	now := time.Now().UTC()
	request.Author = s.authorOf(r, request.Author)
	if longest := s.Clusters.AccessPolicy().LongestSilence; longest > 0 {
		request.LimitCatchUp(longest)
	}
	wanted, err := request.Silence(now)
	if err := cmp.Or(err, wanted.Check()); err != nil {
		return nil, query.Errorf(http.StatusBadRequest, "%w", err)
	}
	wanted, err = s.Clusters.Permit(r.Context(), s.userOf(r), wanted)
	if err != nil {
		return nil, err
	}
	added, err := s.Dispatcher.AddSilence(wanted)
	if err != nil {
		return nil, query.Errorf(http.StatusBadRequest, "%w", err)
	}
	return SilenceBody{At: now, Silence: added}, nil
}

func (s *Server) expireSilence(r *http.Request) (any, error) {
	id := r.PathValue("id")
	silences := s.Dispatcher.Silences()
	if i := slices.IndexFunc(silences, func(other silence.Silence) bool { return other.ID == id }); i >= 0 {
		if err := s.Clusters.MayExpire(r.Context(), s.userOf(r), silences[i]); err != nil {
			return nil, err
		}
	}
	if !s.Dispatcher.ExpireSilence(id) {
		return nil, query.Errorf(http.StatusNotFound, "no silence %.60q; list the silences to see their ids", id)
	}
	return s.silences(r)
}

func readJSON(r *http.Request, into any) error {
	decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxRequestBytes))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if errors.As(err, new(silence.MatcherError)) {
		return query.Errorf(http.StatusBadRequest, "%w", err)
	}
	if err != nil {
		return query.Errorf(http.StatusBadRequest, "cannot read the request (%.300v); send a JSON object of at most %d kB", err, maxRequestBytes>>10)
	}
	return nil
}
