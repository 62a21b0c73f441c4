package app

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"lagwatch/internal/kafka/kafkatest"
)

func TestADamagedStateFileIsSetAsideAndReported(t *testing.T) {
	options := testOptions(t, kafkatest.FreeAddr(t))
	options.Receivers.Webhooks = []string{serve(t, &pager{})}
	must(t, os.Mkdir(options.DataDir, 0o700))
	writeFile(t, filepath.Join(options.DataDir, "state.db"), "damaged")

	server, stop := start(t, options)
	awaitText(t, server, "/api/v1/status", "has been set aside as")
	awaitText(t, server, "/metrics", "lagwatch_state_damaged 1")
	awaitText(t, server, "/metrics", "lagwatch_store_failing 0")
	stop()
	kept, _ := filepath.Glob(filepath.Join(options.DataDir, "state.db.damaged-*"))
	if len(kept) != 1 {
		t.Fatalf("set aside: %q", kept)
	}
	if data, _ := os.ReadFile(kept[0]); string(data) != "damaged" {
		t.Errorf("it now holds %q", data)
	}

	server, _ = start(t, options)
	awaitText(t, server, "/metrics", "lagwatch_state_damaged 0")
}

func TestARunGoesOnWithoutADiskThatCannotBeWrittenAndSaysSo(t *testing.T) {
	options := testOptions(t, kafkatest.FreeAddr(t))
	options.Receivers.Webhooks = []string{serve(t, &pager{})}
	target := filepath.Join(t.TempDir(), "unmounted")
	must(t, os.Symlink(target, options.DataDir)) // permissions would not stop root

	server, _ := start(t, options)
	awaitText(t, server, "/api/v1/status", `"store_error":"cannot write the state file`)
	must(t, os.Mkdir(target, 0o700))
	awaitText(t, server, "/api/v1/status", `"store_error":""`)
}

func TestAStartDoesNotWaitForADiskThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opened := openDiskInTime(func() openedDisk {
			<-t.Context().Done()
			return openedDisk{err: errors.New("too late")}
		})
		if opened.err != nil || !strings.Contains(opened.disk.Write(nil).Error(), "was not read within") {
			t.Errorf("%+v", opened)
		}
	})
}
