package demo

import (
	"bytes"
	"maps"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/internal/pipeline"
	"lagwatch/notifiers"
	"lagwatch/notifiers/incident"
	"lagwatch/notifiers/policy"
	"lagwatch/offsets/recording"
	builtin "lagwatch/rules.d"
)

// A trouble is what a group's open incident says.
type trouble struct {
	Cause, Origin, Related string
	InStorm                bool
}

// A scene is what is open at one time.
type scene struct {
	Storms   []int              // the number of groups in each
	Troubles map[string]trouble // by group
}

// sceneAt judges the recording by the built-in rules, up to some time into it.
func sceneAt(t *testing.T, into time.Duration) scene {
	reader, err := recording.NewReader("demo", bytes.NewReader(Recording))
	if err != nil {
		t.Fatal(err)
	}
	shipped, err := builtin.Rules(measure.Catalogue)
	if err != nil {
		t.Fatal(err)
	}
	related := map[string]string{}
	loop := pipeline.New(pipeline.Config{
		Engine:  engine.Config{Cluster: reader.Header().Cluster, Poll: reader.Header().Poll, Rules: shipped},
		Routing: policy.Routing{Receivers: []string{"webhook"}},
		Send:    func(m notifiers.Message) { related[m.Group] = m.Alerts[0].Annotations["related"] },
	})
	end := reader.Start().Truncate(time.Second).Add(into)
	for step, err := range pipeline.Steps(reader, pipeline.FileBatch) {
		if err != nil {
			t.Fatal(err)
		}
		if step.At.After(end) {
			break
		}
		loop.Step(step)
	}

	s := scene{Troubles: map[string]trouble{}}
	loop.Use(func(b *incident.Book) {
		for _, open := range b.Open() {
			switch {
			case open.IsStorm():
				s.Storms = append(s.Storms, open.Groups)
			case open.Storm != "":
				s.Troubles[open.Group] = trouble{Cause: open.Cause, Origin: open.Origin, InStorm: true}
			default:
				s.Troubles[open.Group] = trouble{Cause: open.Cause, Origin: open.Origin, Related: related[open.Group]}
			}
		}
	})
	return s
}

func TestTheWorstMomentHasAStormAndASharedOriginBesideTheOtherIncidents(t *testing.T) {
	const host = "host 192.0.2.221"
	stalled := trouble{Cause: "stalled", InStorm: true}
	shared := map[string]trouble{
		"price-publisher": {Cause: "slow_member", Origin: host, Related: "recommender,route-planner"},
		"recommender":     {Cause: "slow_member", Origin: host, Related: "price-publisher,route-planner"},
		"route-planner":   {Cause: "slow_member", Origin: host, Related: "price-publisher,recommender"},

		"address-validator": stalled,
		"consent-keeper":    stalled,
		"coupon-auditor":    stalled,
		"crm-exporter":      stalled,
		"gift-card-issuer":  stalled,
		"loyalty-points":    stalled,
		"rating-aggregator": stalled,
		"referral-tracker":  stalled,
		"returns-desk":      stalled,
		"review-moderator":  stalled,
		"tax-reporter":      stalled,
		"welcome-mailer":    stalled,
	}
	all := map[string]trouble{
		"click-counter":   {Cause: "hot_partition"},
		"image-resizer":   {Cause: "slow_consumer"}, // an incident keeps the cause that it opened with
		"invoice-writer":  {Cause: "slow_consumer"},
		"order-processor": {Cause: "stuck_partition"},
		"parcel-tracker":  {Cause: "traffic_surge", Origin: "group parcel-checker"},
		"sms-sender":      {Cause: "no_members"},
	}
	maps.Copy(all, shared)

	for into, want := range map[time.Duration]scene{
		worstMoment:                 {Storms: []int{12}, Troubles: all},
		worstMoment + 9*time.Minute: {Storms: []int{12}, Troubles: shared},
		time.Hour:                   {Troubles: map[string]trouble{}},
	} {
		if diff := cmp.Diff(want, sceneAt(t, into)); diff != "" {
			t.Errorf("%s into the recording (-want +got):\n%s", into, diff)
		}
	}
}
