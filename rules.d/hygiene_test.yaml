rule_files: [hygiene.yaml]
tests:
  - name: an ordinary group has nothing worth knowing, through a deploy that overlaps
    given: {partitions: 3, members: 3}
    steps:
      - {at: 5m, set: {members: 6}}
      - {at: 8m, set: {members: 3}}
      - {at: 30m, expect: []}

  - name: a topic that a release has dropped
    steps:
      - {at: 5m, set: {unsubscribe: true}}
      - {at: 16m, expect: [{alert: TopicAbandoned}]}

  - name: more members than partitions
    given: {partitions: 3, members: 4}
    steps:
      - {at: 11m, expect: [{alert: IdleMembers}]}

  - name: batches that take most of max.poll.interval.ms
    given: {polls: true, produce: 2, consume: 100, max_poll_interval: 1m}
    steps:
      - {at: 5m, set: {consume: 10, burst: 5000}}
      - {at: 8m, expect: [], set: {consume: 8.7}}
      - {at: 11m, expect: [{alert: PollIntervalNearlyUsed}]}

  - name: a marker that lagwatch may not look at
    steps:
      - {at: 5m, set: {produce: 0}}
      - {at: 6m, set: {marker: true}}
      - {at: 17m, expect: [{alert: TransactionMarkerAssumed}]}

  - name: a group that has always held its records for five minutes is mentioned once
    given: {hold: 5m}
    steps:
      - {at: 30m, expect: []}
      - {at: 40m, expect: [{alert: DelayAssumed}]}
      - {at: 50m, expect: []}
      - {at: 3h, expect: []}
