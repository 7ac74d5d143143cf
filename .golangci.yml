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
          allow: [crawler/gcs, crawler/internal/boltfile]
          deny: [{pkg: crawler/, desc: gcs stands alone}]
        leaves:
          list-mode: lax
          files: ["${base-path}/storage/**", "${base-path}/robots/**", "${base-path}/dns/**"]
          allow: [crawler/scheduler/weburl, crawler/storage/, crawler/dns/, crawler/internal/boltfile]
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
        parts:
          list-mode: lax
          files: ["${base-path}/crawler/*/**", "!${base-path}/crawler/internal/e2e/**"]
          allow: [crawler/crawler/]
          deny: [{pkg: crawler/crawler, desc: no part imports the controller}]
formatters:
  enable: [gofmt]
