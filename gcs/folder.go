package gcs

import (
	"errors"
	"fmt"
	"time"
)

// Identity says whose folder Inspect has read.
type Identity struct {
	Group     string
	Node      NodeID
	Name      string
	Boot      uint64 // of its last run
	Applied   uint64 // the position in the group's log; compare it within one incarnation
	Left      bool
	ClockLead time.Duration // as Clock.Lead last was
	runs      runs
}

// OldCopyIn reports whether a view has a run of the node that its folder never had.
func (id Identity) OldCopyIn(v View) bool {
	m, _ := v.Find(id.Node)
	return id.runs.lack(m.Boot)
}

// folder is the content of a stopped node's group file.
type folder struct {
	identity identity
	image    image
	state    machine
}

func loadFolder(dir string, app Application) (f folder, err error) {
	f.identity, f.image, err = readFolder(dir)
	if err != nil {
		return folder{}, err
	}
	// The application hears nothing of a join that never finished.
	f.state.app = noApplication{}
	err = f.state.replay(f.image)
	if err == nil && app != nil && !f.unfinished() {
		f.state.app = app
		err = f.state.replay(f.image)
	}
	return f, err
}

func (f *folder) isMember() bool { return f.identity.Node != 0 && f.identity.Ended == nil }

// unfinished reports whether the folder's node has never seen itself in a view.
func (f *folder) unfinished() bool {
	s := f.state.find(f.identity.Node)
	return s != nil && s.State == joining
}

// runs also serves for a folder of format 1, which does not list them.
func (f *folder) runs() runs {
	if len(f.identity.Runs) > 0 {
		return f.identity.Runs
	}
	if s := f.state.find(f.identity.Node); s != nil && s.Boot != 0 && s.Boot < f.identity.Boot {
		return runs{s.Boot, f.identity.Boot}
	}
	return runs{f.identity.Boot}
}

// Inspect replays the folder of a stopped node into the application, which may
// be nil, and changes nothing.
func Inspect(dir string, app Application) (Identity, View, error) {
	f, err := loadFolder(dir, app)
	if err != nil {
		return Identity{}, View{}, err
	}
	if f.unfinished() {
		return Identity{}, View{}, fmt.Errorf("%s: %w", dir, ErrNoGroup)
	}
	id := Identity{Group: f.identity.Group, Node: f.identity.Node, Boot: f.identity.Boot, Applied: f.state.index, ClockLead: f.identity.Clock.Lead, runs: f.runs()}
	id.Left = f.identity.Ended != nil && errors.Is(f.identity.Ended, ErrLeft)
	if s := f.state.find(id.Node); s != nil {
		id.Name = s.Name
	}
	return id, f.state.view(), nil
}
