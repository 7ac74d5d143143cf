package replica

import (
	"bufio"
	"bytes"
	"reflect"
	"testing"

	"crawler/storage"
	"crawler/storage/codec"
)

func encodeGreeting(f frame, h storage.History) []byte {
	var w codec.Writer
	start := f.begin(&w)
	h.Encode(&w)
	w.EndFrame(start, 0)
	return w.B
}

func decodeGreeting(wire []byte) (frame, storage.History, error) {
	f, payload, err := (&frameReader{in: bufio.NewReader(bytes.NewReader(wire))}).next()
	fields := codec.Reader{B: payload}
	h := storage.ReadHistory(&fields)
	if err == nil {
		err = fields.Err
	}
	return f, h, err
}

func FuzzFrames(f *testing.F) {
	f.Add(encodeGreeting(frame{greeting, 1023, 7, 9}, storage.History{Head: 5, Epochs: []storage.EpochStart{{Epoch: 1, First: 1}, {Epoch: 4, First: 3}}}))
	f.Add([]byte("\xff\xff\xff\x3f claims a gigabyte"))
	f.Fuzz(func(t *testing.T, wire []byte) {
		first, history, err := decodeGreeting(wire)
		if err != nil {
			return
		}
		second, again, err := decodeGreeting(encodeGreeting(first, history))
		if err != nil || first != second || !reflect.DeepEqual(history, again) {
			t.Errorf("%v %v became %v %v, with the error %v", first, history, second, again, err)
		}
	})
}
