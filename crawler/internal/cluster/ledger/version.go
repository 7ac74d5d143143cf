package ledger

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"crawler/crawler/config"
)

// A member that skipped what it does not know would go on with another state than the others.
// So it halts instead, and members give only commands that the group's version has.

func decode(encoded []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// Check implements gcs.Checker.
func (l *Ledger) Check(message []byte) error {
	var o Command
	if err := decode(message, &o); err != nil || len(o.Set) == 0 {
		return err
	}
	_, err := config.Defaults().With(o.Set) // its sender found nothing wrong with it
	return err
}

// Allows says why the group's version does not have these settings yet, if it does not.
func (s *State) Allows(changes config.Changes) error {
	needed, setting := changes.Needs()
	if needed <= s.View.Version {
		return nil
	}
	return fmt.Errorf("--%s needs a group of version %d, and this one is at %d: first upgrade %s", setting, needed, s.View.Version, s.Behind(needed))
}

// Behind names the members that keep the group below a version.
func (s *State) Behind(version int) string {
	var names []string
	for _, m := range s.View.Behind(version) {
		names = append(names, m.Name)
	}
	return strings.Join(names, ", ")
}
