//go:build linux

package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/host/folder"
	"crawler/crawler/internal/testweb"
)

var groups = []benchmark{{"copies", copies}, {"traffic", traffic}, {"scaling", scaling}, {"wide", wide}, {"idle", idle}, {"thirty-two", thirtyTwo}}

func (l *lab) crawl() {
	l.run("add --seeds seeds")
	l.run("wait")
}

func copies(l *lab) {
	l.serve(usualWeb)
	perPage := func(n int) func() float64 {
		return func() float64 {
			l.clean()
			nodes := l.group(n, "--delay 0")
			l.crawl()
			return 1e6 * l.stop(nodes...) / l.pages()
		}
	}
	cost := medians(perPage(1), perPage(3))
	row("three nodes, two copies", "at most 1.5×", "%.0f µs of CPU a page, one node %.0f: **%.2f×**", cost[1], cost[0], cost[1]/cost[0])
}

// traffic takes the kernel's count of all that the nodes send each other, TLS and heartbeats too.
func traffic(l *lab) {
	l.serve(usualWeb)
	l.group(3, "--delay 0 --replicas 1")
	var ends []string
	for _, m := range l.status().Members {
		ends = append(ends, "src "+m.Address, "dst "+m.Address)
	}
	sent := func() (total float64) {
		out, err := exec.Command("ss", "-Htin", "state", "established", strings.Join(ends, " or ")).Output()
		must(err)
		for _, match := range regexp.MustCompile(`bytes_sent:(\d+)`).FindAllStringSubmatch(string(out), -1) {
			n, _ := strconv.ParseFloat(match[1], 64)
			total += n
		}
		return total
	}
	before := sent()
	l.crawl()
	bytes, links := sent()-before, int64(0)
	for _, m := range l.status().Members {
		links += m.LinksSent
	}
	row("traffic between three nodes, copies aside", "under 40", "**%.1f bytes** for each of %d links that crossed", bytes/float64(links), links)
}

func scaling(l *lab) {
	l.cores = bothCores
	l.serve(testweb.Options{Hosts: 2000, Pages: 10, Latency: 100 * time.Millisecond})
	var alone float64
	for _, n := range []int{1, 2, 4, 8} {
		l.clean()
		nodes := l.group(n, "--delay 0 --workers 16")
		l.crawl()
		var most, all float64
		for _, m := range l.status().Members {
			most, all = max(most, float64(m.Fetched)), all+float64(m.Fetched)
		}
		l.stop(nodes...)
		rate := l.pages() / l.web.Report().Seconds
		if n == 1 {
			alone = rate
			continue
		}
		row(fmt.Sprintf("%d nodes of 16 workers, 2,000 sites, 100 ms of latency", n), "90%; within 15%",
			"%.0f pages/s, one node %.0f: **%.0f%%** of linear; the busiest %.0f%% above the mean", rate, alone, 100*rate/alone/float64(n), 100*most*float64(n)/all-100)
	}
}

// watch measures a running node for a while: pages a second, cores in use, and its greatest anonymous memory.
func (l *lab) watch(node *exec.Cmd, length time.Duration) (rate, cores, memory float64) {
	pages, cpu, began := l.web.Report().Fetched, cpuSoFar(node), time.Now()
	for ; time.Since(began) < length; time.Sleep(100 * time.Millisecond) {
		memory = max(memory, anonymousMiB(node))
	}
	seconds := time.Since(began).Seconds()
	return float64(l.web.Report().Fetched-pages) / seconds, (cpuSoFar(node) - cpu) / seconds, memory
}

func wide(l *lab) {
	node := l.node(1, "--seeds seeds --workers 4096"+l.serve(testweb.Options{Hosts: 10_000, Pages: 100, KiB: 48, Latency: 200 * time.Millisecond, Names: true}))
	time.Sleep(5 * time.Second)
	rate, cores, memory := l.watch(node, 20*time.Second)
	row("10,000 sites, default delay, 200 ms of latency, `--workers 4096`", "CPU-bound", "%.0f pages/s at **%.0f%%** of its core, in %.0f MiB", rate, 100*cores, memory)
}

func idleShare(nodes []*exec.Cmd) (most float64) {
	const length = 20 * time.Second
	time.Sleep(2 * time.Second)
	before := make([]float64, len(nodes))
	for i, node := range nodes {
		before[i] = cpuSoFar(node)
	}
	time.Sleep(length)
	for i, node := range nodes {
		most = max(most, 100*(cpuSoFar(node)-before[i])/length.Seconds())
	}
	return most
}

func idle(l *lab) {
	l.serve(testweb.Options{Hosts: 20, Pages: 10})
	nodes := l.group(3, "--delay 0")
	l.crawl()
	row("an idle group of 3", "under 1% each", "the busiest node uses **%.2f%%** of a core", idleShare(nodes))
}

func thirtyTwo(l *lab) {
	l.cores = bothCores
	nodes := l.group(1, "")
	join, began := l.joinFlag(), time.Now()
	for n := 2; n <= 32; n++ {
		nodes = append(nodes, l.launch(n, join))
	}
	for n := 1; n <= 32; n++ { // each member's own word on the view
		l.await(20*time.Millisecond, func() bool { return l.membersSeenBy(n) == 32 })
	}
	formed := time.Since(began).Seconds()
	l.awaitBalance(32)
	balanced := time.Since(began).Seconds()
	row("a group of 32, started at once", "within 10 s", "all agree on the view after **%.1f s**, and have their slots after %.1f s; idle, the busiest uses %.1f%% of a core", formed, balanced, idleShare(nodes))
}

func (l *lab) membersSeenBy(n int) int {
	data := folder.Folder(l.path(fmt.Sprint("crawl-data-", n)))
	if !data.Serving() {
		return 0
	}
	note, err := data.Note()
	must(err)
	token, err := folder.Token("", data)
	must(err)
	client := api.NewClient(nil, token, note.Address)
	defer client.Close()
	addresses, err := client.Addresses(l.ctx, api.None{})
	must(err)
	return len(addresses)
}
