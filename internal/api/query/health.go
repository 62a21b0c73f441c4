package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/api/view"
	"lagwatch/internal/replica"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/notifiers/outbox"
	"lagwatch/offsets"
)

// ReloadStatus says how the last reading of the rules and the config went.
type ReloadStatus struct {
	At       time.Time          `json:"at"`
	OK       bool               `json:"ok"`
	Problems []*yamldoc.Problem `json:"problems"` // errors and warnings
	Failures int64              `json:"failures"` // since the process started

	AwaitsRestart []string `json:"awaits_restart,omitempty"` // the config's keys that have changed, and do not reload
}

// RecordReload notes that the rules and the config have been read. err holds their mistakes, if there were any.
func (s *Set) RecordReload(err error, warnings []*yamldoc.Problem) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reload.At = now()
	s.reload.OK = err == nil
	s.reload.Problems = append(yamldoc.Problems(err), warnings...)
	if err != nil {
		s.reload.Failures++
	}
}

// RecordAwaitsRestart notes which of the config's keys differ from those in force until a restart.
func (s *Set) RecordAwaitsRestart(keys []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reload.AwaitsRestart = keys
}

// ReloadStatus says how this process's last reload went.
func (s *Set) ReloadStatus() ReloadStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reload
}

// A State says how much of one cluster has loaded and can be read.
type State struct {
	Cluster string         `json:"cluster"`
	Ready   bool           `json:"ready"`
	Blind   bool           `json:"blind"`
	Loaded  float64        `json:"loaded"` // from 0 to 1
	Shards  map[string]int `json:"shards"` // how many are in each state
	Groups  int            `json:"groups"`
	Reason  string         `json:"reason,omitempty"` // what cannot be read, and why
	Shown   view.Phrase    `json:"shown"`

	Stats engine.Stats `json:"-"` // of this process alone
}

// State asks the cluster's loop every time, so a loop that is stuck is never called healthy.
func (w *Watched) State(ctx context.Context) (State, error) {
	state := State{Cluster: w.Name, Shards: map[string]int{}}
	err := w.loop.Query(ctx, func(e *engine.Engine) {
		state.Ready = e.Cluster.Ready
		state.Stats = e.Stats()
	})
	state.Blind = state.Stats.Blind
	state.Reason = state.Stats.BlindReason
	state.Loaded = state.Stats.Loaded
	state.Groups = state.Stats.Groups
	for shardState, n := range state.Stats.Shards {
		state.Shards[shardState.String()] = n
	}
	return state, err
}

func (s *State) shardCount() (count int) {
	for _, n := range s.Shards {
		count += n
	}
	return count
}

// add takes in another replica's part of the same cluster.
func (s *State) add(other State) {
	ownShards := float64(s.shardCount())
	otherShards := float64(other.shardCount())
	s.Loaded = (s.Loaded*ownShards + other.Loaded*otherShards) / max(1, ownShards+otherShards)
	s.Ready = s.Ready && other.Ready
	s.Blind = s.Blind || other.Blind
	s.Reason = cmp.Or(s.Reason, other.Reason)
	s.Groups += other.Groups
	for shardState, n := range other.Shards {
		s.Shards[shardState] += n
	}
}

func (s *Set) states(ctx context.Context) ([]State, error) {
	states := []State{}
	for _, w := range s.All() {
		state, err := w.State(ctx)
		if err != nil {
			return nil, err
		}
		states = append(states, state)
	}
	return states, nil
}

// CheckAlive returns an error unless every loop of this process answers.
func (s *Set) CheckAlive(ctx context.Context) error {
	_, err := s.states(ctx)
	return err
}

// CheckReady returns an error unless this process has loaded its part of every cluster.
func (s *Set) CheckReady(ctx context.Context) error {
	states, err := s.states(ctx)
	if err != nil {
		return err
	}
	if len(states) < s.Expected {
		return errors.New("connecting")
	}
	for _, state := range states {
		if !state.Ready {
			return fmt.Errorf("%s is %.0f%% loaded; shards: %d live, %d loading, %d unreadable",
				state.Cluster, 100*state.Loaded, state.Shards["live"], state.Shards["loading"], state.Shards["blind"])
		}
	}
	return nil
}

// JudgesAll reports whether this process has loaded its part of every cluster, and can still read all of it.
func (s *Set) JudgesAll(ctx context.Context) bool {
	states, err := s.states(ctx)
	if err != nil || len(states) != s.Expected {
		return false
	}
	return !slices.ContainsFunc(states, func(state State) bool {
		return !state.Ready || state.Blind || state.Stats.Shards[offsets.Blind] > 0
	})
}

