# A DingTalk custom robot with signing. DingTalk blocks it for ten minutes if it gets over 20 messages in a minute.
receivers:
  - name: dingtalk
    webhook:
      url_file: dingtalk-url
      signature: dingtalk
      signing_secret_file: dingtalk-secret
      per_minute: 19
      status_field: errcode
      retry_codes: [-1, 130101, 410100]
      body:
        msgtype: text
        text: {content: "{{ .Text | inert | cut 4000 }}"}
