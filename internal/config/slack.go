package config

import (
	"errors"
	"regexp"
	"strings"

	"lagwatch/notifiers"
	"lagwatch/notifiers/slack"
	"lagwatch/rules"
)

// Slack configures a Slack receiver, with either an incoming webhook, or a bot's token and a channel.
type Slack struct {
	WebhookURL     string                      `yaml:"webhook_url"`
	WebhookURLFile string                      `yaml:"webhook_url_file"`
	Token          string                      `yaml:"token" jsonschema_description:"a bot's, with the scope chat:write; gives each incident a thread"`
	TokenFile      string                      `yaml:"token_file"`
	AppToken       string                      `yaml:"app_token" jsonschema_description:"the app's, with the scope connections:write; gives pages their buttons"`
	AppTokenFile   string                      `yaml:"app_token_file"`
	Channel        string                      `yaml:"channel"`
	Mentions       map[rules.Severity][]string `yaml:"mentions" jsonschema_description:"for each severity: @here, @channel, or ids of users and user groups"`
	APIURL         string                      `yaml:"api_url"`
}

const longestAppToken = 1000

var appTokenSyntax = regexp.MustCompile(`^xapp-[!-~]+$`)

func (s *Slack) check(f *File) {
	f.checkOptionalSecret("webhook_url", &s.WebhookURL, &s.WebhookURLFile)
	f.checkOptionalSecret("token", &s.Token, &s.TokenFile)
	f.checkOptionalSecret("app_token", &s.AppToken, &s.AppTokenFile)

	hasWebhook := s.WebhookURL != "" || s.WebhookURLFile != ""
	hasToken := s.Token != "" || s.TokenFile != ""
	isWebhook := hasWebhook && !hasToken && s.Channel == ""
	isBot := hasToken && !hasWebhook && s.Channel != ""
	if !isWebhook && !isBot {
		f.fail(s, `slack needs either webhook_url, or token and channel; put a channel that starts with # in quotes`)
	}
	if isWebhook && s.AppToken+s.AppTokenFile != "" {
		f.fail(s, "an incoming webhook cannot have buttons; leave out app_token, or give token and channel in place of webhook_url")
	}
}

func (s *Slack) open(o *opener) (notifiers.Receiver, error) {
	if s.Channel == "" {
		return slack.NewWebhook(o.secret(s.WebhookURL, s.WebhookURLFile, placeholderURL), s.Mentions, o.guard)
	}
	appToken := strings.TrimSpace(o.secret(s.AppToken, s.AppTokenFile, ""))
	if appToken != "" && (len(appToken) > longestAppToken || !appTokenSyntax.MatchString(appToken)) {
		o.errs = append(o.errs, errors.New("app_token must start with xapp-, and have at most 1,000 characters; "+
			"make one under App-Level Tokens, on the app's page Basic Information"))
	}
	bot, err := slack.NewBot(slack.BotConfig{
		Token:    o.secret(s.Token, s.TokenFile, "token"),
		AppToken: appToken,
		Channel:  s.Channel,
		Mentions: s.Mentions,
		APIURL:   s.APIURL,
		Guard:    o.guard,
	}, o.notes)
	if err != nil {
		return notifiers.Receiver{}, err
	}
	o.bot = bot
	return bot.Receiver(), nil
}

func (s *Slack) holdsSecret() bool {
	return s.WebhookURL+s.Token+s.AppToken != "" || hasCredentials(s.APIURL)
}
