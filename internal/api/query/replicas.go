package query

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"lagwatch/engine"
	"lagwatch/engine/diagnose/linking"
	"lagwatch/internal/replica"
)

// Replicate makes answers cover the groups of this cluster's other replicas too. view is [replica.Replica.View].
func (w *Watched) Replicate(view func() replica.View) { w.replicaView.Store(&view) }

// Replicas returns what this replica knows of its group in each cluster. The list is empty if there are no replicas.
func (s *Set) Replicas() replica.ViewsBody {
	views := []replica.View{}
	for _, w := range s.All() {
		if view := w.replicaView.Load(); view != nil {
			views = append(views, (*view)())
		}
	}
	return replica.ViewsBody{At: now(), Clusters: views}
}

var _ = serve(&Question[Query, replica.FleetBody]{path: "fleet", params: clusterOnly, answer: (*Set).fleet})

// fleet returns this process's own unwell groups, in the form in which replicas exchange them.
func (s *Set) fleet(ctx context.Context, q Query) (replica.FleetBody, error) {
	body := replica.FleetBody{At: now(), Reports: map[string]*linking.Report{}, Storms: s.Dispatcher.StormReports()}
	err := s.each(q, func(w *Watched) error {
		// A report is never changed, so this copies nothing and needs no pacing.
		return w.loop.Query(ctx, func(e *engine.Engine) { body.Reports[w.Name] = e.Fleet.Report() })
	})
	return body, err
}

// peers returns the other replicas of all clusters, sorted by id.
func (s *Set) peers() []replica.Peer {
	var peers []replica.Peer
	for _, view := range s.Replicas().Clusters {
		peers = append(peers, view.Others()...)
	}
	slices.SortFunc(peers, func(a, b replica.Peer) int { return cmp.Compare(a.ID, b.ID) })
	return slices.Compact(peers)
}

// IsFromReplica reports whether another replica has signed a request with this body.
func (s *Set) IsFromReplica(r *http.Request, body []byte) bool {
	return s.Peers != nil && s.Peers.IsFromPeer(r, body, s.peers())
}
