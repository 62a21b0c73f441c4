package model

import "lagwatch/engine/series"

// An exporter's scrapes show offsets only every half minute or so, and do not say when a commit was made.
// So the groups of a scraped cluster are judged only at its scrapes, and their commits are dated by the log.

// dateScrapedCommit takes a commit to have been made as soon as it could be: after the last scrape, and once the log had
// reached its offset. That is exact for a consumer that keeps up. The scrape's own time would add a wait that never was.
func (c *Cluster) dateScrapedCommit(g *Group, p *Position, offset int64) series.Timestamp {
	if !p.Log.Known() || !p.HasOffset() || offset <= p.Offset || offset > p.Log.End {
		return c.Now
	}
	return max(p.Log.Ends.PassedAt(offset-1), p.MeasuredAt, g.MembersAt, p.AdvancedAt)
}

// hasWatchedWait is false for the first commit after one that nothing has dated, and for the first after a gap in the scrapes.
// Others may have come in between, so it says nothing of how long the group lets records wait.
func (c *Cluster) hasWatchedWait(g *Group, p *Position) bool {
	isUndated := g.MembersArePolled && p.AdvancedAt < g.SeenAt
	return !isUndated && (!c.IsScraped || c.Now.Sub(p.MeasuredAt) <= c.PollEvery*7/4)
}
