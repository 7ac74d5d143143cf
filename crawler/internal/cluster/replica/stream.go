package replica

import (
	"crawler/scheduler/weburl"
	"crawler/storage"
)

type phase uint8

const (
	ungreeted phase = iota
	greeted
	flowing
	refused
	broken
	better // its copy is more complete than the owner's
)

// stream is the owner's account of one follower of one slot, in one epoch.
type stream struct {
	to      *sender
	slot    weburl.Slot
	epoch   storage.Epoch
	version uint64 // of the table's entry when the stream began
	id      uint64 // new with each greeting, so that late replies are told apart
	phase   phase
	inSync  bool
	heir    bool // is to own the slot

	sent, acked storage.Seq
	// joining says that it has been sent everything once. From then on commits wait
	// for it, so it has all that is committed when it has synced up to joinedAt, and any snapshot whole.
	joining  bool
	joinedAt storage.Seq
}

func (s *stream) counted() bool { return s.inSync || s.joining }

func (s *stream) caughtUp() bool { return s.phase == flowing && s.joining && s.acked >= s.joinedAt }

func (s *stream) awaitsReply() bool {
	return s.phase == greeted || s.phase == flowing && s.acked < s.sent
}
