package gcs

import "errors"

// Errors about a node's folder.
var (
	ErrNoGroup = errors.New("the folder belongs to no group")
	ErrInUse   = errors.New("the folder is in use by a running node")
	ErrDamaged = errors.New("the group file is damaged or belongs to another program")
	// ErrOldCopy halts a node, but is not kept in its folder: the user may yet put back all the others.
	ErrOldCopy = errors.New("is from a history that its group has left")
)

// Errors in reaching or joining a group.
var (
	ErrNobodyThere = errors.New("no node answers")
	ErrWrongToken  = errors.New("the token is not the group's")
	ErrProtocol    = errors.New("the protocols differ")
	ErrVersion     = errors.New("the versions differ")
	ErrUnversioned = errors.New("runs a release from before groups had versions, with which this one cannot work")
	ErrDialBack    = errors.New("the group cannot dial this node back")
	ErrNameTaken   = errors.New("the name is taken")
)

// Errors of a running node.
var (
	ErrNoQuorum   = errors.New("the group has no majority")
	ErrHasQuorum  = errors.New("the group has a majority and needs no recovery")
	ErrLastMember = errors.New("the last member that is up cannot leave")
	ErrClosed     = errors.New("the node is closed")
)

// Errors that end a membership. They are kept in the folder, and Resume returns
// them from then on.
var (
	ErrLeft       = errors.New("this node has left its group")
	ErrRemoved    = errors.New("this node was removed from its group")
	ErrSuperseded = errors.New("the group was recovered without this node")
)

// errorCodes names the errors that keep their identity on the wire and on disk.
var errorCodes = map[string]error{
	"protocol":   ErrProtocol,
	"version":    ErrVersion,
	"dial-back":  ErrDialBack,
	"name":       ErrNameTaken,
	"quorum":     ErrNoQuorum,
	"closed":     ErrClosed,
	"left":       ErrLeft,
	"removed":    ErrRemoved,
	"superseded": ErrSuperseded,
	"outdated":   errOutdated,
}

// errOutdated tells a node that it has a seat in a later incarnation.
var errOutdated = errors.New("the group was recovered and this node has yet to follow")

// refusal is an error in transit.
type refusal struct{ Code, Text string }

func refuse(err error) *refusal {
	if err == nil {
		return nil
	}
	for code, known := range errorCodes {
		if errors.Is(err, known) {
			return &refusal{code, err.Error()}
		}
	}
	return &refusal{Text: err.Error()}
}

func (r *refusal) Error() string { return r.Text }
func (r *refusal) Unwrap() error { return errorCodes[r.Code] }
