package capacity

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// A Verdict says how a group would do under some traffic.
type Verdict string

// The verdicts, worst first.
const (
	FallsBehind Verdict = "falls_behind"
	Unproven    Verdict = "unproven" // its capacity has never been measured, and it has not been seen to work that fast
	KeepsUp     Verdict = "keeps_up"
)

// A Forecast is how one group would do at a multiple of its peak traffic.
type Forecast struct {
	Cluster    string            `json:"cluster"`
	Group      string            `json:"group"`
	Labels     map[string]string `json:"labels"`
	Members    int               `json:"members"` // 0 for a group that has none, whose rate is then that of the whole
	Partitions int               `json:"partitions"`
	Peak       float64           `json:"peak_rate"`

	MemberRate float64   `json:"member_rate"`
	Measured   bool      `json:"measured"`         // otherwise MemberRate and Headroom are lower bounds, and MembersNeeded an upper one
	SeenAt     time.Time `json:"seen_at,omitzero"` // when a member worked at that rate
	Headroom   float64   `json:"headroom"`         // the multiple of its peak that its present members can take

	Verdict       Verdict `json:"verdict"`
	MembersNeeded int     `json:"members_needed"` // 0 if no number can be given
	Limit         Limit   `json:"limit"`
}

// Forecast leaves the group's names to the caller. It is false for a group that has had no traffic.
func (g *Gauge) Forecast(present Load, members int, multiple float64) (Forecast, bool) {
	peak := g.PeakLoad(present)
	if !(peak.Traffic > 0) || peak.Partitions == 0 {
		return Forecast{}, false
	}
	reading := cmp.Or(g.Measured, g.Sustained)
	f := Forecast{
		Members:    members,
		Partitions: peak.Partitions,
		Peak:       peak.Traffic,
		MemberRate: reading.Rate,
		Measured:   g.Measured.Rate > 0,
		Headroom:   reading.Rate / peak.OnBusiest(max(1, members)),
	}
	if reading.At != 0 {
		f.SeenAt = reading.At.Time()
	}
	switch {
	case f.Headroom >= multiple:
		f.Verdict = KeepsUp
	case f.Measured:
		f.Verdict = FallsBehind
	default:
		f.Verdict = Unproven
	}

	needed, limit := peak.Times(multiple).MembersFor(reading.Rate)
	if f.Measured && members > 0 {
		f.Limit = limit
	}
	if members > 0 && needed < math.MaxInt32 && (f.Measured || limit == "") {
		f.MembersNeeded = int(needed)
	}
	return f, true
}

// Compare puts first the group with the least headroom, among those whose capacity was measured.
func (f Forecast) Compare(other Forecast) int {
	worstFirst := []Verdict{FallsBehind, Unproven, KeepsUp}
	return cmp.Or(
		cmp.Compare(slices.Index(worstFirst, f.Verdict), slices.Index(worstFirst, other.Verdict)),
		cmp.Compare(f.Headroom, other.Headroom),
		cmp.Compare(f.Cluster, other.Cluster),
		cmp.Compare(f.Group, other.Group),
	)
}
