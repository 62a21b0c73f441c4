package app

import (
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"net"
	"os"
	"path/filepath"

	"lagwatch/internal/app/client"
)

// makeToken does nothing for a server that was given one. It uses a folder's token again, so that browsers stay signed in.
// If that folder is empty or cannot be written, it uses a temporary one, which close removes.
func (s *httpServer) makeToken(dir string, log *slog.Logger) {
	if s.config.Token != "" {
		return
	}
	own, _ := client.ReadOwnToken(filepath.Join(dir, client.TokenFileName))
	if dir == "" || own.Token == "" {
		own.Token = rand.Text()
	}
	own.Listen = s.listener.Addr().(*net.TCPAddr).AddrPort()
	own.URL = s.config.ExternalURL
	s.config.Token = own.Token
	s.signInLink = own.Link()

	data, _ := json.Marshal(own) // none of its types can fail to marshal
	write := func(dir string) error {
		s.config.TokenFile, _ = filepath.Abs(filepath.Join(dir, client.TokenFileName)) // without a working folder, the write fails
		return os.WriteFile(s.config.TokenFile, data, 0o600)
	}
	if dir != "" && write(dir) == nil {
		return
	}
	var err error
	s.temporaryDir, err = os.MkdirTemp("", "lagwatch-")
	if err == nil {
		err = write(s.temporaryDir)
	}
	if err != nil {
		log.Warn("cannot keep an API token, so no command can add a silence; give one with --api-token-file", "error", err)
	}
}
