package query

import (
	"errors"
	"fmt"
)

var errConnecting = errors.New("lagwatch is still connecting; try again in a moment")

// A NotFoundError says that a question named a cluster or a group that is not known.
type NotFoundError string

func (e NotFoundError) Error() string { return string(e) }

// A QueryError says that a question cannot be answered as it was asked.
type QueryError string

func (e QueryError) Error() string { return string(e) }

// NoSuchGroup returns the error for a group that none of the named clusters has.
func NoSuchGroup(clusters, group string) error {
	return NotFoundError(fmt.Sprintf("cluster %s has no group %.200q; list the groups to see their names", clusters, group))
}

func ambiguousGroup(clusters, group string) error {
	return QueryError(fmt.Sprintf("%.200q is a group in each of %s; choose one with ?cluster= or --cluster", group, clusters))
}
