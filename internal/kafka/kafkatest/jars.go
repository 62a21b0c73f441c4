package kafkatest

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

//go:embed pom.xml
var pom []byte

var errMissingTool = errors.New("the tests on real Kafka need Java 17 and Maven on PATH")

// classpath finds Kafka's jars, and downloads them if need be. It runs once in each test binary.
var classpath = sync.OnceValues(func() (string, error) {
	if _, err := exec.LookPath("java"); err != nil {
		return "", fmt.Errorf("%w: no java", errMissingTool)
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
})

func download(version, jars string) error {
	if _, err := exec.LookPath("mvn"); err != nil {
		return fmt.Errorf("%w: no mvn", errMissingTool)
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

	work, err := os.MkdirTemp(filepath.Dir(jars), "download")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := os.WriteFile(filepath.Join(work, "pom.xml"), pom, 0o600); err != nil {
		return err
	}

	mvn := exec.Command("mvn", "--quiet", "--batch-mode",
		"-Dkafka.version="+version, "-DoutputDirectory=jars", "dependency:copy-dependencies")
	mvn.Dir = work
	if out, err := mvn.CombinedOutput(); err != nil {
		return fmt.Errorf("fetch Kafka %s with Maven: %w\n%s", version, err, out)
	}
	return os.Rename(filepath.Join(work, "jars"), jars)
}

// Java prepares a command that runs one of Kafka's classes, and dies with the test binary.
func Java(t testing.TB, class string, args ...string) *exec.Cmd {
	t.Helper()
	if testing.Short() {
		t.Skip("skipped by -short: this test starts real Kafka")
	}
	path, err := classpath()
	if errors.Is(err, errMissingTool) && os.Getenv("CI") != "true" {
		t.Skip("skipped:", err)
	}
	if err != nil {
		t.Fatal(err)
	}

	// These JVMs are short-lived, so starting fast matters more than running fast.
	jvm := []string{"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", path, class}
	cmd := exec.Command("java", append(jvm, args...)...)
	DieWithParent(cmd)
	return cmd
}

// Release returns the version of Kafka that the tests run.
func Release() string { return cmp.Or(os.Getenv("KAFKA_VERSION"), "4.4.0") }

// Lacks skips a test because a program is not installed. Under CI=true it fails the test instead.
func Lacks(t testing.TB, program string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(program + " is not installed")
	}
	t.Skip("skipped: " + program + " is not installed")
}
