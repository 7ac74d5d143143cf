//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/host/folder"
	"crawler/crawler/internal/testweb"
)

// Servers run on core 1, as does this program, and what is measured on core 0.
const oneCore, bothCores = "0", "0,1"

// lab is a scratch folder and the processes of one benchmark.
type lab struct {
	ctx     context.Context
	dir     string
	cores   string
	web     *testweb.Web
	started []*exec.Cmd
}

type failure struct{ error }

func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func inLab(run func(*lab)) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Minute)
	l := &lab{ctx: ctx, cores: oneCore}
	l.dir, err = os.MkdirTemp("", "crawler-bench-")
	if err != nil {
		cancel()
		return err
	}
	defer func() {
		cancel()
		for _, cmd := range l.started {
			_ = cmd.Wait()
		}
		if l.web != nil {
			l.web.Close()
		}
		_ = os.RemoveAll(l.dir)
		if cause := recover(); cause != nil {
			f, expected := cause.(failure)
			err = f.error
			if !expected {
				panic(cause)
			}
		}
	}()
	run(l)
	return nil
}

func (l *lab) path(name string) string { return filepath.Join(l.dir, name) }

func (l *lab) write(name, content string) { must(os.WriteFile(l.path(name), []byte(content), 0o600)) }

// serve starts a web, and returns the flags that reach it.
func (l *lab) serve(o testweb.Options) (flags string) {
	if l.web != nil {
		l.web.Close()
	}
	var err error
	o.Seed = 1
	l.web, err = testweb.Start(o)
	must(err)
	l.write("seeds", strings.Join(l.web.Seeds(), "\n")+"\n")
	if o.TLS {
		l.write("ca.pem", string(l.web.CACert()))
		flags += " --ca-cert ca.pem"
	}
	if o.Names {
		flags += " --allow-private --dns-server " + l.web.DNSServer()
	}
	return flags
}

// clean forgets all runs so far, and lets the disk settle so that the next pays for none of them.
func (l *lab) clean() {
	for _, pattern := range []string{"crawl-data*", "wget", "out"} {
		paths, _ := filepath.Glob(l.path(pattern))
		for _, path := range paths {
			must(os.RemoveAll(path))
		}
	}
	syscall.Sync()
	if l.web != nil {
		l.web.Reset(false)
	}
}

func (l *lab) spawn(cores string, stdout io.Writer, name, line string) *exec.Cmd {
	cmd := exec.CommandContext(l.ctx, "taskset", append([]string{"-c", cores, name}, strings.Fields(line)...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = l.dir, stdout, new(bytes.Buffer)
	cmd.Env = append(os.Environ(), "HOME="+l.dir, "XDG_CONFIG_HOME="+l.dir)
	must(cmd.Start())
	l.started = append(l.started, cmd)
	return cmd
}

// finish waits for a process, and returns its CPU seconds.
func finish(cmd *exec.Cmd) float64 {
	if err := cmd.Wait(); err != nil {
		must(fmt.Errorf("%v: %w\n%s", cmd.Args[3:], err, cmd.Stderr))
	}
	return cpuOf(cmd)
}

func cpuOf(ended *exec.Cmd) float64 {
	return (ended.ProcessState.UserTime() + ended.ProcessState.SystemTime()).Seconds()
}

// run runs a command of the crawler, and returns the seconds that it took.
func (l *lab) run(line string) float64 {
	began := time.Now()
	finish(l.spawn(bothCores, nil, *program, line))
	return time.Since(began).Seconds()
}

func (l *lab) status() (s api.Status) {
	var out bytes.Buffer
	finish(l.spawn("1", &out, *program, "status --json"))
	must(json.Unmarshal(out.Bytes(), &s))
	return s
}

func (l *lab) await(gap time.Duration, ready func() bool) {
	for !ready() {
		must(l.ctx.Err())
		time.Sleep(gap)
	}
}

func (l *lab) launch(n int, flags string) *exec.Cmd {
	return l.spawn(l.cores, nil, *program, fmt.Sprintf("start --name n%d --data crawl-data-%[1]d --listen 127.0.0.1:0 --dashboard 127.0.0.1:0 %s", n, flags))
}

func (l *lab) node(n int, flags string) *exec.Cmd {
	cmd := l.launch(n, flags)
	l.await(5*time.Millisecond, folder.Folder(l.path(fmt.Sprint("crawl-data-", n))).Serving)
	return cmd
}

func (l *lab) joinFlag() string { return " --join " + l.status().Members[0].Address }

// group starts nodes with no seeds, and waits until their slots are in place.
func (l *lab) group(n int, flags string) []*exec.Cmd {
	nodes := []*exec.Cmd{l.node(1, flags)}
	for i := 2; i <= n; i++ {
		nodes = append(nodes, l.node(i, flags+l.joinFlag()))
	}
	l.awaitBalance(n)
	return nodes
}

func (l *lab) awaitBalance(members int) {
	l.await(50*time.Millisecond, func() bool { s := l.status(); return len(s.Members) == members && s.Moving == 0 })
}

func (l *lab) stop(nodes ...*exec.Cmd) (cpu float64) {
	l.run("stop --all")
	for _, node := range nodes {
		cpu += finish(node)
	}
	return cpu
}

// pages is how many the web has served, which must be all of them, each once.
func (l *lab) pages() float64 {
	report := l.web.Report()
	if faults := report.Faults(); len(faults) > 0 {
		must(errors.New("the crawl was not right: " + strings.Join(faults, ", ")))
	}
	return float64(report.Fetched)
}

// reading is a number from a file of a process under /proc: the field at an offset from a label.
func reading(cmd *exec.Cmd, file, label string, offset int) float64 {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", cmd.Process.Pid, file))
	must(err)
	_, rest, _ := strings.Cut(string(text), label)
	value, err := strconv.ParseFloat(strings.Fields(rest)[offset], 64)
	must(err)
	return value
}

func cpuSoFar(nodes ...*exec.Cmd) (seconds float64) {
	const ticks = 100
	for _, node := range nodes {
		seconds += (reading(node, "stat", ") ", 11) + reading(node, "stat", ") ", 12)) / ticks
	}
	return seconds
}

func anonymousMiB(node *exec.Cmd) float64 { return reading(node, "status", "RssAnon:", 0) / 1024 }

func (l *lab) diskUse(name string) (total float64) {
	must(filepath.Walk(l.path(name), func(_ string, info os.FileInfo, err error) error {
		if err == nil {
			total += float64(info.Size())
		}
		return nil // a running node replaces files
	}))
	return total
}
