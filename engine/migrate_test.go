package engine_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"lagwatch/engine/alerting"
)

// withHotPartition gives a group that has paged for a hot partition. A restart loses the evidence for that cause,
// because the traffic of before is no longer known.
func withHotPartition(t *testing.T) *harness {
	h := newHarness(t, 4, 2, "- {alert: A, expr: lag > 500}")
	h.run(5 * time.Minute)
	h.sim.Partitions[1].Produce = 500
	h.run(3 * time.Minute)
	h.expect("5m2s fired A")
	return h
}

func (h *harness) expectDiagnosis(want alerting.Diagnosis) {
	h.t.Helper()
	if diff := cmp.Diff(want, h.Firing("g")[0].Diagnosis); diff != "" {
		h.t.Errorf("at %v: %s", h.sim.Now(), diff)
	}
}

var hotPartitionDiagnosis = alerting.Diagnosis{Cause: "hot_partition", Partitions: map[string][]int32{"t": {1}}}

func TestAnAlertThatWasStoredWithoutADiagnosisKeepsItsCause(t *testing.T) {
	h := withHotPartition(t)
	stored := h.Firing("g")
	stored[0].Diagnosis = alerting.Diagnosis{}

	h.restartWith(stored, 2)
	h.run(4 * time.Second)
	h.expectDiagnosis(hotPartitionDiagnosis)
	h.checkAnnotations(h.Firing("g")[0], map[string]string{"cause": "hot_partition", "partitions": "1", "hosts": "192.0.2.2"})
	h.expect()
}

func TestARestoredDiagnosisDoesNotDependOnTheAnnotations(t *testing.T) {
	h := withHotPartition(t)
	h.expectDiagnosis(hotPartitionDiagnosis)
	stored := h.Firing("g")
	stored[0].Annotations = map[string]string{"cause": "stalled", "topics": "t", "partitions": "3"}

	h.restartWith(stored, 2)
	h.run(4 * time.Second)
	h.expectDiagnosis(hotPartitionDiagnosis)
	h.checkAnnotations(h.Firing("g")[0], map[string]string{"cause": "hot_partition", "partitions": "1", "hosts": "192.0.2.2"})
	h.expect()
}

func TestAStoredCauseFromALaterReleaseIsDiagnosedAgain(t *testing.T) {
	h := withHotPartition(t)
	stored := h.Firing("g")
	stored[0].Diagnosis.Cause = "from_a_later_release"

	h.restartWith(stored, 2)
	h.run(4 * time.Second)
	h.expectDiagnosis(alerting.Diagnosis{Cause: "none"})
	h.expect()
}

func TestAResolvedAlertHasNoDiagnosis(t *testing.T) {
	h := withHotPartition(t)
	h.all(resume)
	h.run(time.Minute)
	if a := h.lastAlert(); a.State != alerting.StateResolved || !cmp.Equal(a.Diagnosis, alerting.Diagnosis{}) {
		t.Errorf("%+v", a)
	}
}
