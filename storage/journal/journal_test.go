package journal

import (
	"errors"
	"testing"
)

func TestReadsFollowARewriteOfWhatWasJustWritten(t *testing.T) {
	j, err := Open(t.TempDir(), Options{NoSync: true})
	if err != nil {
		t.Fatal(err)
	}
	defer j.Close()
	rewritten := map[string]string{"kept": "kept", "shortened": "short", "erased": ""}
	numbers := map[string]Number{}
	for record := range rewritten {
		numbers[record], _ = j.Append(0, func(dst []byte) []byte { return append(dst, record...) })
	}
	keep := func(_ Number, _ uint16, record []byte) ([]byte, error) { return []byte(rewritten[string(record)]), nil }
	if err := errors.Join(j.Commit(), j.EndSegment(), j.Rewrite(t.Context(), []Number{0}, keep)); err != nil {
		t.Fatal(err)
	}
	for record, want := range rewritten {
		if got, err := j.Read(nil, numbers[record]); string(got) != want || errors.Is(err, ErrGone) != (want == "") {
			t.Errorf("%q is read as %q, with the error %v; want %q", record, got, err, want)
		}
	}
}
