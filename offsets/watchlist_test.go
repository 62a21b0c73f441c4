package offsets

import (
	"maps"
	"regexp"
	"slices"
	"testing"

	"lagwatch/internal/kafka"
	"lagwatch/internal/text/pattern"
)

func TestOnlyAChangedIDMeansThatATopicWasDeleted(t *testing.T) {
	withID := func(id byte) *kafka.Metadata {
		return &kafka.Metadata{Topics: map[string]*kafka.Topic{"t": {ID: kafka.TopicID{id}}}}
	}
	without := &kafka.Metadata{}

	w := newWatchlist()
	w.Watch("t", +1)
	for i, step := range []struct {
		metadata *kafka.Metadata
		want     []string
	}{
		{withID(1), nil},
		{without, nil},
		{withID(1), nil},
		{without, nil},
		{withID(2), []string{"t"}},
		{withID(2), nil},
	} {
		if got := w.publish(step.metadata); !slices.Equal(got, step.want) {
			t.Errorf("refresh %d: %v were deleted, want %v", i, got, step.want)
		}
	}
}

func TestPartitionsAreCountedThoughUnreadOrWithoutALeader(t *testing.T) {
	s := &Source{watchlist: newWatchlist(), config: Config{Topics: pattern.Filter{Exclude: regexp.MustCompile("^scratch$")}}}
	s.watchlist.publish(&kafka.Metadata{Topics: map[string]*kafka.Topic{
		"unread":  {Leaders: []kafka.Leader{{Broker: 1}, {Broker: 2}, {Broker: kafka.NoBroker}}},
		"scratch": {Leaders: []kafka.Leader{{Broker: 1}}},
		"unborn":  {},
	}})
	if got := s.PartitionCounts(); !maps.Equal(got, map[string]int{"unread": 3}) {
		t.Errorf("the counts are %v", got)
	}
}
