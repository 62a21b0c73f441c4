package offsets

import (
	"context"
	"maps"
	"slices"
	"sync"

	"lagwatch/internal/kafka"
)

// The metadata leaves out a topic that has been deleted, one that lagwatch may not describe, and a new one that this
// broker has yet to hear of. Only the first may end its groups' alerts.

// warnAfter is how many refreshes in a row must lack a topic, since a new one can miss one or two.
const warnAfter = 3

// checkUnlistedTopics reports the watched topics that have been deleted, and says once of the others that are not in
// the metadata that they cannot be seen.
func (s *supervisor) checkUnlistedTopics(ctx context.Context, metadata *kafka.Metadata) {
	unlisted := map[string]int{}
	deleted := map[string]bool{}
	for _, topic := range s.watchlist.topics() {
		switch {
		case metadata.Topics[topic] != nil:
		case s.deleted[topic]:
			deleted[topic] = true
		default:
			unlisted[topic] = s.unlisted[topic] + 1
		}
	}
	for _, topic := range s.unknownToAllBrokers(ctx, slices.Sorted(maps.Keys(unlisted))) {
		if unlisted[topic] == 1 { // a broker may be starting, so they are asked again in a moment
			s.watchlist.requestRefresh()
			continue
		}
		delete(unlisted, topic)
		deleted[topic] = true
		s.config.Log.Info("a watched topic has been deleted", "topic", topic)
		s.queue.push(Event{Kind: KindTopicDeleted, Topic: topic})
	}
	s.unlisted = unlisted
	s.deleted = deleted

	hidden := slices.DeleteFunc(slices.Sorted(maps.Keys(unlisted)), func(topic string) bool { return unlisted[topic] != warnAfter })
	if len(hidden) > 0 {
		s.config.Log.Warn(
			"groups have offsets on topics that lagwatch cannot see, so their lag there is unknown; grant it Describe on them",
			"topics", len(hidden), "first", hidden[:min(len(hidden), 10)])
	}
}

// unknownToAllBrokers returns those of some topics that do not exist, by the word of every broker that answers.
func (s *supervisor) unknownToAllBrokers(ctx context.Context, topics []string) []string {
	if len(topics) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, kafka.LookupTimeout)
	defer cancel()

	var mu sync.Mutex
	var asking sync.WaitGroup
	answers := 0
	votes := map[string]int{}
	for _, workers := range s.brokerWorkers {
		asking.Go(func() {
			unknown, err := workers.broker.UnknownTopics(ctx, topics)
			if err != nil {
				return
			}
			mu.Lock()
			defer mu.Unlock()
			answers++
			for _, topic := range unknown {
				votes[topic]++
			}
		})
	}
	asking.Wait()
	return slices.DeleteFunc(topics, func(topic string) bool { return answers == 0 || votes[topic] < answers })
}

// takeReturnedTopics gives the topics that were reported as deleted, and are back. Any commits on them must be reported again.
func (s *supervisor) takeReturnedTopics(metadata *kafka.Metadata) (returned []string) {
	for topic := range s.deleted {
		if metadata.Topics[topic] != nil {
			delete(s.deleted, topic)
			returned = append(returned, topic)
		}
	}
	return returned
}
