package admin

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"crawler/crawler/internal/cluster/ledger"
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
)

// namedFolders is how many folders a description of the scope names.
const namedFolders = 5

// describeFolders names the folders that the seeds span, or is "" if the state does not have them.
func describeFolders(state *ledger.State) string {
	var names []string
	total := 0
	name := func(folder string) {
		if !slices.Contains(names, folder) {
			names = append(names, folder)
			total++
		}
	}
	for _, list := range state.Seeds {
		if list.Spanning == 0 && len(names) == 0 {
			return ""
		}
		total += list.Spanning - len(list.First)
		for _, seed := range list.First {
			name(describeSpan(seed, state))
		}
	}
	for _, u := range state.Widened {
		name(string(scope.Folder(u)))
	}
	names = names[:min(len(names), namedFolders)]
	if total > len(names) {
		names = append(names, fmt.Sprintf("%d more folders", total-len(names)))
	}
	return english.WordSeries(names, "and")
}

func describeSpan(seed weburl.URL, state *ledger.State) string {
	folder := scope.Folder(seed)
	switch {
	case !scope.MayBeFolder(seed), slices.Contains(state.Widened, folder):
		return string(folder)
	case state.Done:
		return string(scope.FirstSpan(seed))
	}
	return fmt.Sprintf("%s (or %s, if %s is a page)", scope.FirstSpan(seed), folder, seed.Path())
}
