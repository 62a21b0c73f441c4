package query

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"lagwatch/internal/storage/history"
	"lagwatch/internal/storage/timeline"
)

// longestRange bounds the series that one request reads.
const longestRange = 400 * 24 * time.Hour

// Series is the history of one group.
type Series struct {
	At      time.Time      `json:"at"`
	Cluster string         `json:"cluster"`
	Series  history.Series `json:"series"`
	Missing []string       `json:"missing,omitempty"` // why there may be more gaps than there should
}

// Series reads a group's history from every replica, since its shard may have been on any. The group need no longer exist.
func (s *Set) Series(ctx context.Context, q Query, group string, r history.Range) (Series, error) {
	clusters, err := s.choose(q)
	if err != nil {
		return Series{}, err
	}
	if r.To.Sub(r.From) > longestRange || (r.Step == time.Minute && r.To.Sub(r.From) > 3*24*time.Hour) {
		return Series{}, QueryError("ask for at most 400 days, or 3 days by the minute")
	}

	var having []*Watched
	answer := Series{At: now(), Series: r.Blank()}
	for _, w := range clusters {
		read := s.readSeries(ctx, Query{Cluster: w.Name, Local: q.Local}, group, r)
		answer.Missing = append(answer.Missing, read.Missing...)
		if !read.Series.IsBlank() || len(clusters) == 1 {
			answer.Cluster = w.Name
			answer.Series = read.Series
			having = append(having, w)
		}
	}
	if len(having) > 1 {
		return Series{}, ambiguousGroup(namesOf(having), group)
	}
	return answer, ctx.Err()
}

func (s *Set) readSeries(ctx context.Context, q Query, group string, r history.Range) Series {
	all := Series{Series: r.Blank()}
	if archive := s.Dispatcher.Archive(); archive != nil {
		err := s.readArchive(ctx, func() (err error) {
			all.Series, err = archive.History.Read(q.Cluster, group, r)
			return err
		})
		if err != nil {
			all.Missing = append(all.Missing, "some history cannot be read: "+err.Error())
		}
	}

	between := IncidentQuery{Filter: timeline.Filter{From: r.From, To: r.To}}.Params()
	params := url.Values{"group": {group}, "from": between["from"], "to": between["to"], "step": {fmt.Sprint(r.Step.Seconds())}}
	others, missing := peerParts[Series](ctx, s, q, "series/", params)
	all.Missing = append(all.Missing, missing...)
	for _, other := range others {
		all.Series.Fill(other.Series)
		all.Missing = append(all.Missing, other.Missing...)
	}
	return all
}
