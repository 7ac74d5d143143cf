package owner

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"crawler/crawler/config"
	"crawler/crawler/internal/cluster/iplimit"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/cluster/lists"
	"crawler/crawler/internal/crawl/fetch"
	"crawler/crawler/internal/host/sleep"
	"crawler/robots"
	"crawler/scheduler"
	"crawler/scheduler/scope"
)

// ruler puts the settings and lists in force. That can take long, as a list may
// have to be fetched, so it has a goroutine of its own.
type ruler struct {
	*Owner
	loader  lists.Loader
	area    atomic.Pointer[scope.Area]
	client  *fetch.Client
	fetches fetch.Options // that client was made from, less the functions
}

func (o *Owner) rule(ctx context.Context) {
	r := &ruler{Owner: o, loader: lists.Loader{Locator: o.Lists.Get}}
	defer func() {
		if r.client != nil {
			r.client.Close()
		}
	}()
	var last []any
	for ctx.Err() == nil {
		state, outdated := o.Ledger.Watch()
		inputs := []any{state.Settings, state.Rules, len(state.Seeds), state.Emptied, state.Blocklist, state.Quota.Round(), iplimit.Own(state)}
		changed := !reflect.DeepEqual(inputs, last)
		if changed {
			if err := r.enact(ctx, state); err != nil {
				if !errors.Is(err, context.Canceled) && sleep.For(ctx, time.Second) {
					o.Logger.Error("cannot put the group's settings in force", "cause", err)
				}
				continue
			}
			last = inputs
		}
		o.Maintenance.Follow(state)
		if old := o.ruled.Swap(state); changed {
			if old != nil && old.Blocklist != "" && old.Blocklist != state.Blocklist {
				_ = o.Lists.Remove(old.Blocklist) // at worst it takes some room
			}
			o.wake.Wake()
		}
		o.Pool.Wake()
		select {
		case <-outdated:
		case <-ctx.Done():
		}
	}
}

func (r *ruler) enact(ctx context.Context, state *ledger.State) error {
	// A blocklist that has been replaced may be gone from every member, so the wait for it must end.
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel()
	watching.Go(func() {
		_, _ = r.Ledger.Await(ctx, func(s *ledger.State) bool { return s.Blocklist != state.Blocklist })
		cancel()
	})
	rules, err := r.loader.Rules(ctx, state)
	if err != nil {
		return err
	}
	r.area.Store(rules.Area)
	s := state.Settings
	if err := r.configureClient(s); err != nil {
		return err
	}
	r.Pool.Configure(s, r.client, r.loader.Logins())
	r.Frontier.SetPolicy(&scheduler.Policy{
		Rules: rules, RulesVersion: state.Rules, Agent: robots.Token(s.Agent()), IgnoreRobots: !s.Robots, Delay: s.Delay, GiveUpAfter: s.GiveUpAfter,
		PerHost: s.PerHost, PerAddress: iplimit.Own(state), MaxPagesPerHost: s.MaxPagesPerHost,
		MaxSubdomains: s.MaxSubdomains, KeepVersions: s.KeepVersions, Emptied: state.Emptied, QuotaRound: state.Quota.Round(),
	})
	r.Frontier.NeedsQuota.Wake()
	return nil
}

// configureClient keeps the client, with its connections and cookies, unless its own settings have changed.
func (r *ruler) configureClient(s config.Settings) error {
	o := fetch.Options{UserAgent: s.Agent(), Cookies: s.Cookies, Proxy: s.Proxy,
		CACerts: s.CACerts, DNSServer: s.DNSServer, AllowPrivate: s.AllowPrivate, MaxBody: int(s.MaxBody), MaxHeader: int(s.MaxHeader),
		Timeout: s.Timeout, MaxTime: s.MaxFetchTime, PerHost: s.PerHost, Workers: r.Pool.Workers}
	if r.client != nil && reflect.DeepEqual(o, r.fetches) {
		return nil
	}
	wired := o
	wired.Dial = r.Dial
	wired.NamedAddress = func(host string, port int) bool { return r.area.Load().NamedAddress(host, port) }
	client, err := fetch.New(wired)
	if err != nil {
		return err
	}
	if r.client != nil {
		r.client.Close()
	}
	r.client, r.fetches = client, o
	return nil
}
