package offsets

import "testing"

func TestAGroupsShardIsKafkas(t *testing.T) {
	for name, want := range map[string]int32{"orders": 31, "my-group": 12, "polygenelubricants": 0} {
		if got := ShardOf(name, 50); got != want {
			t.Errorf("%s is on %d, want %d", name, got, want)
		}
	}
}
