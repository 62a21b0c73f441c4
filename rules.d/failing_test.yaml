rule_files: [failing.yaml]
tests:
  - name: it keeps up by passing every record to its dead-letter topic
    given: {partitions: 3}
    steps:
      - {at: 0s, set: {dead_letters: 0.02}}
      - {at: 10m, set: {dead_letters: 1}}
      - {at: 12m, expect: []}
      - {at: 12m40s, expect: [{alert: ConsumerFailing, annotations: {cause: failing}}]}
      - {at: 20m, set: {dead_letters: 0.02}}
      - {at: 22m30s, expect: []}

  - name: two groups read the topic, and either may be the one that fails
    given: {twin: other}
    steps:
      - {at: 0s, set: {dead_letters: 0}}
      - {at: 10m, set: {dead_letters: 1}}
      - at: 13m
        expect: [{alert: FailuresUnattributed, labels: {group: group}}, {alert: FailuresUnattributed, labels: {group: other}}]
