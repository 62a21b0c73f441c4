package query

import (
	"context"
	"strconv"
	"time"

	"lagwatch/internal/storage/history"
)

// longestRange bounds the series that one request reads.
const longestRange = 400 * 24 * time.Hour

// A groupSeries is the history of one group.
type groupSeries struct {
	At      time.Time      `json:"at"`
	Cluster string         `json:"cluster"`
	Series  history.Series `json:"series"`
	Gaps
}

type seriesQuery struct {
	Query
	step int // in seconds
}

func (q *seriesQuery) params() []param {
	return q.with(q.period(24*time.Hour), parsed("step", &q.step, q.parseStep))
}

// parseStep needs the period to have been read.
func (q *seriesQuery) parseStep(text string) (int, error) {
	switch text {
	case "":
		return int(history.RangeOf(q.From, q.To, now()).Step.Seconds()), nil
	case "60", "900":
		return strconv.Atoi(text)
	default:
		return 0, badQuery("step must be 60 or 900")
	}
}

func (q seriesQuery) span() history.Range {
	return history.Range{From: q.From, To: q.To, Step: time.Duration(q.step) * time.Second}
}

var (
	_ = serve(&Question[seriesQuery, groupSeries]{path: seriesInCluster.path, params: seriesInCluster.params, answer: (*Set).series})

	// seriesInCluster asks every replica, since the group's shard may have been on any. The group need no longer exist.
	seriesInCluster = &Question[seriesQuery, groupSeries]{
		path:   "series/{group...}",
		params: (*seriesQuery).params,
		answer: (*Set).readSeries,
		merge:  adding(func(all *groupSeries, other groupSeries) { all.Series.Fill(other.Series) }),
	}
)

// series finds the one cluster that has a history of the group.
func (s *Set) series(ctx context.Context, q seriesQuery) (groupSeries, error) {
	clusters, err := s.choose(q.Query)
	if err != nil {
		return groupSeries{}, err
	}
	r := q.span()
	if r.To.Sub(r.From) > longestRange || (r.Step == time.Minute && r.To.Sub(r.From) > 3*24*time.Hour) {
		return groupSeries{}, badQuery("ask for at most 400 days, or 3 days by the minute")
	}

	var having []*Watched
	answer := groupSeries{At: now(), Series: r.Blank()}
	for _, w := range clusters {
		q.Cluster = w.Name
		read, _ := seriesInCluster.Ask(ctx, s, q) // what cannot be read is listed as missing
		answer.Missing = append(answer.Missing, read.Missing...)
		if !read.Series.IsBlank() || len(clusters) == 1 {
			answer.Cluster = w.Name
			answer.Series = read.Series
			having = append(having, w)
		}
	}
	if len(having) > 1 {
		return groupSeries{}, ambiguousGroup(namesOf(having), q.Group)
	}
	return answer, ctx.Err()
}

func (s *Set) readSeries(ctx context.Context, q seriesQuery) (groupSeries, error) {
	own := groupSeries{Series: q.span().Blank()}
	if archive := s.Dispatcher.Archive(); archive != nil {
		err := s.readArchive(ctx, func() (err error) {
			own.Series, err = archive.History.Read(q.Cluster, q.Group, q.span())
			return err
		})
		if err != nil {
			own.Missing = append(own.Missing, "some history cannot be read: "+err.Error())
		}
	}
	return own, nil
}
