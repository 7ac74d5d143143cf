package gcs

import (
	"errors"

	"crawler/gcs/transport"
	"crawler/storage/boltfile"
)

// Errors about a node's folder.
var (
	ErrNoGroup = errors.New("the folder belongs to no group")
	ErrInUse   = errors.New("the folder is in use by a running node")
	ErrDamaged = boltfile.ErrDamaged
	// ErrOldCopy halts a node. It is not recorded in the folder, as the user may yet restore the other folders too.
	ErrOldCopy = errors.New("is from a history that its group has left")
)

// Errors in reaching or joining a group.
var (
	ErrNobodyThere = transport.ErrNobodyThere
	ErrWrongToken  = transport.ErrWrongToken
	ErrProtocol    = transport.ErrProtocol
	ErrVersion     = transport.ErrVersion
	ErrUnversioned = transport.ErrUnversioned
	ErrDialBack    = transport.NewError("dial-back", "the group cannot dial this node back")
	ErrNameTaken   = transport.NewError("name", "the name is taken")
)

// Errors of a running node.
var (
	ErrNoQuorum   = transport.NewError("quorum", "the group has no majority")
	ErrHasQuorum  = errors.New("the group has a majority and needs no recovery")
	ErrLastMember = errors.New("the last member that is up cannot leave")
	ErrClosed     = transport.NewError("closed", "the node is closed")
)

// Errors that end a membership. They are kept in the folder, and Resume returns
// them from then on.
var (
	ErrLeft       = transport.NewError("left", "this node has left its group")
	ErrRemoved    = transport.NewError("removed", "this node was removed from its group")
	ErrSuperseded = transport.NewError("superseded", "the group was recovered without this node")
)

// errOutdated tells a node that it has a seat in a later incarnation.
var errOutdated = transport.NewError("outdated", "the group was recovered and this node has yet to follow")
