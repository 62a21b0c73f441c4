# The Slack app for one lagwatch and its replicas. starting/slack.md has the steps.
display_information:
  name: lagwatch
  description: Pages you when a Kafka consumer falls behind
features:
  bot_user:
    display_name: lagwatch
    always_online: false
oauth_config:
  scopes:
    bot:
      - chat:write # pages
      - files:write # charts
      - channels:read # with groups:read, lets lagwatch doctor see whether the bot is in its channel
      - groups:read
settings:
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
  token_rotation_enabled: false
