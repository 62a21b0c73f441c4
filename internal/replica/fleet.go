package replica

import (
	"context"
	"net/url"
	"time"

	"golang.org/x/time/rate"

	"lagwatch/engine"
	"lagwatch/engine/diagnose/linking"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/kafka"
	"lagwatch/notifiers/incident"
)

// fleetInterval is how often a replica fetches the others' unwell groups. A link takes two rounds: one to learn of
// the troubles, and one to learn how the healthy groups do at the same places.
const fleetInterval = 2 * time.Second

// FleetBody is the answer of /api/v1/fleet.
type FleetBody struct {
	At      time.Time                   `json:"at"`
	Reports map[string]*linking.Report  `json:"reports"` // by cluster
	Storms  map[string]*incident.Report `json:"storms"`  // by cluster
}

// exchangeFleet gives the loop the other replicas' reports, until ctx ends.
func (r *Replica) exchangeFleet(ctx context.Context) {
	warn := rate.Sometimes{Interval: 10 * time.Minute}
	for kafka.Sleep(ctx, fleetInterval) {
		own := r.View()
		askCtx, cancel := context.WithTimeout(ctx, 2*peerTimeout)
		answers := Gather[FleetBody](askCtx, r.Peers, own.Others(), "/api/v1/fleet", url.Values{"cluster": {own.Cluster}})
		cancel()

		reports := make([]*linking.Report, len(answers))
		var storms []*incident.Report
		for i, answer := range answers {
			if report := answer.Body.Storms[own.Cluster]; report != nil && answer.Err == nil {
				storms = append(storms, report)
			}
			reports[i] = answer.Body.Reports[own.Cluster]
			if answer.Err != nil && ctx.Err() == nil {
				reports[i] = nil
				warn.Do(func() {
					r.Log.Warn("no new links between groups are drawn while a replica is missing", "reason", answer.Err)
				})
			}
		}
		r.share.Loop.Update(func(e *engine.Engine, b *incident.Book) {
			e.Fleet.Hear(reports)
			b.Hear(storms)
		})
	}
}

func (r *Replica) otherThreadParts(ctx context.Context, key string) (parts []dispatch.ThreadPart, complete bool) {
	complete = true
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	for _, answer := range Gather[dispatch.ThreadPart](ctx, r.Peers, r.View().Others(), "/api/v1/threads/"+key, nil) {
		complete = complete && answer.Err == nil
		if answer.Found {
			parts = append(parts, answer.Body)
		}
	}
	return parts, complete
}
