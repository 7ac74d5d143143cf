package exchange

import (
	"reflect"
	"testing"

	"crawler/crawler/internal/content/coding"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

func FuzzDelivery(f *testing.F) {
	sample := delivery{3, map[weburl.Slot][]storage.Link{
		5: {{URL: "http://a.test/x", Referrer: "http://b.test/", Depth: 2, Flags: storage.AsPage}, {URL: "http://a.test/y", Referrer: "http://b.test/"}},
	}}
	plain, err := coding.Decode(nil, sample.encode(), "zstd", maxMessage)
	if got, _ := decodeDelivery(sample.encode()); err != nil || !reflect.DeepEqual(got, sample) {
		f.Fatalf("got %+v and the error %v", got, err)
	}
	f.Add(plain)
	f.Fuzz(func(t *testing.T, plain []byte) {
		first, err := decodeDelivery(coding.Pack(nil, plain))
		if err != nil {
			return
		}
		if second, err := decodeDelivery(first.encode()); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v became %+v, with the error %v", first, second, err)
		}
	})
}
