package engine

import (
	"time"

	"lagwatch/engine/series"
	"lagwatch/offsets"
)

// When lagwatch cannot reach a broker, consumers most often cannot either. The backlog that this leaves is no fault of
// theirs, so it is excused as a backfill is: from when they could be back, they are behind only while it does not shrink.

const (
	// A shard that is blind for this long has been away for long enough that members may have lost their sessions.
	outageAfter = 25 * time.Second
	// Such members join again under new ids, and Kafka first waits for the old ids' session.timeout.ms, by default this.
	rejoinTime = 45 * time.Second
)

// An outage is what is known of the last time that a shard could not be read.
type outage struct {
	blindSince series.Timestamp // 0 while the shard is live
	servedAt   series.Timestamp // the last commit that its coordinator took while lagwatch was blind
	endedAt    series.Timestamp // of the last blindness that consumers may have shared
}

// noteRecord takes the time of a record that was read while the shard was not live.
// One from well inside the blindness shows that only lagwatch was cut off.
func (o *outage) noteRecord(at, now series.Timestamp) {
	if o.blindSince != 0 && at > o.blindSince && now.Sub(at) > gracePeriod {
		o.servedAt = max(o.servedAt, at)
	}
}

// noteShardState follows a shard into blindness and out of it. While BlindAlert fires, a shard that loads for the
// first time counts too: lagwatch may have started, or taken it over, during the outage.
func (e *Engine) noteShardState(s *shard, state offsets.ShardState) {
	o := &s.outage
	if state == offsets.Blind && o.blindSince == 0 {
		o.blindSince = e.now
	}
	if state != offsets.Live {
		return
	}
	wasLong := o.blindSince != 0 && e.now.Sub(o.blindSince) >= outageAfter
	wasServed := o.blindSince != 0 && e.now.Sub(o.servedAt) < e.now.Sub(o.blindSince)/2+gracePeriod
	if (wasLong || (s.liveAt == 0 && e.blindness.firing != nil)) && !wasServed {
		o.endedAt = e.now
	}
	o.blindSince = 0
}

// excuseOutage is called before a partition is measured. It acts only on the first measurement after an outage.
func (e *Engine) excuseOutage(g *group, p *position) {
	o, measuredAt := &g.shard.outage, p.reading.at
	leaderBackAt := p.log.graceEndsAt.Add(-gracePeriod)

	var couldBeBackAt series.Timestamp
	switch {
	case measuredAt < o.endedAt:
		couldBeBackAt = max(leaderBackAt, o.endedAt.Add(rejoinTime))
	case measuredAt == 0 || measuredAt >= leaderBackAt || measuredAt < o.servedAt:
		return
	case p.excusedAt == 0 || p.advancedAt > p.excusedAt: // or a leader that keeps moving could hide a stall for ever
		couldBeBackAt = leaderBackAt
	}
	isRecent := e.now.Sub(couldBeBackAt) < time.Minute
	if wasLate := g.paged > 0 || p.reading.lateness > 1; isRecent && !wasLate {
		p.excusedAt = max(p.excusedAt, couldBeBackAt)
	}
}
