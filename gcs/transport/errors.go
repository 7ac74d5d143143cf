package transport

import "errors"

// Errors in reaching a node.
var (
	ErrNobodyThere = errors.New("no node answers")
	ErrWrongToken  = errors.New("the token is not the group's")
	ErrUnversioned = errors.New("runs a release from before groups had versions, with which this one cannot work")
	ErrProtocol    = NewError("protocol", "the protocols differ")
	ErrVersion     = NewError("version", "the versions differ")
)

// Refusal is an error that can be sent or stored as JSON. For errors.Is, two
// refusals are the same if they have the same code.
type Refusal struct{ Code, Text string }

// NewError returns an error that keeps its identity on the wire and on disk.
func NewError(code, text string) error { return &Refusal{code, text} }

// Refuse keeps the text of an error, and its code if it wraps one from NewError.
func Refuse(err error) *Refusal {
	if err == nil {
		return nil
	}
	coded := &Refusal{}
	errors.As(err, &coded)
	return &Refusal{coded.Code, err.Error()}
}

func (r *Refusal) Error() string { return r.Text }

// Is compares codes.
func (r *Refusal) Is(target error) bool {
	other, ok := target.(*Refusal)
	return ok && r.Code != "" && r.Code == other.Code
}
