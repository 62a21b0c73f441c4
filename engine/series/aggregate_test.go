package series

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSkewAgreesWithThePlainDefinition(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		lags := make([]float64, 1+r.IntN(9))
		for i := range lags {
			lags[i] = float64(r.IntN(4) * r.IntN(100))
		}

		others := slices.Sorted(slices.Values(lags[1:]))
		want := 1.0
		if n := len(others); n%2 == 1 {
			want = lags[0] / max(1, others[n/2])
		} else if n > 0 {
			want = lags[0] / max(1, (others[n/2-1]+others[n/2])/2)
		}
		if got := Skew(lags[0], slices.Sorted(slices.Values(lags))); got != want {
			t.Fatalf("the first of %v has skew %v, want %v", lags, got, want)
		}
	}
}

func TestAValueWithNothingToCompareItWithHasASkewOf1(t *testing.T) {
	for _, sorted := range [][]float64{{40}, nil} {
		if got := Skew(40, sorted); got != 1 {
			t.Errorf("among %v, the skew is %v", sorted, got)
		}
	}
}
