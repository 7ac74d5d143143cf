package folder

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"crawler/crawler/config"
	"crawler/gcs/bulk"
)

const noteFile = "node.json"

// Note is what a node leaves for commands and for its next start.
type Note struct {
	Name      string
	Group     string
	Address   string   // at which commands on this machine reach it
	Dashboard string   `json:",omitempty"`
	Joined    []string `json:",omitempty"` // the addresses that it first joined through
	// Changes and Blocklist are what it was last started with.
	Changes   config.Changes `json:",omitempty"`
	Blocklist bulk.Hash      `json:",omitempty"`
}

// Note reads the folder's note. With none, it is empty.
func (f Folder) Note() (note Note, err error) {
	text, err := os.ReadFile(f.file(noteFile))
	if errors.Is(err, fs.ErrNotExist) {
		return note, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &note)
		if err != nil {
			err = fmt.Errorf("%s is damaged (%w): delete that file, and the next start writes it anew", f.file(noteFile), err)
		}
	}
	return note, err
}

// SaveNote replaces the folder's note.
func (c *Claim) SaveNote(note Note) error {
	text, err := json.MarshalIndent(note, "", "  ")
	if err != nil {
		return err
	}
	return Replace(c.file(noteFile), text)
}
