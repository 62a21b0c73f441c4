# A Microsoft Teams workflow, made from "Post to a channel when a webhook request is received".
# Teams answers 202 before it runs the workflow, so a failure shows only in the workflow's own history.
receivers:
  - name: teams
    webhook:
      url_file: teams-url
      per_minute: 4 # Teams allows a workflow 25 posts in 300 s
      body:
        type: message
        attachments:
          - contentType: application/vnd.microsoft.card.adaptive
            content:
              type: AdaptiveCard
              version: "1.2"
              body:
                # A TextRun is not read as Markdown, so a name from Kafka cannot become markup.
                - type: RichTextBlock
                  inlines: [{type: TextRun, text: "{{ .Text | inert | cut 4000 }}"}]
              actions:
                - {type: Action.OpenUrl, title: Dashboard, url: "{{ .Link | cut 2000 }}"}
