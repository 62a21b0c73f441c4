rule_files: [objective.yaml]
tests:
  - name: a group without an objective has no budget to burn
    steps:
      - {at: 5m, expect: [], set: {paused: true}}
      - {at: 30m, expect: []}

  - name: an outage burns the budget fast, and ends in one message
    given: {objective: {within: 30s, share: 99.9%}}
    steps:
      - {at: 10m, expect: [], set: {paused: true}}
      - {at: 11m10s, expect: []}
      - {at: 11m30s, expect: [{alert: ObjectiveBurningFast}]}
      - {at: 20m, expect: [{alert: ObjectiveBurningFast}], set: {paused: false, consume: 10000}}
      - {at: 26m, expect: []}
      - {at: 45m, expect: []}
      - {at: 75m, expect: []}

  - name: forty seconds missed in each hour burn it slowly
    given: {objective: {within: 30s, share: 99.9%}, consume: 10000}
    steps:
      - {at: 10m, set: &stop {paused: true}}
      - {at: 11m10s, set: &go {paused: false}}
      - {at: 75m, set: *stop}
      - {at: 76m10s, set: *go}
      - {at: 140m, set: *stop}
      - {at: 141m10s, set: *go}
      - {at: 205m, expect: [], set: *stop}
      - {at: 206m10s, set: *go}
      - {at: 210m, expect: [{alert: ObjectiveBurning}]}
      - {at: 240m, expect: []}
