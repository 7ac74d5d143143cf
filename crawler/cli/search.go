package cli

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"crawler/crawler/api"
	"crawler/crawler/internal/host/sleep"
	"crawler/crawler/internal/pages/search"
)

func searchCommand() *cobra.Command {
	var request api.SearchRequest
	var limit, offset uint32
	var report, clearLog bool
	cmd := reading(&cobra.Command{
		Use: "search WORDS", Short: "Find the pages that match best; exits with 1 if none does", Args: cobra.ArbitraryArgs,
		Long: "Find the stored pages that match best. A query may have \"a phrase\", -word and site:example.org.\n" +
			"The first search turns the index on, and waits until it has all that is stored.",
		Example: "  crawler search connection pooling\n  crawler search '\"read committed\" -oracle site:example.org'\n  crawler search --report",
	}, func(ctx context.Context, t *target, args []string) error {
		request.Query, request.Partial = strings.Join(args, " "), t.partial
		request.Limit, request.Offset = int(min(limit-1, math.MaxInt32-1)+1), int(min(offset, math.MaxInt32)) // a limit of 0 wraps around
		if (report || clearLog) != (strings.TrimSpace(request.Query) == "") {
			return usage("give either the words to search for, or one of --report and --clear-log")
		}
		searcher, done, err := t.searcher(ctx)
		if err != nil {
			return err
		}
		defer done()
		switch {
		case report:
			return printReport(ctx, t, searcher, request.Limit)
		case clearLog:
			_, err := searcher.ClearQueries(ctx, api.None{})
			if err == nil {
				say("The query log is empty.")
			}
			return err
		}
		return printSearch(ctx, t, searcher, request)
	})
	filterFlags(cmd, &request.Filter)
	flags := cmd.Flags()
	flags.Uint32Var(&limit, "limit", 10, "print at most this many results; 0 is all")
	flags.Uint32Var(&offset, "offset", 0, "pass over this many results first")
	flags.BoolVar(&report, "report", false, "print what was searched for, what found nothing and what was opened")
	flags.BoolVar(&clearLog, "clear-log", false, "empty the query log")
	cmd.MarkFlagsMutuallyExclusive("report", "clear-log")
	before(cmd, func() error {
		if report && !flags.Changed("limit") {
			limit = 0
		}
		return nil
	})
	return withCSV(cmd)
}

// minusAsWord keeps the -green of `search tea -green` from being taken for a flag, by putting a space before it.
func minusAsWord(root *cobra.Command, args []string) []string {
	cmd, _, _ := root.Find(args[:min(1, len(args))])
	if cmd == nil || cmd.Name() != "search" {
		return args
	}
	args = slices.Clone(args)
	for i := 1; i < len(args); i++ {
		name, isLong := strings.CutPrefix(args[i], "--")
		if flag := cmd.Flags().Lookup(name); isLong && flag != nil && flag.NoOptDefVal == "" {
			i++ // its value
		} else if !isLong && strings.HasPrefix(name, "-") && name != "-h" {
			args[i] = " " + name
		}
	}
	return args
}

// searcher returns the running group, or else its folders.
func (t *target) searcher(ctx context.Context) (_ api.Searcher, done func(), _ error) {
	client, stopped, err := t.open(ctx)
	if stopped == nil {
		return client, func() { client.Close() }, err
	}
	folders := &search.Folders{Folders: stopped, Logger: newLogger("text")}
	return folders, folders.Close, nil
}

func printSearch(ctx context.Context, t *target, searcher api.Searcher, r api.SearchRequest) error {
	answer, err := searchWithProgress(ctx, searcher, r)
	switch {
	case err != nil:
		return err
	case t.asJSON || t.asCSV:
		err = printList(t, answer.Results, nil)
	case len(answer.Results) == 0 && answer.Total > 0:
		say("There are only %s.", count(int64(answer.Total), "result"))
	case len(answer.Results) == 0:
		say("No page matches.")
	default:
		err = printResults(os.Stdout, answer.Results, r.Offset)
		if next := r.Offset + len(answer.Results); answer.More {
			say("%d to %d of about %s results. --offset %d gives the next.", r.Offset+1, next, humanize.Comma(int64(answer.Total)), next)
		}
	}
	if err == nil && len(answer.Results) == 0 {
		return errSilent
	}
	return err
}

// searchWithProgress says on standard error how much is left to index, if a search has to wait for that.
func searchWithProgress(ctx context.Context, searcher api.Searcher, r api.SearchRequest) (api.SearchAnswer, error) {
	waiting, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer showProgress("")
		for began, said := time.Now(), false; sleep.For(waiting, time.Second); {
			answer, err := searcher.Search(waiting, api.SearchRequest{Lag: time.Since(began), Wait: time.Nanosecond, Partial: r.Partial, Unlogged: true})
			line := fmt.Sprintf("indexing: about %s to go", count(int64(answer.Pending), "page"))
			switch {
			case err != nil: // the search itself will say why
			case answer.Pending == 0:
				showProgress("indexing the links")
			case isTerminal(os.Stderr):
				showProgress(line)
			case !said:
				say("%s", line)
				said = true
			}
		}
	})
	defer watcher.Wait()
	defer stop()
	return searcher.Search(ctx, r)
}

// printResults writes to the file itself, as withOutput would take the bold type for a page's control codes.
func printResults(to *os.File, results []api.SearchResult, offset int) error {
	bold, plain := "", ""
	if isTerminal(to) && os.Getenv("NO_COLOR") == "" {
		bold, plain = "\x1b[1m", "\x1b[0m"
	}
	var out strings.Builder
	for i, r := range results {
		title := oneLine(r.Title)
		if title == "" {
			title = "(no title)"
		}
		fmt.Fprintf(&out, "%2d. %s%s%s\n    %s\n", offset+i+1, bold, title, plain, oneLine(string(r.URL)))
		snippet := strings.Split(strings.Map(harmless, r.Snippet), "")
		for _, mark := range r.Marks {
			snippet[mark[0]] = bold + snippet[mark[0]]
			snippet[mark[1]-1] += plain
		}
		if len(snippet) > 0 {
			fmt.Fprintf(&out, "    %s\n", strings.Join(snippet, ""))
		}
		out.WriteByte('\n')
	}
	_, err := io.WriteString(to, out.String())
	return err
}

func printReport(ctx context.Context, t *target, searcher api.Searcher, limit int) error {
	const usualLimit = 20
	queries, err := searcher.Queries(ctx, api.QueriesRequest{})
	switch {
	case err != nil:
		return err
	case t.asJSON || t.asCSV:
		return printList(t, queries[:min(limit, len(queries))], nil)
	case len(queries) == 0:
		say("The query log is empty.")
		return nil
	case limit == math.MaxInt32:
		limit = usualLimit
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "QUERY\tCOUNT\tHITS\tPAGES TURNED\tOPENED")
	for _, q := range queries[:min(limit, len(queries))] {
		fmt.Fprintf(out, "%s\t%d\t%d\t%d\t%d\n", oneLine(q.Query), q.Count, q.Hits, q.Turned, q.Opened)
	}
	missed := slices.DeleteFunc(queries, func(q api.LoggedQuery) bool { return q.Hits > 0 })
	if len(missed) > 0 {
		fmt.Fprintln(out, "\nFOUND NOTHING\tCOUNT")
	}
	for _, q := range missed[:min(limit, len(missed))] {
		fmt.Fprintf(out, "%s\t%d\n", oneLine(q.Query), q.Count)
	}
	return out.Flush()
}
