#!/bin/sh
# Prints the figures of docs/performance.md. It takes about half an hour, and
# needs Linux with two quiet cores, 10 GB of disk, and Debian's wget2, nginx,
# python3-doc, postgresql-doc-15 and debian-handbook.
#
#   scripts/bench.sh [-only REGEXP] [-runs N] [-corpus FILE] [-crawlee DIR]
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
CGO_ENABLED=0 go build -C "$root" -o bin/ ./cmd/crawler ./crawler/internal/tools/bench
exec taskset -c 1 "$root/bin/bench" -crawler "$root/bin/crawler" "$@"