// whyUnseen says why some of the groups that a query covers may be unknown. It is empty if all are known.
func (s *Set) whyUnseen(ctx context.Context, q Query) string {
	states, err := s.states(ctx)
	if err != nil {
		return err.Error()
	}
	if len(states) < s.Expected && q.Cluster == "" {
		return errConnecting.Error()
	}
	for _, other := range GetStatus.askPeers(ctx, s, q) { // the caller has already met any replica that does not answer
		states = append(states, other.Body.Clusters...)
	}
	for _, state := range states {
		switch {
		case q.Cluster != "" && q.Cluster != state.Cluster:
		case state.Reason != "":
			return state.Reason
		case !state.Ready || state.Shards[offsets.Loading.String()] > 0:
			return fmt.Sprintf("%s is still loading.", state.Cluster)
		}
	}
	return ""
}

// Status is the health of lagwatch itself.
type Status struct {
	Clusters   []State         `json:"clusters"`
	Reload     ReloadStatus    `json:"reload"`
	StoreError string          `json:"store_error"` // why state is not being saved; empty if it is
	Replicas   []ReplicaStatus `json:"replicas"`    // this one first

	BrokenTeams   []string `json:"broken_teams,omitempty"`   // those whose files have a mistake
	HistoryError  string   `json:"history_error"`            // why history or incidents are not being kept; empty if they are
	DeliveryError string   `json:"delivery_error,omitempty"` // why nobody can be told of an alert
	StateDamage   string   `json:"state_damage"`             // what became of a state file that was damaged at the start; else empty

	FailingReceivers []string `json:"failing_receivers,omitempty"`
	Notices          []Notice `json:"notices"` // all that is wrong, in words
}

// A ReplicaStatus says how much work one replica has.
type ReplicaStatus struct {
	replica.Peer
	Groups int    `json:"groups"`
	Shards int    `json:"shards"`
	Error  string `json:"error"` // why it cannot be asked
}

// GetStatus covers every cluster. A failed reload or a failing store on any replica shows in the answer, and a replica
// that does not answer shows in its own row. The server adds to the answer, and so gives it a route itself.
var GetStatus = (&Question[Query, Status]{path: "status", params: clusterOnly, answer: (*Set).status, merge: (*Status).add}).inWords((*Status).addNotices)

func (s *Set) status(ctx context.Context, _ Query) (Status, error) {
	states, err := s.states(ctx)
	if err != nil {
		return Status{}, err
	}
	status := Status{Clusters: states, Reload: s.ReloadStatus(), Replicas: []ReplicaStatus{}, StateDamage: s.StateDamage}
	for _, team := range s.TeamFiles() {
		if !team.OK {
			status.BrokenTeams = append(status.BrokenTeams, team.Name)
		}
	}
	for name, stats := range s.Dispatcher.Receivers() {
		if stats.State == outbox.Failing {
			status.FailingReceivers = union(status.FailingReceivers, []string{name})
		}
	}
	if err := s.Dispatcher.StoreErr(); err != nil {
		status.StoreError = err.Error()
	}
	if err := s.Dispatcher.Archive().Err(); err != nil {
		status.HistoryError = err.Error()
	}
	if err := s.Dispatcher.DeliveryErr(); err != nil {
		status.DeliveryError = err.Error()
	}
	if views := s.Replicas().Clusters; len(views) > 0 {
		status.Replicas = append(status.Replicas, newReplicaStatus(views[0].Self, states, nil))
	}
	return status, nil
}

func (s *Status) add(answer replica.Answer[Status]) {
	other := answer.Body
	s.Replicas = append(s.Replicas, newReplicaStatus(answer.Peer, other.Clusters, answer.Err))
	if !answer.Found {
		return
	}
	s.StoreError = cmp.Or(s.StoreError, other.StoreError)
	s.HistoryError = cmp.Or(s.HistoryError, other.HistoryError)
	s.DeliveryError = cmp.Or(s.DeliveryError, other.DeliveryError)
	s.StateDamage = cmp.Or(s.StateDamage, other.StateDamage)
	s.FailingReceivers = union(s.FailingReceivers, other.FailingReceivers)
	s.BrokenTeams = union(s.BrokenTeams, other.BrokenTeams)
	awaitsRestart := union(s.Reload.AwaitsRestart, other.Reload.AwaitsRestart)
	if s.Reload.OK && !other.Reload.OK {
		s.Reload = other.Reload
	}
	s.Reload.AwaitsRestart = awaitsRestart
	for _, part := range other.Clusters {
		i := slices.IndexFunc(s.Clusters, func(state State) bool { return state.Cluster == part.Cluster })
		if i >= 0 {
			s.Clusters[i].add(part)
		}
	}
}

func newReplicaStatus(peer replica.Peer, states []State, err error) ReplicaStatus {
	status := ReplicaStatus{Peer: peer}
	for _, state := range states {
		status.Groups += state.Groups
		status.Shards += state.shardCount()
	}
	if err != nil {
		status.Error = err.Error()
	}
	return status
}
