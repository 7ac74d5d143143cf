package journal

import (
	"errors"
	"os"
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

func TestACrashWhileSegmentsAreJoinedLeavesEachRecordOnce(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	j, err := Open(dir, Options{NoSync: true})
	must(err)
	for _, record := range []string{"a", "b", "c"} {
		j.Append(0, func(dst []byte) []byte { return append(dst, record...) })
		must(errors.Join(j.Commit(), j.EndSegment()))
	}
	second, err := os.ReadFile(j.files.path(1))
	must(errors.Join(err, j.Rewrite(t.Context(), []Number{0, 1}, func(_ Number, _ uint16, record []byte) ([]byte, error) { return record, nil })))
	must(errors.Join(j.Close(), os.WriteFile(j.files.path(1), second, 0o600)))

	j, err = Open(dir, Options{NoSync: true})
	must(err)
	defer j.Close()
	var all []byte
	for _, segment := range j.Segments() {
		must(j.Walk(segment.First, 0, func(_ Number, _ uint16, record []byte) { all = append(all, record...) }))
	}
	if files, _ := os.ReadDir(dir); string(all) != "abc" || len(files) != 2 {
		t.Errorf("%d files hold %q", len(files), all)
	}
}
