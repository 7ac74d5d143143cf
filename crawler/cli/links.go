package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"crawler/crawler/api"
	"crawler/crawler/internal/pages/query"
	"crawler/scheduler/weburl"
)

func linksCommand() *cobra.Command {
	request := api.ScanRequest{Kind: api.Links, Links: new(api.LinkOptions)}
	var limit uint64
	cmd := reading(&cobra.Command{
		Use: "links", Short: "List the links of the stored pages, with their texts and what they come to",
		Long: "List the links of the latest versions of the stored pages: the target's status, the page, the target and the link's text.\n" +
			"The first call reads all pages for an index, which is kept up to date from then on.",
		Example: "  crawler links --broken\n  crawler links --to https://example.org/pricing\n  crawler links --from https://example.org/\n  crawler links --csv > links.csv",
	}, func(ctx context.Context, t *target, _ []string) error {
		showProgress("indexing the links of the stored pages")
		rows, err := printRows(ctx, t, request, limit, writeLink)
		switch {
		case err != nil:
			return err
		case rows == 0:
			return t.explainNoLinks(ctx, request)
		case request.Links.Broken:
			return errSilent
		}
		return nil
	})
	flags := cmd.Flags()
	flags.Var(urlFlag{&request.Links.To}, "to", "only the links to this URL")
	flags.Var(urlFlag{&request.URLs}, "from", "only the links of this page")
	flags.BoolVar(&request.Links.Broken, "broken", false, "only links that lead to an error or to an anchor that is missing; exits with 1 if there are any")
	flags.StringSliceVar(&request.Causes, "cause", nil, "only these causes, such as http-404, dns or fragment")
	flags.Uint64Var(&limit, "limit", 0, "stop after this many")
	urlFilterFlags(cmd, &request.Filter)
	return withCSV(cmd)
}

func writeLink(out io.Writer, l *api.Link) {
	outcome := cmp.Or(l.Cause, l.State)
	if l.Status != 0 && (!l.Broken || l.Status >= 400) {
		outcome = strconv.Itoa(l.Status)
	}
	line := fmt.Sprintf("%-8s  %s -> %s", outcome, l.From, l.To)
	if l.Fragment != "" {
		line += "#" + oneLine(l.Fragment)
	}
	if l.Final != "" {
		line += " -> " + string(l.Final)
	}
	if l.Text != "" {
		line += `  "` + oneLine(l.Text) + `"`
	} else if l.Kind != "link" {
		line += "  (" + l.Kind + ")"
	}
	fmt.Fprintln(out, line)
}

// explainNoLinks keeps a page that is not stored from passing for one with no links.
func (t *target) explainNoLinks(ctx context.Context, r api.ScanRequest) error {
	if len(r.URLs) > 0 {
		history := api.ScanRequest{Kind: api.History, URLs: r.URLs}
		if stored, err := api.One[api.Listed](ctx, t, history); err != nil {
			return err
		} else if stored == nil {
			return notStored(ctx, t, history)
		}
	}
	switch {
	case t.asJSON || t.asCSV:
	case r.Links.Broken:
		say("no broken links")
	default:
		say("no links")
	}
	return nil
}

// urlFlag takes a URL as a user types it.
type urlFlag struct{ spellings *[]weburl.URL }

func (urlFlag) Type() string   { return "url" }
func (urlFlag) String() string { return "" }

func (f urlFlag) Set(text string) (err error) {
	if *f.spellings != nil {
		return errors.New("give it once")
	}
	*f.spellings, err = query.Spellings(text)
	return err
}
