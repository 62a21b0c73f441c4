package linking

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lagwatch/engine/series"
)

func TestWhatIsBeyondChanceIsRareByAnExactSum(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		companions, expected := 1+r.IntN(30), math.Pow(10, 4*r.Float64()-3)
		tail, term := 0.0, math.Exp(-expected)
		for k := range 200 {
			if k >= companions {
				tail += term
			}
			term *= expected / float64(k+1)
		}
		if got := isBeyondChance(companions, expected); (got && tail >= byChance) || (!got && tail < byChance/2) {
			t.Fatalf("%d where %g are expected has the chance %g, and gives %t", companions, expected, tail, got)
		}
	}
}

func TestRunsAreCloseTogetherAndDoNotOverlap(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		var troubles []*Trouble
		var at series.Timestamp
		for range r.IntN(40) {
			at = at.Add(time.Duration(1+r.IntN(30)) * time.Second)
			troubles = append(troubles, &Trouble{})
			troubles[len(troubles)-1].Onset = at
		}
		var end series.Timestamp
		for _, run := range coinciding(troubles, togetherWithin) {
			first, last := run[0].Onset, run[len(run)-1].Onset
			if len(run) < 2 || first <= end || last.Sub(first) > togetherWithin {
				t.Fatalf("a run of %d goes from %v to %v, after one until %v", len(run), first, last, end)
			}
			end = last
		}
	}
}

// A report comes from another process, which may be of another release.
func FuzzReport(f *testing.F) {
	f.Add(`{"troubles":[null,{"group":"a","cause":"stalled","onset":1,"host":"h","keeps_up":true,"keeps_up_off_host":true,
		"stands":[{"topic":"t","owned":true}]},{"group":"b","cause":"stalled","onset":2,"host":"h","keeps_up_off_host":true,
		"stands":[{"topic":"t"}],"flood":{"group":"c"}}],"census":{"hosts":{"h":{"working":2}},"records":[{"topic":"t"}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var report Report
		if json.Unmarshal([]byte(text), &report) != nil {
			return
		}
		for group, link := range NewSurvey(series.Timestamp(time.Hour), &report).Links() {
			if !slices.Contains(link.Groups, group) || link.Evidence == "" {
				t.Errorf("%s has the link %+v", group, link)
			}
		}
	})
}
