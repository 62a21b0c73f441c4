# A WeCom group robot. Its text can have 2,048 bytes.
receivers:
  - name: wecom
    webhook:
      url_file: wecom-url
      per_minute: 19
      status_field: errcode
      retry_codes: [-1, 45009]
      body:
        msgtype: text
        text: {content: "{{ .Text | inert | cut 2048 }}"}
