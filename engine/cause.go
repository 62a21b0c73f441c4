package engine

import "slices"

type cause uint8

const (
	causeNone cause = iota
	causeDataLoss
	causeAheadOfLog
	causeRewound
	causeOpenTransaction
	causeRebalanceLoop
	causeNoMembers
	causeHotPartition
	causeTrafficSurge
	causeIntermittent
	causeStalled
	causeSlowMember
	causeStuckPartition
	causeSlowConsumer
	causeUnknown
)

var causeNames = [...]string{
	"none", "data_loss", "ahead_of_log", "rewound", "open_transaction", "rebalance_loop", "no_members", "hot_partition",
	"traffic_surge", "intermittent", "stalled", "slow_member", "stuck_partition", "slow_consumer", "unknown",
}

func (c cause) String() string { return causeNames[c] }

func (c cause) hasPlaces() bool {
	return slices.Contains([]cause{causeDataLoss, causeAheadOfLog, causeRewound, causeOpenTransaction, causeHotPartition, causeSlowMember, causeStuckPartition}, c)
}

// A test says whether the evidence fits a cause, and where the cause lies if in particular places.
type test func(*evidence) (fits bool, places []place)

// tests are tried in the order of their causes.
var tests = [...]test{
	causeDataLoss:        losesData,
	causeAheadOfLog:      isAheadOfLog,
	causeRewound:         wasRewound,
	causeOpenTransaction: waitsForTransaction,
	causeRebalanceLoop:   keepsRebalancing,
	causeNoMembers:       lostItsMembers,
	causeHotPartition:    hasHotPartition,
	causeTrafficSurge:    isOutrun,
	causeIntermittent:    stopsAndStarts,
	causeStalled:         isStalled,
	causeSlowMember:      hasSlowMember,
	causeStuckPartition:  hasStuckPartition,
	causeSlowConsumer:    hasSlowed,
}

func found(places []place) (bool, []place) { return len(places) > 0, places }

func losesData(ev *evidence) (bool, []place) {
	return found(filter(ev.all, func(p place) bool { return p.reading.lost > 0 }))
}

func isAheadOfLog(ev *evidence) (bool, []place) {
	return found(filter(ev.all, func(p place) bool { return p.aheadBy() > 0 }))
}

func wasRewound(ev *evidence) (bool, []place) {
	return found(filter(ev.lagging, func(p place) bool { return p.offset < p.rewoundFrom }))
}

func waitsForTransaction(ev *evidence) (bool, []place) {
	return found(filter(ev.lagging, func(p place) bool {
		l := p.log
		// The offset just before the stable one can be a marker, which a consumer need not commit.
		reached := p.offset <= l.stable && l.records(p.offset, l.stable) <= 1
		return reached && l.stable < l.end && l.ends.last().at-l.stableAt >= 30*second
	}))
}

// keepsRebalancing counts only members lost since the trouble began, so a deploy before it is
// not blamed, nor members added to cure it. The loop is over once two turns are missed.
func keepsRebalancing(ev *evidence) (bool, []place) {
	losses := ev.rebalances.losses
	turn := max(losses[0]-losses[1], losses[1]-losses[2])
	return losses[2] >= ev.onset && ev.now-losses[0] <= max(90*second, 2*turn), nil
}

func lostItsMembers(ev *evidence) (bool, []place) {
	return ev.hadMembers && len(ev.members) == 0 && ev.reading.lag > 0, nil
}

// hasHotPartition lets a hot partition's owner lag on its others too, unless they have surged as well.
func hasHotPartition(ev *evidence) (bool, []place) {
	hot := filter(ev.lagging, func(p place) bool {
		now := ev.flow(p)
		return ev.trafficSkew(p) >= 2 && now.produce > now.consume && now.consume > 0 && !(now.consume < 0.7*now.consumeBefore)
	})
	owners := ownersOf(hot)
	others := filter(ev.lagging, func(p place) bool { return !slices.Contains(hot, p) })
	elsewhere := slices.ContainsFunc(others, func(p place) bool { return owners[p.owner] == nil })
	if elsewhere || (len(others) > 0 && ev.flow(others...).rise() >= 0.5) {
		return false, nil
	}
	return found(hot)
}

func isOutrun(ev *evidence) (bool, []place) {
	f := ev.flow(ev.lagging...)
	return f.rise() >= 0.1 && f.fall() < min(0.15, f.rise()/2), nil
}

// stopsAndStarts needs a second stop. One that goes on far longer than the first is a stall.
func stopsAndStarts(ev *evidence) (bool, []place) {
	s, still := &ev.stops, ev.now-ev.advancedAt
	again := s.restarted[1] > ev.onset || s.length > 0 || still >= ev.shortestStop()
	overlong := still > min(2*s.longest, max(3*minute, 4*ev.interval()))
	over := ev.now-s.restarted[0] > max(5*minute, 2*(s.restarted[0]-max(ev.onset, s.restarted[1])))
	return s.restarted[0] > ev.onset && again && !overlong && !over, nil
}

// isStalled does not fit when records wait on just one of several partitions: the rest
// stand still only because they have nothing to read.
func isStalled(ev *evidence) (bool, []place) {
	if !ev.allStandStill() || (len(ev.lagging) == 1 && len(ev.all) > 1) {
		return false, nil
	}
	// Members that hang together still make their last commits apart.
	slack := ev.interval() + 10*second
	noneMovedSince := ev.advancedAt <= ev.now-instant(ev.reading.stalledFor*float64(second))+slack
	noneLeft := len(filter(ev.well, func(p place) bool { return p.reading.produceRate > 0 })) == 0 && len(ownersOf(ev.lagging)) == len(ownersOf(ev.all))
	return noneMovedSince || noneLeft, nil
}

// hasSlowMember leaves to stuck_partition a member that is well but for a partition that stands still.
func hasSlowMember(ev *evidence) (bool, []place) {
	suspect := ev.lagging[0].owner
	if stuck, _ := hasStuckPartition(ev); stuck || suspect == nil {
		return false, nil
	}
	for _, blames := range []func(place) bool{
		func(p place) bool { return p.owner == suspect },
		func(p place) bool { return p.owner != nil && p.owner.Host == suspect.Host },
	} {
		if len(filter(ev.lagging, blames)) == len(ev.lagging) && len(filter(ev.well, blames)) < len(ev.well) {
			return found(ev.lagging)
		}
	}
	return false, nil
}

// hasStuckPartition needs the owner of several that stand still to have moved on another since.
func hasStuckPartition(ev *evidence) (bool, []place) {
	if !ev.allStandStill() {
		return false, nil
	}
	well := ownersOf(ev.well)
	for owner, stuck := range ownersOf(ev.lagging) {
		movedSince := func(p place) bool { return (ev.now - p.advancedAt).seconds() < stuck[0].reading.stalledFor-10 }
		if len(stuck) > 1 && !slices.ContainsFunc(well[owner], movedSince) {
			return false, nil
		}
	}
	return found(ev.lagging)
}

func hasSlowed(ev *evidence) (bool, []place) {
	f := ev.flow(ev.lagging...)
	widely := 2*len(ownersOf(ev.lagging)) >= len(ownersOf(filter(ev.all, func(p place) bool { return p.reading.produceRate > 0 })))
	return widely && f.fall() > max(0.005, f.rise()/2), nil
}
