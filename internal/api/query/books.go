package query

import (
	"sync"

	"lagwatch/notifiers/incident"
)

// books has what one answer needs of this replica's incidents. A loop waits while its book is read, so each part is read
// only if it is needed, and only once.
type books struct {
	muting func() func(labels map[string]string) []string // see [dispatch.Dispatcher.Muting]
	open   func() map[groupKey]*incident.Summary
}

func (s *Set) readBooks() *books {
	return &books{muting: sync.OnceValue(s.Dispatcher.Muting), open: sync.OnceValue(s.openByKey)}
}

func (s *Set) openByKey() map[groupKey]*incident.Summary {
	list := s.Dispatcher.OpenIncidents()
	open := make(map[groupKey]*incident.Summary, len(list))
	for i := range list {
		open[groupKey{list[i].Cluster, list[i].Key()}] = &list[i]
	}
	return open
}
