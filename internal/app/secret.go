package app

import "lagwatch/internal/config"

// A SecretOption gives a secret either directly or as the name of a file that holds it.
type SecretOption struct{ Value, File string }

// or returns the option if it is set, and otherwise the config's pair of the same two fields.
func (s SecretOption) or(value, file string) SecretOption {
	if s != (SecretOption{}) {
		return s
	}
	return SecretOption{Value: value, File: file}
}

func (s SecretOption) read() (string, error) { return config.Secret(s.Value, s.File) }
