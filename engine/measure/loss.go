package measure

import (
	"math"

	"lagwatch/engine/framework"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
)

// Skipped gives the unread records that a recent reset has jumped over.
func (s *Subject) Skipped() float64 {
	if s.Group.Skip == nil {
		return 0
	}
	return s.Sum(s.Group.Skipped)
}

// AheadBy gives how far the subject's commits lie beyond the ends of their logs.
func (s *Subject) AheadBy() float64 { return s.Sum((*model.Position).AheadBy) }

// HeldBack gives the part of the lag that is behind an open transaction.
func (s *Subject) HeldBack() float64 { return s.Sum(heldBack) }

// TimeToLoss estimates the seconds until retention deletes a record that the group has not read.
func (s *Subject) TimeToLoss() float64 { return s.worst(series.Min, timeToLoss) }

func heldBack(p *model.Position) float64 {
	l := p.Log
	switch {
	case math.IsNaN(p.Lag):
		return nan
	case p.Offset > l.Stable: // only a read_uncommitted consumer can get here, and nothing holds that back
		return 0
	default:
		return min(p.Lag, float64(l.Records(l.Stable, l.End)))
	}
}

func timeToLoss(s *model.Subscription, p *model.Position) float64 {
	switch {
	case p.Lost() > 0:
		return 0
	case p.Lag == 0, framework.IsRepartition(s.Topic.Name): // its purges look like retention closing in, but wait for the group
		return inf
	}
	closingRate := p.Log.DeleteRate(p.MeasuredAt) - p.ConsumeRate
	if closingRate <= 0 {
		return inf
	}
	return float64(max(0, p.Offset-p.Log.Start)) / closingRate // which is unknown if either rate is
}
