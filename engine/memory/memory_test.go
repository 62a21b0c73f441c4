package memory

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"lagwatch/engine/model"
	"lagwatch/engine/series"
)

// recalled gives a memory, and a group to which it has given a stored habit.
func recalled(t *testing.T, stored string, topics ...string) (*Memory, *model.Group) {
	t.Helper()
	var h Habit
	if err := json.Unmarshal([]byte(stored), &h); err != nil {
		t.Fatal(err)
	}
	c := model.New("c", time.Second, nil)
	c.Now = series.Timestamp(1e18)
	m := New(c)
	m.RestoreHabit("g", &h)

	g := &model.Group{Name: "g", Unsaved: true}
	m.RecallGroup(g)
	for _, topic := range topics {
		s := &model.Subscription{Group: g, Topic: &model.Topic{Name: topic}}
		m.RecallSubscription(s)
		g.Topics = append(g.Topics, s)
	}
	return m, g
}

func TestAHabitIsStoredAsItWasRead(t *testing.T) {
	const stored = `{"topics":{"t":{"learned":{"since":5,"stills":{"highs":[60,0,0,0,0],"slot_at":7,"mean":60,"count":3}}}},` +
		`"past":"{\"capacity\":{\"measured\":{\"rate\":50,\"at\":7}},\"members\":6}","team":"a"}`
	m, g := recalled(t, stored, "t")
	m.SaveIfChanged(g)
	if got := string(m.Take()["g"]); got != stored {
		t.Errorf("got  %s\nwant %s", got, stored)
	}

	m.SaveIfChanged(g)
	if changed := m.Take(); len(changed) > 0 {
		t.Errorf("it is saved again with no change: %s", changed)
	}
	m.Forget(g)
	if encoded, isListed := m.Take()["g"]; !isListed || encoded != nil {
		t.Errorf("a deleted group leaves %q", encoded)
	}
}

func TestAPastThatCannotBeReadCostsNothingElse(t *testing.T) {
	m, g := recalled(t, `{"interval_ns":60000000000,"past":"{\"members\":6,","team":"a"}`, "t")
	m.SaveIfChanged(g)
	if got := string(m.Take()["g"]); g.Team != "a" || !strings.Contains(got, `"highs":[60,`) || strings.Contains(got, "past") {
		t.Errorf("it is stored as %s", got)
	}
}

func TestAHabitOfVeryManyTopicsStillFitsInARecord(t *testing.T) {
	var topics []string
	for i := range 5000 {
		topics = append(topics, fmt.Sprintf("%0200d", i))
	}
	m, g := recalled(t, `{"interval_ns":60000000000}`, topics...)
	m.SaveIfChanged(g)
	if size := len(m.Take()["g"]); size < maxTopics || size > maxTopics*11/10 {
		t.Errorf("it takes %d bytes", size)
	}
}
