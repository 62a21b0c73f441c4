package engine

import "slices"

// A GroupDetail is a group with its members and partitions.
type GroupDetail struct {
	GroupView
	Members    []MemberView    `json:"members"`
	Partitions []PartitionView `json:"partitions"`
	Normal     []Envelope      `json:"normal"` // for each topic that it reads
}

// A MemberView is one consumer of a group.
type MemberView struct {
	ID       string `json:"id"`
	ClientID string `json:"client_id"`
	Host     string `json:"host"`
}

// A PartitionView is one group on one partition. A nil field is unknown or absent.
type PartitionView struct {
	Topic     string           `json:"topic"`
	Partition int32            `json:"partition"`
	Status    string           `json:"status"` // ok, stale or abandoned
	Offset    *int64           `json:"offset"`
	Start     *int64           `json:"start"`
	End       *int64           `json:"end"`
	Member    *string          `json:"member"`
	Signals   map[string]Value `json:"signals"`

	rank partitionRank
}

// A partitionRank is a partition's sort key: whether it is its group's worst, the age of its lag, and then its lag.
// The greater, the worse.
type partitionRank [3]float64

func (s *subject) rank(worst place) partitionRank {
	switch {
	case s.position == worst.position:
		return partitionRank{1}
	case s.isAbandoned():
		return partitionRank{0, nan, s.reading().lag} // NaN sorts below every number
	default:
		return partitionRank{0, s.reading().lagAge, s.reading().lag}
	}
}

// compare puts the worse of two partitions first.
func (r partitionRank) compare(other partitionRank) int { return slices.Compare(other[:], r[:]) }

// Group gives one group, with its partitions worst first.
func (e *Engine) Group(name string) (GroupDetail, bool) {
	g := e.groups[name]
	if g == nil {
		return GroupDetail{}, false
	}
	detail := GroupDetail{GroupView: e.groupView(g), Members: []MemberView{}, Partitions: []PartitionView{}, Normal: g.envelopes()}
	for _, m := range g.members {
		detail.Members = append(detail.Members, MemberView{ID: m.ID, ClientID: m.ClientID, Host: m.Host})
	}
	// The views are made topic by topic and sorted afterwards, so that each topic is sorted only once for its skews.
	worst := e.worstPlace(g)
	for _, s := range e.partitionSubjects(g) {
		view := e.partitionView(s)
		view.rank = s.rank(worst)
		detail.Partitions = append(detail.Partitions, view)
	}
	slices.SortStableFunc(detail.Partitions, func(a, b PartitionView) int { return a.rank.compare(b.rank) })
	return detail, true
}

func (e *Engine) partitionSubjects(g *group) []subject {
	return slices.DeleteFunc(slices.Collect(e.subjects(g)), func(s subject) bool { return s.position == nil })
}

func (e *Engine) partitionView(s subject) PartitionView {
	p := s.position
	view := PartitionView{Topic: s.subscription.topic.name, Partition: p.partition, Status: "ok", Signals: s.values()}
	if s.isAbandoned() {
		view.Status = "abandoned"
	} else if !e.isFresh(p.log) {
		view.Status = "stale"
	}
	if p.committed {
		view.Offset = new(p.offset)
	}
	if p.log.Known() {
		view.Start = new(p.log.Start)
		view.End = new(p.log.End)
	}
	if p.owner != nil {
		view.Member = new(p.owner.ID)
	}
	return view
}

// A SubscriptionView is what names one topic of one group.
type SubscriptionView struct {
	Group, Topic string
	Partitions   int               // one more than the highest that it is known to read
	Labels       map[string]string // from overrides; they must not be changed
}

// Subscriptions lists the topics of every group, in no order.
func (e *Engine) Subscriptions() (views []SubscriptionView) {
	for _, g := range e.groups {
		for _, s := range g.topics {
			view := SubscriptionView{Group: g.name, Topic: s.topic.name, Labels: s.labels}
			if last := len(s.positions) - 1; last >= 0 {
				view.Partitions = int(s.positions[last].partition) + 1
			}
			views = append(views, view)
		}
	}
	return views
}

// A PositionView is the main numbers of one group on one partition. It costs far less than a PartitionView.
type PositionView struct {
	Cluster, Group, Topic    string
	Partition                int32
	Committed                bool
	Offset, Start, End       int64
	Lag, Behind              float64
	ProduceRate, ConsumeRate float64 // NaN if unknown
}

// Positions lists, in no order, the partitions of every group whose commits and watermarks are up to date.
func (e *Engine) Positions() []PositionView {
	views := make([]PositionView, 0, e.stats.Partitions)
	for _, g := range e.groups {
		if !e.canJudge(g.shard) {
			continue
		}
		for _, s := range g.topics {
			for _, p := range s.positions {
				if p.reading.fresh && e.isFresh(p.log) {
					views = append(views, e.positionView(s, p))
				}
			}
		}
	}
	return views
}

func (e *Engine) positionView(s *subscription, p *position) PositionView {
	return PositionView{
		Cluster:     e.cluster,
		Group:       s.group.name,
		Topic:       s.topic.name,
		Partition:   p.partition,
		Committed:   p.committed,
		Offset:      p.offset,
		Start:       p.log.Start,
		End:         p.log.End,
		Lag:         p.reading.lag,
		Behind:      p.reading.behind,
		ProduceRate: p.reading.produceRate,
		ConsumeRate: p.reading.consumeRate,
	}
}
