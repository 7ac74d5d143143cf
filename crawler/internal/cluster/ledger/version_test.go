package ledger

import (
	"bytes"
	"testing"

	"crawler/crawler/config"
	"crawler/gcs"
)

func TestWhatIsUnknownIsAnError(t *testing.T) {
	l := New(config.Defaults())
	for message, known := range map[string]bool{
		`{"Set":{"delay":["1s"]}}`:       true,
		`{"Set":{"colour":["red"]}}`:     false,
		`{"Set":{"scope":["galaxy"]}}`:   false,
		`{"Rewind":true}`:                false,
		`{"Sweep":{"Backwards":true}}`:   false,
		`{"Sweep":{"Filter":{"x":"y"}}}`: false,
	} {
		if err := l.Check([]byte(message)); (err == nil) != known {
			t.Errorf("%s: %v", message, err)
		}
	}
	for _, snapshot := range []string{`{"Rewound":true}`, `{"Settings":{"colour":"red"}}`} {
		if l.Restore([]byte(snapshot), gcs.View{}) == nil {
			t.Errorf("%s was restored", snapshot)
		}
	}
}

func TestASnapshotHasOnlyTheSettingsOfTheGroupsVersion(t *testing.T) {
	for version, want := range map[int]bool{1: false, 2: true} {
		l := New(config.Defaults())
		l.ViewChanged(gcs.View{Version: version})
		if snapshot := l.Snapshot(); bytes.Contains(snapshot, []byte(`"nofollow"`)) != want || !bytes.Contains(snapshot, []byte(`"delay"`)) {
			t.Errorf("at version %d, the snapshot ends in %s", version, snapshot[bytes.Index(snapshot, []byte(`"Settings"`)):])
		}
	}
}
