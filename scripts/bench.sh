#!/bin/sh
# Prints the figures of docs/performance.md. It takes about half an hour, and
# needs Linux with two quiet cores, 10 GB of disk, and Debian's wget2, nginx,
# python3-doc, postgresql-doc-15 and debian-handbook.
#
#   scripts/bench.sh [-only REGEXP] [-runs N] [-crawlee DIR]
set -eu
cd "$(dirname "$0")/.."
CGO_ENABLED=0 go build -o bin/ ./cmd/crawler ./crawler/internal/tools/bench
exec taskset -c 1 bin/bench -crawler "$PWD/bin/crawler" "$@"
