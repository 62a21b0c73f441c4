# A DingTalk custom robot with signing. More than 20 messages in a minute block it for ten.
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
