package query

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"lagwatch/internal/api/view"
	"lagwatch/internal/text/human"
)

// A Notice is something about lagwatch itself that a reader of any answer should know.
type Notice struct {
	view.Phrase
	Page string `json:"page,omitempty"` // of the dashboard, which has the details
}

func (s *State) show() view.Phrase {
	switch {
	case s.Blind || s.Shards["blind"] > 0 || s.Reason != "":
		return view.Phrase{Text: "blind", Tone: view.Unknown}
	case !s.Ready || s.Shards["loading"] > 0:
		return view.Phrase{Text: fmt.Sprintf("%.0f%% loaded", math.Floor(100*s.Loaded))}
	default:
		return view.Phrase{Text: "ok", Tone: view.Good}
	}
}

func (s *Status) addNotices() {
	s.Notices = []Notice{}
	tell := func(isSo bool, tone view.Tone, page, format string, args ...any) {
		if isSo {
			s.Notices = append(s.Notices, Notice{view.Phrase{Text: fmt.Sprintf(format, args...), Tone: tone}, page})
		}
	}
	tell(len(s.Clusters) == 0, view.Unknown, "", "lagwatch is still connecting, so no group is judged.")
	for i := range s.Clusters {
		c := &s.Clusters[i]
		c.Shown = c.show()
		tell(c.Shown.Tone == view.Unknown, view.Unknown, "health", "Some groups of %s are not judged in full. %s", c.Cluster, c.Reason)
		tell(c.Shown.Tone == "", view.Unknown, "health", "%s is %s, so some groups are not yet judged.", c.Cluster, c.Shown.Text)
	}
	lacksReplica := slices.ContainsFunc(s.Replicas, func(r ReplicaStatus) bool { return r.Error != "" })
	tell(lacksReplica, view.Unknown, "health", "A replica does not answer, so its groups are not shown.")
	tell(len(s.FailingReceivers) > 0, view.Critical, "health", "Messages are not reaching %s.", human.List(s.FailingReceivers, 5))
	tell(s.DeliveryError != "", view.Critical, "health", "Nobody can be told of an alert, so the heartbeat has stopped.")
	tell(!s.Reload.OK, view.Warning, "rules", "A rule file or the config is broken.")
	tell(len(s.BrokenTeams) > 0, view.Warning, "rules", "The file of %s is broken.", strings.Join(s.BrokenTeams, ", and of "))
	tell(len(s.Reload.AwaitsRestart) > 0, view.Warning, "", "Changes to the config wait for a restart: %s.", strings.Join(s.Reload.AwaitsRestart, ", "))
	tell(s.StoreError != "", view.Critical, "", "State is not being saved: %s", s.StoreError)
	tell(s.HistoryError != "", view.Warning, "", "The past is not being kept: %s", s.HistoryError)
	tell(s.StateDamage != "", view.Critical, "", "%s", s.StateDamage)
}
