package query

import (
	"errors"
	"fmt"
	"net/http"
)

var errConnecting = errors.New("lagwatch is still connecting; try again in a moment")

// An Error is a refusal, with the HTTP status to send it with. Any other error says that lagwatch cannot answer at present.
type Error struct {
	Status int
	error
}

// Errorf makes an Error.
func Errorf(status int, format string, args ...any) error {
	return Error{status, fmt.Errorf(format, args...)}
}

func badQuery(format string, args ...any) error {
	return Errorf(http.StatusBadRequest, format, args...)
}

func notFound(format string, args ...any) error { return Errorf(http.StatusNotFound, format, args...) }

func isNotFound(err error) bool {
	refusal, _ := errors.AsType[Error](err)
	return refusal.Status == http.StatusNotFound
}

// NoSuchGroup returns the error for a group that none of the named clusters has.
func NoSuchGroup(clusters, group string) error {
	return notFound("cluster %s has no group %.200q; list the groups to see their names", clusters, group)
}

func ambiguousGroup(clusters, group string) error {
	return badQuery("%.200q is a group in each of %s; choose one with ?cluster= or --cluster", group, clusters)
}
