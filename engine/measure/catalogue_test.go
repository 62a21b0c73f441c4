package measure

import (
	"maps"
	"math"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/model"
	"lagwatch/engine/normal"
	"lagwatch/rules"
)

// unmeasured gives a subject of each scope, of which nothing is known yet.
func unmeasured() map[rules.Scope]Subject {
	m := NewMeter(model.New("c", time.Second, nil), func(*model.Group) normal.Declared { return normal.Declared{} })
	unknown := model.Judged{Reading: model.UnknownReading, Settings: &model.Settings{}}
	topic := &model.Topic{Name: "t"}
	p := model.NewPosition(0, &model.PartitionLog{})
	g := &model.Group{Name: "g", Shard: &model.Shard{}, Judged: unknown}
	s := &model.Subscription{Group: g, Topic: topic, Positions: []*model.Position{p}, Judged: unknown}
	g.Topics = []*model.Subscription{s}
	return map[rules.Scope]Subject{
		rules.Group: m.Group(g), rules.Topic: m.Part(s, nil), rules.Partition: m.Part(s, p),
		rules.Log: m.Log(&model.WatchedLog{Topic: topic, Judged: unknown}),
	}
}

// A log has no group, so a signal that reads one must not be offered at that scope.
func TestEverySignalCanBeReadAtEachOfItsScopes(t *testing.T) {
	for scope, s := range unmeasured() {
		values := map[string]float64{}
		for signal, value := range s.Values() {
			values[signal.Name] = value.Number
		}
		if rate, isListed := values["produce_rate"]; s.Scope() != scope || !isListed || !math.IsNaN(rate) {
			t.Errorf("a %s is taken for a %s, with %v", scope, s.Scope(), values)
		}
		if lag, isListed := values["lag"]; isListed == (scope == rules.Log) || (isListed && !math.IsNaN(lag)) {
			t.Errorf("the lag of a %s is %v", scope, lag)
		}
	}
}

func TestLabelsNameTheSubject(t *testing.T) {
	for scope, want := range map[rules.Scope]map[string]string{
		rules.Group:     {"group": "g"},
		rules.Topic:     {"group": "g", "topic": "t"},
		rules.Partition: {"group": "g", "topic": "t", "partition": "0"},
		rules.Log:       {"topic": "t"},
	} {
		maps.Copy(want, map[string]string{"alertname": "A", "severity": "info", "cluster": "c"})
		s := unmeasured()[scope]
		if got := s.Labels(&alerting.Rule{Rule: &rules.Rule{Name: "A"}}, rules.Info); !maps.Equal(got, want) {
			t.Errorf("a %s has %v", scope, got)
		}
	}
}
