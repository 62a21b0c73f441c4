package option

import "lagwatch/internal/config"

// A Secret gives a secret either directly or as the name of a file that holds it.
type Secret struct{ Value, File string }

// Or returns the option if it is set, and otherwise the config's pair of the same two fields.
func (s Secret) Or(value, file string) Secret {
	if s != (Secret{}) {
		return s
	}
	return Secret{Value: value, File: file}
}

// Read gives the secret itself.
func (s Secret) Read() (string, error) { return config.Secret(s.Value, s.File) }
