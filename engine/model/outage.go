package model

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

// An Outage is what is known of the last time that a shard could not be read.
type Outage struct {
	blindSince series.Timestamp // 0 while the shard is live
	servedAt   series.Timestamp // the last commit that its coordinator took while lagwatch was blind
	EndedAt    series.Timestamp // of the last blindness that consumers may have shared
}

// noteRecord takes the time of a record that was read while the shard was not live.
// One from well inside the blindness shows that only lagwatch was cut off.
func (o *Outage) noteRecord(at, now series.Timestamp) {
	if o.blindSince != 0 && at > o.blindSince && now.Sub(at) > GracePeriod {
		o.servedAt = max(o.servedAt, at)
	}
}

// noteShardState follows a shard into blindness and out of it. While BlindAlert fires, a shard that loads for the
// first time counts too: lagwatch may have started, or taken it over, during the outage.
func (c *Cluster) noteShardState(s *Shard, state offsets.ShardState) {
	o := &s.Outage
	if state == offsets.Blind && o.blindSince == 0 {
		o.blindSince = c.Now
	}
	if state != offsets.Live {
		return
	}
	wasLong := o.blindSince != 0 && c.Now.Sub(o.blindSince) >= outageAfter
	wasServed := o.blindSince != 0 && c.Now.Sub(o.servedAt) < c.Now.Sub(o.blindSince)/2+GracePeriod
	if (wasLong || (s.LiveAt == 0 && c.observer.IsBlind())) && !wasServed {
		o.EndedAt = c.Now
	}
	o.blindSince = 0
}

// ExcuseOutage is called before a partition is measured. It acts only on the first measurement after an outage.
func (c *Cluster) ExcuseOutage(s *Subscription, p *Position) {
	o, measuredAt := &s.Group.Shard.Outage, p.MeasuredAt
	leaderBackAt := p.Log.GraceEndsAt.Add(-GracePeriod)

	var couldBeBackAt series.Timestamp
	switch {
	case measuredAt < o.EndedAt:
		couldBeBackAt = max(leaderBackAt, o.EndedAt.Add(rejoinTime))
	case measuredAt == 0 || measuredAt >= leaderBackAt || measuredAt < o.servedAt:
		return
	case p.ExcusedAt == 0 || p.AdvancedAt > p.ExcusedAt: // or a leader that keeps moving could hide a stall for ever
		couldBeBackAt = leaderBackAt
	}
	if isRecent := c.Now.Sub(couldBeBackAt) < time.Minute; isRecent && !s.IsLate {
		p.ExcusedAt = max(p.ExcusedAt, couldBeBackAt)
	}
}
