package config

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestEachKindOfFileRefusesWhatItCannotBe(t *testing.T) {
	dir := t.TempDir()
	pipe := filepath.Join(dir, "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	for _, path := range []string{write(t, dir, "huge", strings.Repeat("#", 1<<20+1)), "/dev/zero", dir, pipe} {
		t.Setenv("AWS_SHARED_CREDENTIALS_FILE", path)
		_, secretErr := Secret("", path)
		_, configErr := Load(path)
		_, tlsErr := (&TLS{CAFile: path}).Load()
		_, awsErr := awsIdentity{}.credentials(t.Context(), "eu-west-1")
		for i, err := range []error{secretErr, configErr, tlsErr, awsErr} {
			if text := fmt.Sprint(err); !strings.Contains(text, path+" is ") || strings.Count(text, ";") != 1 {
				t.Errorf("reader %d of %s gives %v", i, path, err)
			}
		}
	}
}

func TestAConfigFromAPipeIsKnownAsOneAndThenLoaded(t *testing.T) {
	out, in, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	fmt.Fprint(in, "listen: 127.0.0.1:1")
	_ = in.Close()
	path := fmt.Sprint("/dev/fd/", out.Fd())
	isConfig := IsConfig(path)
	if file, err := Load(path); err != nil || !isConfig || file.Listen != "127.0.0.1:1" {
		t.Errorf("%+v, %v", file, err)
	}
}

func TestAnAnswerOfAWSHasALimit(t *testing.T) {
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<AssumeRoleResponse>"+strings.Repeat(" ", 2<<20)+"<AssumeRoleResult><Credentials><AccessKeyId>a</AccessKeyId>"+
			"<SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration>"+
			"</Credentials></AssumeRoleResult></AssumeRoleResponse>")
	}))
	defer sts.Close()
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_STS": sts.URL, "AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "s",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	signer := mskSigner{region: "eu-west-1", identity: awsIdentity{role: "arn:aws:iam::1:role/reader"}}
	if _, err := signer.token(t.Context()); err == nil || !strings.Contains(err.Error(), "larger than 1 MiB") {
		t.Error(err)
	}
}
