package cli

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const hubAddress = "10.77.0.1"

// network is machines, each a network namespace, on a bridge in the drill's own namespace.
type network struct {
	l     *lab
	proxy string // by which the machines reach the web, which is on the hub's loopback
}

func (l *lab) shell(script string) {
	l.t.Helper()
	if out, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
		l.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// newNetwork makes machines 10.77.0.11 and up, with the given delay between any two.
func newNetwork(l *lab, machines int, delay time.Duration) *network {
	l.shell("mkdir -p /run/netns; mount -t tmpfs none /run/netns; ip link add hub type bridge; ip addr add " + hubAddress + "/24 dev hub; ip link set hub up")
	for i := range machines {
		inside, outside := openTap(l, fmt.Sprint("in", i)), openTap(l, fmt.Sprint("out", i))
		go relay(inside, outside, delay/2)
		go relay(outside, inside, delay/2)
		l.shell(fmt.Sprintf(`ip netns add m%[1]d; ip link set in%[1]d netns m%[1]d; ip link set out%[1]d master hub up
			ip -n m%[1]d addr add %[2]s/24 dev in%[1]d; ip -n m%[1]d link set in%[1]d up; ip -n m%[1]d link set lo up`, i, machineAddress(i)))
	}
	listener, err := net.Listen("tcp", hubAddress+":0")
	l.must(err)
	proxy := &http.Server{Handler: &httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: &http.Transport{},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }}}
	go func() { _ = proxy.Serve(listener) }()
	l.t.Cleanup(func() { _ = proxy.Close() })
	return &network{l, "http://" + listener.Addr().String()}
}

func machineAddress(i int) string { return fmt.Sprint("10.77.0.", 11+i) }

func openTap(l *lab, name string) *os.File {
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	l.must(err)
	request, err := unix.NewIfreq(name)
	l.must(err)
	request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI)
	l.must(unix.IoctlIfreq(fd, unix.TUNSETIFF, request))
	tap := os.NewFile(uintptr(fd), name)
	l.t.Cleanup(func() { _ = tap.Close() })
	return tap
}

// relay passes frames on late, as not every kernel has netem. It ends when from is closed.
func relay(from, to *os.File, delay time.Duration) {
	type frame struct {
		bytes []byte
		due   time.Time
	}
	frames := make(chan frame, 10_000)
	defer close(frames)
	go func() {
		for f := range frames {
			time.Sleep(time.Until(f.due))
			_, _ = to.Write(f.bytes) // a frame may be lost, as on any wire
		}
	}()
	for {
		buffer := make([]byte, 2048)
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		frames <- frame{buffer[:n], time.Now().Add(delay)}
	}
}

// on runs the program on a machine, which has its own home and working folder.
func (n *network) on(machine int, line string, env ...string) *process {
	home := n.l.path(fmt.Sprint("machine-", machine))
	n.l.must(os.MkdirAll(home, 0o700))
	return n.l.spawn(line, append([]string{"ip", "netns", "exec", fmt.Sprint("m", machine), "env", "-C", home, "XDG_CONFIG_HOME=" + home}, env...)...)
}

// cut makes a machine drop all that comes from the others.
func (n *network) cut(machine int, others ...int) {
	var addresses []string
	for _, other := range others {
		addresses = append(addresses, machineAddress(other))
	}
	n.l.shell(fmt.Sprintf(`ip netns exec m%d nft 'table inet cut { chain in { type filter hook input priority 0; ip saddr { %s } drop; }; }'`, machine, strings.Join(addresses, ", ")))
}

func (n *network) heal(machines ...int) {
	for _, machine := range machines {
		n.l.shell(fmt.Sprintf("ip netns exec m%d nft flush ruleset", machine))
	}
}
