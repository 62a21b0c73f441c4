package web

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"lagwatch/internal/api/query"
	"lagwatch/internal/config/access"
)

// An endpoint returns the body of its answer, which is sent as JSON.
type endpoint func(*http.Request) (any, error)

// ErrorBody is the answer of an API route that fails.
type ErrorBody struct {
	Error string `json:"error"`
}

func (s *Server) handleAPI(mux *http.ServeMux) {
	for path, endpoints := range s.routes() {
		mux.Handle(path, s.serveRoute(endpoints))
	}
	mux.HandleFunc("/api/", func(w http.ResponseWriter, _ *http.Request) {
		replyError(w, query.Errorf(http.StatusNotFound, "no such route; docs/openapi.yaml lists them"))
	})
}

// serveRoute picks the endpoint by the method itself, so that a wrong method is refused in JSON too.
func (s *Server) serveRoute(endpoints map[string]endpoint) http.HandlerFunc {
	allowed := strings.Join(slices.Sorted(maps.Keys(endpoints)), ", ")
	return func(w http.ResponseWriter, r *http.Request) {
		method := r.Method
		if method == http.MethodHead {
			method = http.MethodGet
		}
		answer := endpoints[method]
		if answer == nil {
			w.Header().Set("Allow", allowed)
			replyError(w, query.Errorf(http.StatusMethodNotAllowed, "this route only answers %s", allowed))
			return
		}
		if err := s.authorise(r); err != nil {
			if statusOf(err) == http.StatusUnauthorized && s.TokenFile != "" {
				w.Header().Set(TokenFileHeader, url.PathEscape(s.TokenFile))
			}
			replyError(w, err)
			return
		}
		body, err := answer(r)
		if err != nil {
			replyError(w, err)
			return
		}
		reply(w, http.StatusOK, body)
	}
}

func statusOf(err error) int {
	if refusal, isRefusal := errors.AsType[query.Error](err); isRefusal {
		return refusal.Status
	}
	if errors.As(err, new(access.Refusal)) {
		return http.StatusForbidden
	}
	return http.StatusServiceUnavailable // a loop has stopped, or a replica does not answer
}

func replyError(w http.ResponseWriter, err error) { reply(w, statusOf(err), ErrorBody{err.Error()}) }

// reply sends the headers before it encodes the body. Another replica waits only a few seconds for the headers,
// and a large body takes longer. Writing fails only if the client has gone.
func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = http.NewResponseController(w).Flush()
	_ = WriteJSON(w, body)
}

// WriteJSON writes the line that encoding/json would, without holding all of it in memory.
func WriteJSON(out io.Writer, value any) error {
	if err := json.MarshalWrite(out, value, jsonv1.DefaultOptionsV1()); err != nil {
		return err
	}
	_, err := io.WriteString(out, "\n")
	return err
}
