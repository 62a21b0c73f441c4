# These rules speak only for a group that an override gives an objective. A burn rate of 1 spends the budget in just the
# 28 days that it is for. The long window makes sure that enough has gone to matter, and the short one that it still goes.
rules:
  # An hour at this rate spends 2% of the budget.
  - alert: ObjectiveBurningFast
    expr: objective > 0 && burn_rate(1h) > 14 && burn_rate(5m) > 14
    severity: critical
    annotations:
      summary: "{{ .group }} is using up its objective's budget fast"

  # Six hours at this rate spend 6%. The rule leaves a burn that is still fast to the one above, so that an outage ends in one message.
  - alert: ObjectiveBurning
    expr: objective > 0 && burn_rate(6h) > 7 && burn_rate(30m) > 7 && burn_rate(1h) <= 14
    clear: burn_rate(30m) <= 7 || burn_rate(6h) <= 7
    severity: warning
    annotations:
      summary: "{{ .group }} keeps missing its objective"
