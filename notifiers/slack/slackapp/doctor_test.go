package slackapp

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"lagwatch/internal/dispatch"
	"lagwatch/notifiers/slack"
	"lagwatch/notifiers/slack/slacktest"
)

// A setUp differs from a right one in the fields that it sets.
type setUp struct{ token, appToken, channel, scopes, refusal string }

func examine(t *testing.T, s setUp) (report string) {
	server := slacktest.Start(t)
	if s.scopes != "" {
		server.SetScopes(s.scopes)
	}
	server.Refuse("auth.test", s.refusal)
	config := slack.BotConfig{Token: cmp.Or(s.token, slacktest.BotToken), Channel: cmp.Or(s.channel, slacktest.Channel), APIURL: server.URL}
	config.AppToken = strings.TrimSuffix(cmp.Or(s.appToken, slacktest.AppToken), "none")
	bot, err := slack.NewBot(config, dispatch.ScratchNotes(""))
	must(t, err)
	for _, f := range Examine(t.Context(), bot) {
		report += fmt.Sprintf("%s %s: %s\n", f.Verdict, f.Check, f.Detail)
	}
	if messages := server.Find(); len(messages) > 0 || strings.Contains(report, "5ECRET") {
		t.Errorf("it sent %q, and said:\n%s", messages, report)
	}
	return report
}

func TestTheDoctorNamesEachMistakeAndItsCure(t *testing.T) {
	for want, s := range map[string]setUp{
		"failed bot token: Slack refused it: invalid_auth\ngive token the Bot User": {token: slacktest.AppToken},
		"failed bot token: the token is not that of a bot":                          {token: slacktest.UserToken},
		"failed bot token: Slack refused it: an unknown error":                      {refusal: "bad " + slacktest.BotToken},
		"failed scopes: no page can be sent\nadd the bot scope chat:write":          {scopes: "files:write"},
		"warning scopes: pages get no chart\nadd the bot scope files:write":         {scopes: "chat:write"},
		"warning channel: cannot tell whether the bot is in #kafka\nadd the bot":    {scopes: "chat:write,files:write"},
		"failed channel: the bot is not in #other\ncheck the name, and write this":  {channel: "#other"},
		"warning channel: the bot is not in #other, unless that is hidden":          {channel: "#other", scopes: "channels:read"},
		"ok channel: the bot is in C1":                                              {channel: "C1"},
		"warning app token: there is none":                                          {appToken: "none"},
		"failed app token: Slack refused it: invalid_auth\ngive app_token a token":  {appToken: "xapp-old-5ECRET"},
	} {
		if report := examine(t, s); !strings.Contains(report, want) {
			t.Errorf("want %q in:\n%s", want, report)
		}
	}
}

func TestAnAppMadeFromTheManifestPassesEveryCheck(t *testing.T) {
	var manifest struct {
		OAuth    struct{ Scopes struct{ Bot []string } } `yaml:"oauth_config"`
		Settings struct {
			SocketMode    bool `yaml:"socket_mode_enabled"`
			Interactivity struct {
				Enabled bool `yaml:"is_enabled"`
			}
		}
	}
	text, err := os.ReadFile("../../../docs/slack-manifest.yaml")
	must(t, err)
	must(t, yaml.Unmarshal(text, &manifest))
	report := examine(t, setUp{scopes: "," + strings.Join(manifest.OAuth.Scopes.Bot, ",")})
	if strings.Count("\n"+report, "\nok ") != 4 || !manifest.Settings.SocketMode || !manifest.Settings.Interactivity.Enabled {
		t.Errorf("%+v gave:\n%s", manifest, report)
	}
}

func TestNoErrorRevealsATokenOrATicket(t *testing.T) {
	for _, failure := range []error{
		&url.Error{Op: "Post", URL: "https://files.example.com/5ECRET", Err: errors.New("EOF")},
		errors.New(`refusing to send the token to "//files.example.com/5ECRET"`),
		errors.New("cannot dial wss://socket.example.com/?ticket=5ECRET"),
		errors.New("it echoed " + slacktest.BotToken + " and " + slacktest.AppToken),
	} {
		if said := describe(failure); said == "" || strings.Contains(said, "5ECRET") {
			t.Errorf("%v is shown as %q", failure, said)
		}
	}
}
