package linkgraph

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/pages/feed"
	"crawler/scheduler/weburl"
	"crawler/storage"
	"crawler/storage/codec"
)

// A key's first byte names its table. A source is a page's slot and record, which is shorter than its URL.
const (
	tableAnchors   = 'a' // slot, URL → anchors
	tablePages     = 'p' // slot, URL → position, links
	tableRedirects = 'r' // hash of a target, source
	tableSources   = 's' // source → URL
	tableTargets   = 't' // as tableRedirects, for all other links

	tables     = "aprst"
	sourceSize = 2 + 8
	// packFrom is the size from which a page's links are worth compressing.
	packFrom = 512
)

// present is the value of a key that says all by itself.
var present = []byte{1}

func slotKey(table byte, slot weburl.Slot) []byte {
	return binary.BigEndian.AppendUint16([]byte{table}, uint16(slot))
}

func pageKey(table byte, u weburl.URL) []byte { return append(slotKey(table, u.Slot()), u...) }

func urlOf(pageKey []byte) weburl.URL { return weburl.URL(pageKey[3:]) }

func sourceKey(u weburl.URL, seq storage.Seq) []byte {
	return binary.BigEndian.AppendUint64(slotKey(tableSources, u.Slot()), uint64(seq))
}

func appendTarget(dst []byte, table byte, target weburl.URL) []byte {
	return binary.BigEndian.AppendUint64(append(dst, table), xxh3.HashString(string(target)))
}

// eachTargetKey visits the keys by which a page is found from its targets, each once.
func eachTargetKey(sourceKey []byte, links []Link, visit func(key []byte)) {
	met := make(map[weburl.URL]bool, len(links))
	var key []byte
	for _, l := range links {
		table := byte(tableTargets)
		if l.Kind == Redirect {
			table = tableRedirects
		}
		if !met[l.To] {
			met[l.To] = true
			key = append(appendTarget(key[:0], table, l.To), sourceKey[1:]...)
			visit(key)
		}
	}
}

func encodePage(from weburl.URL, at feed.Position, links []Link) []byte {
	var list codec.Writer
	list.Int(len(links))
	previous := from
	for _, l := range links {
		list.After(string(previous), string(l.To))
		list.String(l.Fragment)
		list.String(l.Text)
		list.Int(int(l.Kind))
		list.Bool(l.NoFollow)
		previous = l.To
	}
	var w codec.Writer
	w.Uint(uint64(at.Epoch))
	w.Uint(uint64(at.Seq))
	if len(list.B) < packFrom {
		w.Int(0)
		return append(w.B, list.B...)
	}
	w.Int(len(list.B))
	return append(w.B, coding.Pack(nil, list.B)...)
}

func readPosition(r *codec.Reader) feed.Position {
	return feed.Position{Epoch: storage.Epoch(r.Uint()), Seq: storage.Seq(r.Uint())}
}

// decodePage takes a value that has passed its checksum.
func decodePage(from weburl.URL, value []byte) (at feed.Position, links []Link) {
	r := codec.Reader{B: value}
	at = readPosition(&r)
	if size := r.Int(); size > 0 {
		r.B, _ = coding.Decode(make([]byte, 0, size), r.B, "zstd", size)
	}
	links = make([]Link, r.Count())
	previous := from
	for i := range links {
		previous = weburl.URL(r.After(string(previous)))
		links[i] = Link{To: previous, Fragment: r.String(), Text: r.String(), Kind: Kind(r.Below(int(kinds))), NoFollow: r.Bool()}
	}
	return at, links
}

func (a anchors) encode() []byte {
	value := append(make([]byte, 0, len(present)+4*len(a)), present...)
	for _, hash := range a {
		value = binary.LittleEndian.AppendUint32(value, hash)
	}
	return value
}

func decodeAnchors(value []byte) anchors {
	if value == nil {
		return nil
	}
	a := make(anchors, len(value)/4)
	for i := range a {
		a[i] = binary.LittleEndian.Uint32(value[len(present)+4*i:])
	}
	return a
}
