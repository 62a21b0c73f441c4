package option

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestAnOptionWinsOverBothFormsOfTheConfigsSecret(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte("in a file"), 0o600); err != nil {
		t.Fatal(err)
	}
	for i, c := range []struct {
		secret Secret
		want   string
	}{
		{Secret{}.Or("configured", ""), "configured"},
		{Secret{}.Or("", path), "in a file"},
		{Secret{Value: "given"}.Or("", path), "given"},
		{Secret{File: path}.Or("configured", ""), "in a file"},
	} {
		if got, err := c.secret.Read(); got != c.want || err != nil {
			t.Errorf("case %d gives %q and %v, want %q", i, got, err, c.want)
		}
	}
}

func TestAWrongOptionIsKnownInsideAnotherError(t *testing.T) {
	err := fmt.Errorf("cluster shop: %w", Errorf("--poll is %d", 0))
	if !errors.As(err, &Error{}) || err.Error() != "cluster shop: --poll is 0" {
		t.Errorf("got %#v", err)
	}
}
