package offsets

import (
	"lagwatch/internal/kafka"
)

// A TopicChooser picks topics by name. It must be comparable, and must always give the same answer for one name.
type TopicChooser interface {
	Wants(topic string) bool
}

// Follow has the watermarks of some topics polled, whether or not a group reads them. It replaces the last call, and
// does not wait. The config's filter of topics still applies.
func (s *Source) Follow(topics TopicChooser) {
	if last := s.chooser.Load(); last == nil || *last != topics {
		s.chooser.Store(&topics)
		s.watchlist.requestRefresh()
	}
}

// followTopics brings the watchlist into line with the chooser. A topic that leaves the metadata stays watched
// until it has been reported as deleted.
func (s *supervisor) followTopics(metadata *kafka.Metadata) {
	chooser := s.chooser.Load()
	if chooser == nil {
		return
	}
	for topic := range s.followed {
		if s.deleted[topic] || !(*chooser).Wants(topic) {
			delete(s.followed, topic)
			s.watchlist.Watch(topic, -1)
		}
	}

	filter := s.config.Topics
	for topic := range metadata.Topics {
		if !s.followed[topic] && (*chooser).Wants(topic) && filter.Passes([]byte(topic)) {
			s.followed[topic] = true
			s.watchlist.Watch(topic, +1)
		}
	}
}
