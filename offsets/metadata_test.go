package offsets

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func layoutOf(previous *layout, id byte, broker, epoch int32) *layout {
	return newLayout(&kmsg.MetadataResponse{Topics: []kmsg.MetadataResponseTopic{{
		Topic: kmsg.StringPtr("t"), TopicID: [16]byte{id},
		Partitions: []kmsg.MetadataResponseTopicPartition{{Leader: broker, LeaderEpoch: epoch}},
	}}}, previous)
}

func TestAStaleBrokerCannotTakeLeadershipBack(t *testing.T) {
	current := layoutOf(&layout{}, 1, 2, 5)
	if got := layoutOf(current, 1, 1, 4).leader("t", 0); got != (leader{2, 5}) {
		t.Errorf("a lower epoch gave %+v", got)
	}
	if got := layoutOf(current, 1, 3, 6).leader("t", 0); got != (leader{3, 6}) {
		t.Errorf("a higher epoch gave %+v", got)
	}
	if got := layoutOf(current, 2, 1, 0).leader("t", 0); got != (leader{1, 0}) {
		t.Errorf("a new topic of the same name gave %+v", got)
	}
}

func TestOnlyAChangedIDMeansThatATopicWasDeleted(t *testing.T) {
	w := newWatchlist()
	w.watch("t", +1)
	for i, step := range []struct {
		layout *layout
		want   []string
	}{
		{layoutOf(&layout{}, 1, 1, 0), nil},
		{&layout{}, nil},
		{layoutOf(&layout{}, 1, 1, 0), nil},
		{&layout{}, nil},
		{layoutOf(&layout{}, 2, 1, 0), []string{"t"}},
		{layoutOf(&layout{}, 2, 1, 0), nil},
	} {
		if got := w.publish(step.layout); !slices.Equal(got, step.want) {
			t.Errorf("layout %d: %v were deleted, want %v", i, got, step.want)
		}
	}
}
