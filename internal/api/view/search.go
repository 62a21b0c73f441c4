package view

import (
	"strings"

	"lagwatch/engine/model"
)

// Find says which of a group's topics, hosts or clients has some text in its name. The text is in lower case.
func Find(g *model.Group, search string) string {
	if search == "" {
		return ""
	}
	for _, s := range g.Topics {
		if strings.Contains(strings.ToLower(s.Topic.Name), search) {
			return "topic " + s.Topic.Name
		}
	}
	for _, m := range g.Members {
		switch {
		case strings.Contains(strings.ToLower(m.Host), search):
			return "host " + m.Host
		case strings.Contains(strings.ToLower(m.ClientID), search):
			return "client " + m.ClientID
		}
	}
	return ""
}
