clusters:
  - name: prod
    brokers: [kafka-1:9093, kafka-2:9093]
    tls: {ca_file: ca.pem}
    sasl: {mechanism: scram-sha-512, username: lagwatch, password_file: password}
    groups: {exclude: ["console-consumer-.*"]}

overrides:
  - {match: {group: "order-.*"}, labels: {team: payments}}
  - {match: {group: "flink-.*"}, commit_interval: 10m, labels: {team: data}}

rules: [cookbook]

receivers:
  - {name: payments-pager, pagerduty: {routing_key_file: pagerduty-key}}
  - {name: pager, webhook: {url: "https://pager.example.com/hook", bearer_token_file: token}}
  - name: mail
    email: {to: [data@example.com], from: lagwatch@example.com, smtp: "mail.example.com:587"}
  - name: chat
    slack: {token_file: slack-token, app_token_file: slack-app-token, channel: "#kafka", mentions: {critical: ["@here"]}}

routes:
  - {match: {team: payments, severity: critical}, receivers: [payments-pager, chat]}
  - {match: {team: data}, receivers: [mail], continue: true}
  - {match: {severity: critical}, receivers: [pager, chat]}
  - receivers: [chat]
    repeat_interval: 24h
    mute: [{days: [sat, sun], time_zone: Europe/Berlin}]

heartbeat: {url_file: heartbeat-url}
data_dir: /var/lib/lagwatch
external_url: https://lagwatch.example.com
