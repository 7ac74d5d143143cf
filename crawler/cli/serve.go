package cli

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"crawler/crawler"
	"crawler/crawler/api"
	"crawler/crawler/internal/host/folder"
	"crawler/crawler/internal/host/port"
)

const (
	progressGap = 500 * time.Millisecond
	logGap      = 10 * time.Second
)

// serve tells the user what a node does, until it ends or ctx does.
func serve(ctx context.Context, node *crawler.Node, o *crawler.Options, data folder.Folder) error {
	log, live := o.Logger, isTerminal(os.Stderr) && o.LogFormat != "json"
	defer showProgress("")
	where := ""
	if !strings.HasPrefix(strings.TrimPrefix(string(data), "./"), folder.DefaultName) {
		where = " --data " + shellWord(string(data))
	}
	log.Info(fmt.Sprintf("node %s is running at %s, with its data in %s", node.Name(), node.Address(), data))
	if link := node.Dashboard(); link != "" {
		log.Info("dashboard: " + link)
	}
	howToRead := fmt.Sprintf("see the pages with `crawler pages list%s`, or save them with `crawler pages export%[1]s --format warc -o crawl.warc.gz`", where)

	ticker := time.NewTicker(progressGap)
	defer ticker.Stop()
	var last api.Status
	var loggedAt time.Time
	for ready := node.Ready(); ; {
		select {
		case <-ctx.Done():
			showProgress("")
			log.Info("stopping; `crawler start" + resumeFlags(o, data, where) + "` resumes")
			return node.Close()
		case <-node.Done():
			final := node.Outcome()
			if final == nil || node.Err() != nil {
				return node.Err()
			}
			showProgress("")
			if !final.Tally.Reached {
				log.Error("no seed led to a page: the crawl is done, with " + outcome(*final))
				return errSilent
			}
			log.Info(fmt.Sprintf("the crawl is done, with %s; %s%s", outcome(*final), howToRepeat(*final), howToRead))
			return nil
		case <-ready:
			ready = nil
		case <-ticker.C:
		}
		// A status asks every member, so it is taken only when there is something to show.
		done, wasDone := node.CrawlDone(), last.State == api.Done
		if ready != nil || done && (wasDone || o.UntilDone) || !live && done == wasDone && time.Since(loggedAt) < logGap {
			continue
		}
		status, _ := node.Status(ctx, api.StatusRequest{})
		if last.State == "" {
			log.Info("crawling " + status.Scope)
			log.Info("to add a node, run: " + joinCommand(port.FromOutside(node.Address(), o.Listen), where))
		}
		switch line := progressLine(status); {
		case status.State == api.Done && !o.UntilDone:
			showProgress("")
			log.Info(fmt.Sprintf("the crawl is done, with %s; %s%s; the node keeps serving until Ctrl-C", outcome(status), howToRepeat(status), howToRead))
		case live:
			showProgress(line)
		case line != progressLine(last) && (last.State != "" || status.State != api.Crawling):
			log.Info(line)
		}
		last, loggedAt = status, time.Now()
	}
}

// howToRepeat is for a user who has run the same command again, and may take the old counts for new ones.
func howToRepeat(s api.Status) string {
	if s.Pages == 0 || slices.ContainsFunc(s.Members, func(m api.Member) bool { return m.Fetched > 0 }) {
		return ""
	}
	return "nothing was fetched in this run: --recrawl visits the pages again, and --fresh begins anew; "
}

func resumeFlags(o *crawler.Options, data folder.Folder, where string) string {
	if where == "" && data != folder.DefaultName && string(data) != o.Data {
		return " --data " + string(data)
	}
	return where
}

func joinCommand(address, where string) string {
	if host, p, _ := net.SplitHostPort(address); p == port.Default && !strings.Contains(host, ":") {
		address = host
	}
	return fmt.Sprintf("crawler start --join %s (on another machine, first set %s to what `crawler token%s` prints here)", address, folder.TokenVariable, where)
}

func progressLine(s api.Status) string {
	up := int64(0)
	for _, m := range s.Members {
		if m.State != "down" && m.State != "stopped" {
			up++
		}
	}
	line := fmt.Sprintf("%s: %s, %s queued, %s failed, %s pages/s, %s, %s", s.State, count(s.Pages, "page"), humanize.Comma(s.Queued),
		humanize.Comma(s.Failed), humanize.Comma(int64(s.Rate+0.5)), size(s.Bytes), count(up, "node"))
	if s.Unrendered > 0 {
		line += fmt.Sprintf(", %s to render", count(s.Unrendered, "page"))
	}
	if s.Uncounted > 0 {
		line += fmt.Sprintf(", %s not counted", count(int64(s.Uncounted), "slot"))
	}
	if s.Moving > 0 {
		line += fmt.Sprintf(", %s moving", count(int64(s.Moving), "slot"))
	}
	if len(s.Notes) > 0 {
		line += "; " + s.Notes[0]
	}
	return oneLine(line)
}
