package render

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"crawler/crawler/internal/host/sleep"
)

const (
	startWait = time.Minute
	// maxMemory is what a tab's process may hold, and maxHeap how much of it a script's objects may be.
	maxMemory, maxHeap = 1 << 30, 512 << 20
	memoryGap          = 250 * time.Millisecond
)

var flags = []string{
	"--headless", "--remote-debugging-pipe", "--no-startup-window", "--kiosk", "--no-first-run", "--mute-audio", "--password-store=basic", "--use-mock-keychain",
	// What is not intercepted, such as a WebSocket, finds no host, not even by its address.
	"--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--disable-quic",
	"--force-webrtc-ip-handling-policy=disable_non_proxied_udp", "--webrtc-ip-handling-policy=disable_non_proxied_udp",
	"--block-new-web-contents", "--deny-permission-prompts",
	"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-extensions", "--disable-default-apps",
	"--disable-component-extensions-with-background-pages", "--disable-breakpad", "--disable-gpu", "--disable-software-rasterizer",
	"--disable-background-timer-throttling", "--disable-backgrounding-occluded-windows", "--disable-renderer-backgrounding",
	// A tab keeps its process from page to page, and its frames share it, so their requests are the tab's.
	"--disable-site-isolation-trials", "--disable-back-forward-cache",
	"--disable-features=RenderDocument,ProactivelySwapBrowsingInstance,SpareRendererForSitePerProcess,IsolateSandboxedIframes,Prerender2," +
		"HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,MediaRouter,Translate,OptimizationHints,PaintHolding," +
		// Parts of the window that nobody sees would each take a process.
		"WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,InitialWebUI",
	"--force-prefers-reduced-motion", "--disable-smooth-scrolling",
	fmt.Sprintf("--js-flags=--max-old-space-size=%d", maxHeap>>20),
}

// process is one run of the browser.
type process struct {
	*devtools
	profile  string // a folder
	kill     context.CancelFunc
	routines sync.WaitGroup
}

// launch starts the browser, in a network of its own if the system allows that.
func launch(ctx context.Context, named, name string) (p *process, err error) {
	path, err := Find(named)
	if err != nil {
		return nil, err
	}
	removeProfiles(name)
	for _, unplugged := range networkChoices {
		p, err = start(ctx, path, name, unplugged)
		if err == nil {
			return p, nil
		}
	}
	return nil, fmt.Errorf("cannot start the browser %s: %w", path, err)
}

// profilePattern names a browser's folders. They lie outside the data folder, which only the node's user may enter.
func profilePattern(name string) string { return "crawler-browser-" + name + "-*" }

func removeProfiles(name string) {
	left, _ := filepath.Glob(filepath.Join(profiles(), profilePattern(name)))
	for _, profile := range left {
		_ = os.RemoveAll(profile) // at worst it takes some room
	}
}

func start(ctx context.Context, path, name string, unplugged bool) (*process, error) {
	profile, err := os.MkdirTemp(profiles(), profilePattern(name))
	if err != nil {
		return nil, err
	}
	life, kill := context.WithCancel(context.Background())
	p := &process{profile: profile, kill: kill}
	cmd := exec.CommandContext(life, path, append(slices.Clone(flags), "--user-data-dir="+profile)...)
	var complaints lastWords
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = profile, &complaints, time.Second
	err = p.run(life, cmd, unplugged)
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, startWait)
		defer cancel()
		err = p.call(ctx, "", "Browser.getVersion", nil, nil)
	}
	if err != nil {
		p.close()
		return nil, complaints.explain(err)
	}
	p.routines.Go(func() { p.limitMemory(life) })
	return p, nil
}

// run starts the command with its pipes.
func (p *process) run(life context.Context, cmd *exec.Cmd, unplugged bool) error {
	itsIn, toBrowser, errIn := os.Pipe()
	fromBrowser, itsOut, errOut := os.Pipe()
	defer itsIn.Close()
	defer itsOut.Close()
	p.routines.Go(func() {
		<-life.Done()
		_, _ = toBrowser.Close(), fromBrowser.Close()
	})
	if err := errors.Join(errIn, errOut, prepare(cmd, itsIn, itsOut, unplugged)); err != nil {
		return err
	}
	started := make(chan error)
	p.routines.Go(func() {
		// Linux kills the browser when the thread that started it ends, so that thread is kept.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		started <- cmd.Start()
		_ = cmd.Wait() // it is always killed, or has crashed
	})
	p.devtools = newDevtools(toBrowser)
	p.routines.Go(func() { p.read(fromBrowser) })
	return <-started
}

func (p *process) alive() bool {
	select {
	case <-p.gone:
		return false
	default:
		return true
	}
}

func (p *process) close() {
	p.kill()
	p.routines.Wait()
	_ = os.RemoveAll(p.profile) // the next launch tries again
}

// limitMemory ends the tabs that grow too large, as buffers and DOM nodes lie outside a script's heap.
// It also ends a browser that has stopped answering.
func (p *process) limitMemory(life context.Context) {
	for sleep.For(life, memoryGap) {
		var all struct {
			ProcessInfo []struct {
				ID   int
				Type string
			}
		}
		ctx, cancel := context.WithTimeout(life, startWait)
		err := p.call(ctx, "", "SystemInfo.getProcessInfo", nil, &all)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, errGone) {
			p.kill()
		}
		for _, info := range all.ProcessInfo {
			if info.Type == "renderer" {
				killIfLarger(info.ID, maxMemory)
			}
		}
	}
}

// lastWords keeps the end of what the browser prints.
type lastWords struct{ text []byte }

func (w *lastWords) Write(p []byte) (int, error) {
	w.text = append(w.text, p...)
	w.text = w.text[max(0, len(w.text)-4096):]
	return len(p), nil
}

// explain adds to the error of a browser that has exited.
func (w *lastWords) explain(err error) error {
	text := strings.TrimSpace(string(w.text))
	if strings.Contains(strings.ToLower(text), "sandbox") {
		return errors.New("it cannot set up its sandbox here; allow user namespaces, or install its setuid helper (on Debian, chromium-sandbox)")
	}
	if text == "" {
		return err
	}
	return fmt.Errorf("%w, saying %.200q", err, text[strings.LastIndexByte(text, '\n')+1:])
}
