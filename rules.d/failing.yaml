rules:
  # Such a group has no lag, so no other rule would notice it. The cause is named only once the failures have lasted for two minutes.
  # The rule is of the family in behind.yaml, so a group that also falls behind has one alert.
  - alert: ConsumerFailing
    expr: cause == "failing"
    clear: failure_suspects != 1 && lateness < 0.2 && lost == 0
    keep_firing_for: 1m
    family: late
    severity: critical
    annotations:
      summary: "{{ .group }} is failing on its records"

  # A topic's name may fit several groups. To page them all would wake the wrong people.
  - alert: FailuresUnattributed
    expr: failure_suspects > 1
    keep_firing_for: 10m
    severity: info
    annotations:
      summary: "{{ .group }} may be failing on its records"
      description: >-
        {{ .failure_topic }} has been getting far more records than usual. Its name fits several groups, so lagwatch cannot tell
        whether {{ .group }} writes them.
      next_step: >-
        Look for errors in its log. To be paged next time, give the group that writes that topic an override with "failure_topics".
