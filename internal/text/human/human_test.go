package human

import (
	"math"
	"testing"
)

func TestFormats(t *testing.T) {
	for _, test := range [][2]string{
		{Seconds(0), "0s"}, {Seconds(0.25), "250ms"}, {Seconds(0.9999), "1s"}, {Seconds(59.6), "1m"}, {Seconds(90), "1m30s"},
		{Seconds(3725), "1h2m"}, {Seconds(2*86400 + 4*3600 + 5), "2d4h"}, {Seconds(-5), "-5s"},
		{Seconds(math.Inf(1)), "∞"}, {Seconds(math.NaN()), "unknown"},
		{Number(0), "0"}, {Number(0.0123), "0.012"}, {Number(9.96), "10"}, {Number(1234567.8), "1,234,568"},
		{Rate(2.5), "2.5/s"}, {Rate(math.NaN()), "unknown"},
		{Count(1, "record"), "1 record"}, {Count(2000, "record"), "2,000 records"},
		{List([]string{"a", "b", "c"}, 2), "a, b and 1 more"}, {List([]string{"a", "b"}, 2), "a, b"},
		{Printable("naïve\x1b[2J\n\u202e"), `naïve\x1b[2J\n\u202e`},
		{Shorten("ééé", 3), "ééé"}, {Shorten("éééé", 3), "éé…"},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}
