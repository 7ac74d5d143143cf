package exchange

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/peer"
	"crawler/scheduler"
	"crawler/scheduler/weburl"
	"crawler/storage"
	"crawler/storage/codec"
)

// Path is where a node receives links.
const Path = "/peer/links"

const (
	// commitWait is how long an answer waits for a slow slot, whose links are then sent again.
	commitWait = 500 * time.Millisecond
	sendWait   = 5 * time.Second
	maxMessage = 1 << 30
)

// delivery is links by the slot they belong to, as judged under a generation of the rules.
type delivery struct {
	generation uint64
	links      map[weburl.Slot][]storage.Link
}

func (d delivery) encode() []byte {
	var w codec.Writer
	w.Uint(d.generation)
	for _, slot := range slices.Sorted(maps.Keys(d.links)) {
		w.Int(int(slot))
		storage.WriteLinks(&w, d.links[slot])
	}
	return coding.Pack(nil, w.B)
}

func decodeDelivery(message []byte) (delivery, error) {
	plain, err := coding.Decode(nil, message, "zstd", maxMessage)
	r := codec.Reader{B: plain}
	d := delivery{r.Uint(), map[weburl.Slot][]storage.Link{}}
	for r.More() {
		slot := storage.ReadSlot(&r)
		d.links[slot] = storage.ReadLinks(&r)
	}
	return d, errors.Join(err, r.Err)
}

// send returns the target slots that have committed their part of a shipment.
func (x *Exchange) send(ctx context.Context, s *shipment) (taken weburl.SlotSet) {
	d := delivery{s.policy.RulesVersion, map[weburl.Slot][]storage.Link{}}
	for _, p := range s.batches {
		d.links[p.To] = append(d.links[p.To], p.Links...)
	}
	ctx, cancel := context.WithTimeout(ctx, sendWait)
	defer cancel()
	if s.to == x.Self {
		return x.receive(ctx, d)
	}
	message := d.encode()
	answer, err := x.Peers.Bytes(ctx, s.to, Path, message)
	if err != nil {
		x.Unreachable(s.to)
		return taken
	}
	x.LinksSent.Add(int64(s.links))
	x.BytesSent.Add(int64(len(message) + len(answer)))
	// The answer lists the exceptions, as there are seldom any.
	for slot := range d.links {
		taken.Add(slot)
	}
	for r := (codec.Reader{B: answer}); r.More(); {
		taken.Remove(storage.ReadSlot(&r))
	}
	return taken
}

// ServeHTTP receives links from another node.
func (x *Exchange) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	message, err := io.ReadAll(io.LimitReader(r.Body, maxMessage))
	d, damage := decodeDelivery(message)
	if err := errors.Join(err, damage); err != nil {
		peer.Refuse(w, err)
		return
	}
	taken := x.receive(r.Context(), d)
	var refused codec.Writer
	for slot := range d.links {
		if !taken.Has(slot) {
			refused.Int(int(slot))
		}
	}
	w.Header()["Date"], w.Header()["Content-Type"] = nil, nil
	_, _ = w.Write(refused.B)
}

// receive admits links, and returns the slots that have them on all their copies.
func (x *Exchange) receive(ctx context.Context, d delivery) (taken weburl.SlotSet) {
	ctx, cancel := context.WithTimeout(ctx, commitWait)
	defer cancel()
	// Older rules would skip links that the sender's let through.
	if p := x.Frontier.Policy(); p == nil || p.RulesVersion < d.generation || x.Store.AwaitRoom(ctx) != nil {
		return taken
	}
	receipts := make(map[weburl.Slot]scheduler.Receipt, len(d.links))
	now := time.Now()
	for slot, links := range d.links {
		if receipt, ok := x.Frontier.Edit(slot, scheduler.AnyEpoch, now, func(e scheduler.Editor) { e.AddLinks(links) }); ok {
			receipts[slot] = receipt
		}
	}
	for {
		progressed := x.Store.Progressed()
		for slot, receipt := range receipts {
			if x.Store.Marks(slot).Committed >= receipt.Seq {
				delete(receipts, slot)
				if x.Frontier.Epoch(slot) == receipt.Epoch {
					taken.Add(slot)
				}
			}
		}
		if len(receipts) == 0 {
			return taken
		}
		select {
		case <-progressed:
		case <-ctx.Done():
			return taken
		}
	}
}
