package journal

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"sync"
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
		numbers[record] = j.Append(0, []byte(record))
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
		j.Append(0, []byte(record))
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

// Records are copied in and out of blocks with no lock, while those are written and used again.
func TestRecordsStayWholeWhileManyAppendAndRead(t *testing.T) {
	j, err := Open(t.TempDir(), Options{NoSync: true})
	if err != nil {
		t.Fatal(err)
	}
	defer j.Close()
	var writers sync.WaitGroup
	for writer := range 4 {
		writers.Go(func() {
			random, appended := rand.New(rand.NewPCG(uint64(writer), 0)), map[Number][]byte{}
			var numbers []Number
			check := func(n Number) {
				if got, err := j.Read(nil, n); err != nil || !bytes.Equal(got, appended[n]) {
					t.Errorf("record %d is read as %d bytes, with the error %v; want %d", n, len(got), err, len(appended[n]))
				}
			}
			for i := range 200 {
				record := bytes.Repeat([]byte{byte(writer), byte(i)}, 1+random.IntN(1<<random.IntN(17)))
				n := j.Append(0, record)
				numbers, appended[n] = append(numbers, n), record
				check(numbers[max(0, i-random.IntN(8))])
				if random.IntN(8) == 0 && j.Commit() != nil {
					t.Error("a commit failed")
				}
			}
			if err := errors.Join(j.Commit(), j.EndSegment()); err != nil {
				t.Error(err)
			}
			for _, n := range numbers { // now from the files
				check(n)
			}
		})
	}
	writers.Wait()
}

func TestMoreSegmentsThanStayOpenAreRead(t *testing.T) {
	j, err := Open(t.TempDir(), Options{NoSync: true})
	if err != nil {
		t.Fatal(err)
	}
	defer j.Close()
	const segments, readers = maxOpen + 20, 3
	for n := range segments {
		j.Append(0, []byte{byte(n)})
		if err := errors.Join(j.Commit(), j.EndSegment()); err != nil {
			t.Fatal(err)
		}
	}
	var reading sync.WaitGroup
	for seed := range uint64(readers) {
		reading.Go(func() {
			for _, n := range rand.New(rand.NewPCG(seed, 0)).Perm(segments) {
				if got, err := j.Read(nil, Number(n)); err != nil || !bytes.Equal(got, []byte{byte(n)}) {
					t.Errorf("record %d is read as %v, with the error %v", n, got, err)
				}
			}
		})
	}
	reading.Wait()
	if open := j.files.open.Load(); open > maxOpen+readers {
		t.Errorf("%d files are open", open)
	}
}
