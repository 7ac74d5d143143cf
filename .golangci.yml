version: "2"
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nolintlint, unconvert]
  exclusions:
    presets: [std-error-handling]
  settings:
    # The layers of docs/architecture.md: a package imports only what lies below it.
    depguard:
      rules:
        gcs:
          list-mode: lax
          files: ["${base-path}/gcs/**"]
          allow: [crawler/gcs, crawler/storage/boltfile]
          deny: [{pkg: crawler/, desc: gcs stands alone}]
        leaves:
          list-mode: lax
          files: ["${base-path}/storage/**", "${base-path}/robots/**", "${base-path}/dns/**"]
          allow: [crawler/scheduler/weburl, crawler/storage/, crawler/dns/]
          deny: [{pkg: crawler/, desc: "storage, robots and dns know only weburl"}]
        weburl:
          list-mode: lax
          files: ["${base-path}/scheduler/weburl/**"]
          allow: [crawler/scheduler/weburl]
          deny: [{pkg: crawler/, desc: weburl imports nothing of ours}]
        scheduler:
          list-mode: lax
          files: ["${base-path}/scheduler/**"]
          allow: [crawler/scheduler, crawler/robots, crawler/storage]
          deny: [{pkg: crawler/, desc: the scheduler knows only robots and storage}]
        client:
          list-mode: lax
          files: ["${base-path}/crawler/api/**", "${base-path}/crawler/config/**", "${base-path}/crawler/internal/peer/**", "!$test"]
          allow: [crawler/crawler/config, crawler/crawler/internal/peer, crawler/crawler/internal/host/sleep, crawler/crawler/internal/content/seeds,
            crawler/crawler/internal/content/cookies, crawler/gcs/transport, crawler/scheduler/weburl, crawler/storage/codec]
          deny: [{pkg: crawler/, desc: the client links no part of a node}]
        content-and-host:
          list-mode: lax
          files: ["${base-path}/crawler/internal/content/**", "${base-path}/crawler/internal/host/**", "!$test"]
          allow: [crawler/crawler/api, crawler/crawler/config, crawler/crawler/internal/content/, crawler/crawler/internal/host/]
          deny: [{pkg: crawler/crawler, desc: "content and host are the lowest layer"}]
        crawl:
          list-mode: lax
          files: ["${base-path}/crawler/internal/crawl/**", "!$test"]
          allow: [crawler/crawler/api, crawler/crawler/config, crawler/crawler/internal/content/, crawler/crawler/internal/host/, crawler/crawler/internal/crawl/]
          deny: [{pkg: crawler/crawler, desc: "crawl knows only content and host"}]
        pages-and-cluster:
          list-mode: lax
          files: ["${base-path}/crawler/internal/pages/**", "${base-path}/crawler/internal/cluster/**", "!$test"]
          deny: [{pkg: crawler/crawler/internal/server, desc: the server is above them}]
        parts:
          list-mode: lax
          files: ["${base-path}/crawler/internal/**", "!${base-path}/crawler/internal/tools/**", "!$test"]
          deny: [{pkg: crawler/crawler$, desc: no part imports the node}, {pkg: crawler/crawler/cli, desc: no part imports the commands}]
formatters:
  enable: [gofmt]
