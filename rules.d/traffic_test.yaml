rule_files: [traffic.yaml]
tests:
  - name: a topic that has been busy day and night falls silent
    given: {produce: 1, commit_every: 1m}
    steps:
      - {at: 74h, set: {produce: 0}}
      - {at: 74h29m, expect: []}
      - {at: 74h32m, expect: [{alert: TrafficStopped}]}
      - {at: 76h, set: {produce: 1}}
      - {at: 76h6m, expect: []}

  - name: a few hours do not show that a topic is always written to
    given: {produce: 1, commit_every: 1m}
    steps:
      - {at: 9h, set: {produce: 0}}
      - {at: 11h, expect: []}
