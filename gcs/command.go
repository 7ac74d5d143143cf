package gcs

import (
	"bytes"
	"encoding/json"
)

type commandKind string

const (
	// Any member may request these.
	cmdMessage commandKind = "message"
	cmdAdmit   commandKind = "admit"
	cmdUnseat  commandKind = "unseat"

	// Only the raft leader appends these, so they cannot arrive late.
	cmdLead   commandKind = "lead"
	cmdUpdate commandKind = "update"

	// Create and Reset write this one straight into their own log.
	cmdReform commandKind = "reform"
)

// command is the content of a log entry.
type command struct {
	Kind commandKind

	// A request may be proposed several times, and is known by these.
	From  NodeID `json:",omitzero"`
	Boot  uint64 `json:",omitzero"`
	Seq   uint64 `json:",omitzero"`
	Floor uint64 `json:",omitzero"` // the sender's oldest open request

	Member      Member      `json:",omitzero"`
	ExactName   bool        `json:",omitzero"`
	Incarnation incarnation `json:",omitzero"`
	Survivors   []NodeID    `json:",omitzero"`

	payload []byte
}

func (c command) encode() []byte { return joinHeader(c, c.payload) }

func decodeCommand(data []byte) (c command, err error) {
	c.payload, err = splitHeader(data, &c)
	return c, err
}

// joinHeader puts a line of JSON before the application's bytes.
func joinHeader(header any, body []byte) []byte {
	return append(append(mustJSON(header), '\n'), body...)
}

func splitHeader(data []byte, header any) (body []byte, err error) {
	line, body, _ := bytes.Cut(data, []byte{'\n'})
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields() // to skip one would leave this node with another state than the others
	return body, decoder.Decode(header)
}

// mustJSON encodes one of this package's plain structs, which cannot fail.
func mustJSON(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}
