package kafkatest

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

//go:embed pom.xml
var pom []byte

// retryAfter is how long a failed download is remembered, so that one run of the tests tries only once.
const retryAfter = time.Hour

// impatience makes Maven give up at the first request that fails or stalls. Maven 3.9 renamed the settings.
var impatience = []string{
	"-Daether.connector.connectTimeout=10000", "-Daether.connector.requestTimeout=20000", "-Dmaven.wagon.rto=20000",
	"-Daether.connector.http.retryHandler.count=0", "-Dmaven.wagon.http.retryHandler.count=0",
}

// findKafka gives the classpath of Kafka's jars, and downloads them if need be.
func findKafka() (string, error) {
	const from17 = `version "(1[7-9]|[2-9]\d)`
	if _, err := saying(from17, "java", "-version")(); err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}

	version := Release()
	jars := filepath.Join(cache, "lagwatch", "kafka-"+version)
	if _, err := os.Stat(jars); err != nil {
		if err := download(version, jars); err != nil {
			return "", err
		}
	}
	// The first logging binding wins, and only this one needs no configuration.
	return filepath.Join(jars, "slf4j-simple-1.7.36.jar") + string(os.PathListSeparator) + filepath.Join(jars, "*"), nil
}

func download(version, jars string) error {
	mvn, err := program("mvn")()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(jars), 0o750); err != nil {
		return err
	}

	// Packages are tested side by side, and Maven's own cache does not survive two writers.
	lock := flock.New(jars + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(jars); err == nil {
		return nil // another test binary has downloaded them meanwhile
	}

	failure := jars + ".failed"
	if info, err := os.Stat(failure); err == nil && time.Since(info.ModTime()) < retryAfter && !allAreRequired() {
		why, err := os.ReadFile(failure)
		return cmp.Or(err, errors.New(string(why)))
	}
	if err := fetch(mvn, version, jars); err != nil {
		err = fmt.Errorf("%w; to try again within the hour, remove %s", err, failure)
		return errors.Join(err, os.WriteFile(failure, []byte(err.Error()), 0o600))
	}
	return nil
}

func fetch(mvn, version, jars string) error {
	work, err := os.MkdirTemp(filepath.Dir(jars), "download")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := os.WriteFile(filepath.Join(work, "pom.xml"), pom, 0o600); err != nil {
		return err
	}

	// The plugin has its full name, or Maven would wait for each of its other plugins in search of it.
	args := []string{
		"--quiet", "--batch-mode", "--file", filepath.Join(work, "pom.xml"), "-Dkafka.version=" + version,
		"-DoutputDirectory=" + filepath.Join(work, "jars"), "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies",
	}
	limit := 15 * time.Minute
	if !allAreRequired() {
		args = append(args, impatience...)
		limit = 4 * time.Minute
	}
	if out, err := runFor(limit, mvn, args...); err != nil {
		return fmt.Errorf("mvn cannot fetch Kafka %s (%w): %.600q", version, err, out)
	}
	return os.Rename(filepath.Join(work, "jars"), jars)
}

// Java prepares a command that runs one of Kafka's classes, and dies with the test binary.
func Java(t testing.TB, class string, args ...string) *exec.Cmd {
	t.Helper()
	path := Need(t, kafka)

	// These JVMs are short-lived, so starting fast matters more than running fast.
	jvm := []string{"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", path, class}
	cmd := exec.Command("java", append(jvm, args...)...)
	DieWithParent(cmd)
	return cmd
}

// Release returns the version of Kafka that the tests run.
func Release() string { return cmp.Or(os.Getenv("KAFKA_VERSION"), "4.4.0") }
