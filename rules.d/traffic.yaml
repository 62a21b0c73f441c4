rules:
  # When producers stop, every consumer has a lag of 0 and no other rule speaks. Half an hour outlasts a deploy.
  # This rule polls no topic of its own accord: it judges those that groups read.
  - alert: TrafficStopped
    scope: log
    match: {topic: ".*"}
    exclude: {topic: "__.*"}
    expr: silent_for > 30m
    keep_firing_for: 5m
    severity: warning
    annotations:
      summary: "Producers have stopped writing to {{ .topic }}"
      description: "Nothing has been written to {{ .topic }} for {{ .silent_for }}, and at this time it always is."
      next_step: >-
        Look at its producers: their last deploy, their logs, and whatever feeds them. Its consumers are not at fault.
        If the topic has been retired, give it the severity none in an override.
