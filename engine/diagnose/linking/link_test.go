package linking

import (
	"fmt"
	"runtime"
	"testing"
	"time"
	"weak"

	"lagwatch/engine/series"
)

// In a storm the groups keep the links of many surveys, and each survey has a copy of every trouble.
func TestALinkDoesNotKeepItsTroublesInMemory(t *testing.T) {
	now := series.TimestampOf(time.Date(2026, 1, 31, 3, 0, 0, 0, time.UTC))
	report := &Report{}
	for i := range 20 {
		trouble := &Trouble{Group: fmt.Sprint("group-", i), Cause: "stalled"}
		trouble.Onset = now.Add(-time.Minute)
		report.Troubles = append(report.Troubles, trouble)
	}
	first := weak.Make(report.Troubles[0])
	link := NewSurvey(now, report).Links()["group-0"]

	runtime.GC()
	if first.Value() != nil {
		t.Error("the trouble is still in memory")
	}
	if link == nil || len(link.Groups) != 20 {
		t.Errorf("the link is %+v", link)
	}
}
