package query

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"lagwatch/engine"
	"lagwatch/engine/diagnose/linking"
	"lagwatch/internal/replica"
)

// apiPrefix starts the routes at which replicas ask each other. The routes and their parameters must not change,
// because replicas of two releases work together during an upgrade.
const apiPrefix = "/api/v1/"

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

// Fleet returns this process's own unwell groups, in the form in which replicas exchange them.
func (s *Set) Fleet(ctx context.Context, q Query) (replica.FleetBody, error) {
	body := replica.FleetBody{At: now(), Reports: map[string]*linking.Report{}}
	clusters, err := s.choose(q)
	if err != nil {
		return body, err
	}
	for _, w := range clusters {
		// A report is never changed, so this copies nothing and needs no pacing.
		if err := w.loop.Query(ctx, func(e *engine.Engine) { body.Reports[w.Name] = e.FleetReport() }); err != nil {
			return body, err
		}
	}
	return body, nil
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

// askPeers asks each other replica for its own part of an answer. It asks nobody if the query is local.
func askPeers[T any](ctx context.Context, s *Set, q Query, route string, params url.Values) []replica.Answer[T] {
	peers := s.peers()
	if q.Local || len(peers) == 0 {
		return nil
	}
	all := url.Values{}
	maps.Copy(all, params)
	if q.Cluster != "" {
		all.Set("cluster", q.Cluster)
	}
	return replica.Gather[T](ctx, s.Peers, peers, apiPrefix+route, all)
}

// peerParts returns the parts that the other replicas gave, and the reason for each part that is missing.
func peerParts[T any](ctx context.Context, s *Set, q Query, route string, params url.Values) (parts []T, missing []string) {
	for _, answer := range askPeers[T](ctx, s, q, route, params) {
		switch {
		case answer.Err != nil:
			missing = append(missing, answer.Err.Error())
		case answer.Found:
			parts = append(parts, answer.Body)
		}
	}
	return parts, missing
}

// IsFromReplica reports whether another replica has signed a request with this body.
func (s *Set) IsFromReplica(r *http.Request, body []byte) bool {
	return s.Peers != nil && s.Peers.IsFromPeer(r, body, s.peers())
}
