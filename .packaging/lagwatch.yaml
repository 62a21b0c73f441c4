# Every key is in /usr/share/doc/lagwatch/docs/reference/config.md. With no receiver, alerts go to the journal.
clusters:
  - brokers: [127.0.0.1:9092]

rules: [rules.d]

# receivers:
#   - {name: chat, slack: {webhook_url_file: slack-url}}
