package storage

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"crawler/scheduler/weburl"
	"crawler/storage/journal"
)

func TestADamagedRecordIsNeverCopiedAsASoundOne(t *testing.T) {
	for name, text := range map[string]string{"links": "incoming", "a page's facts": "\x12" + site + "2", "a body": "of " + site + "2;", "a piece": "of " + site + "9;"} {
		s, joiner := newStore(t), newStore(t)
		s.Log(siteSlot).Append(1, &Change{Entries: []Entry{{Link: Link{URL: site + "incoming"}, State: Queued}}})
		s.crawl(1, 0, 5)
		s.replace(1, pageURL(9), true)
		must(t, s.Checkpoint())
		want := fmt.Sprint(slices.Collect(s.Pages(siteSlot, Range{})), s.Summary(siteSlot).Counts, s.Entry(siteSlot, site+"incoming").State)
		s.restart(s.spoil(text, strings.ToUpper(text)))
		var after Seq
		var err error
		for err == nil && after < s.Marks(siteSlot).Head {
			_, after, err = s.Log(siteSlot).Read(t.Context(), nil, after, s.Marks(siteSlot).Head, 1<<20)
		}
		if !errors.Is(err, ErrNeedsSnapshot) || !s.DueSnapshots(weburl.AllSlots()).Has(siteSlot) {
			t.Fatalf("%s: the log is read with the error %v", name, err)
		}
		s.snapshot(2)
		joiner.catchUp(s)
		if got := fmt.Sprint(slices.Collect(joiner.Pages(siteSlot, Range{})), joiner.Summary(siteSlot).Counts, joiner.Entry(siteSlot, site+"incoming").State); got != want {
			t.Errorf("%s: the new copy has\n%s, want\n%s", name, got, want)
		}
		unreadable := 0
		for seq := range joiner.PageRecords(siteSlot, 0, s.Marks(siteSlot).Head) {
			if errors.Is(joiner.VerifyPage(t.Context(), siteSlot, seq), ErrDamaged) {
				unreadable++
			}
		}
		span, _ := joiner.Pin(siteSlot, joiner.Marks(siteSlot).Head)
		if damaged := joiner.audit(span).Damaged; damaged != unreadable || (damaged == 0) != (name == "links") {
			t.Errorf("%s: %d pages of the new copy cannot be read, and a check finds %d", name, unreadable, damaged)
		}
	}
}

// Whichever bit of a block's directory flips, what is read or copied is right, or said to be damaged.
func TestAFlippedBitInADirectoryIsNoticed(t *testing.T) {
	const pages, perRecord = 4, 6 + 8
	for at := range pages * perRecord {
		s, joiner := newStore(t), newStore(t)
		s.crawl(1, 0, pages)
		must(t, s.Checkpoint())
		must(t, s.copies.journal.Rewrite(t.Context(), []journal.Number{0}, s.compactor.whatLives)) // so that it lists the numbers
		s.restart(func() {
			content := s.journalBytes()
			last := bodyOf(pageURL(pages - 1))
			content[bytes.Index(content, last)+len(last)+at] ^= 1 << (at % 8)
			must(t, os.WriteFile(s.segments()[0], content, 0o600))
		})
		s.snapshot(1)
		joiner.catchUp(s)
		s.delete(1, pageURL(0))
		must(t, s.Erase())
		for _, store := range []*testStore{s, joiner} {
			sound := 0
			for info := range store.Pages(siteSlot, Range{}) {
				if page, err := store.ReadPage(t.Context(), siteSlot, info.Seq); err == nil && bytes.Equal(page.Body, bodyOf(info.URL)) {
					sound++
				} else if !errors.Is(err, ErrDamaged) {
					t.Errorf("byte %d: %s is read with the error %v", at, info.URL, err)
				}
			}
			if sound == 0 {
				t.Errorf("byte %d: every page is lost", at)
			}
		}
	}
}
