# A Feishu or Lark custom bot with signature verification. Its body can have 20 kB.
receivers:
  - name: feishu
    webhook:
      url_file: feishu-url
      signature: feishu
      signing_secret_file: feishu-secret
      per_minute: 90
      status_field: code
      retry_codes: [11232]
      body:
        msg_type: text
        content: {text: "{{ .Text | inert | cut 3000 }}"}
