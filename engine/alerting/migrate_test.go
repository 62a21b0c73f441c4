package alerting

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestMigrationReadsTheDiagnosisFromAnnotations(t *testing.T) {
	for _, test := range []struct {
		name        string
		annotations map[string]string
		want        Diagnosis
	}{
		{
			"a whole group",
			map[string]string{"cause": "stalled"},
			Diagnosis{Cause: "stalled"},
		},
		{
			"one topic",
			map[string]string{"cause": "stuck_partition", "topics": "a", "partitions": "2,10"},
			Diagnosis{Cause: "stuck_partition", Partitions: map[string][]int32{"a": {2, 10}}},
		},
		{
			"several topics",
			map[string]string{"cause": "slow_member", "topics": "a,b", "partitions": "a:1,b:0,b:2"},
			Diagnosis{Cause: "slow_member", Partitions: map[string][]int32{"a": {1}, "b": {0, 2}}},
		},
		{
			"partitions that cannot be read",
			map[string]string{"cause": "stuck_partition", "topics": "a", "partitions": "a:,x"},
			Diagnosis{Cause: "stuck_partition"},
		},
		{"no annotations", nil, Diagnosis{}},
	} {
		t.Run(test.name, func(t *testing.T) {
			if diff := cmp.Diff(test.want, Migrate(Alert{Annotations: test.annotations}).Diagnosis); diff != "" {
				t.Error(diff)
			}
		})
	}
}
