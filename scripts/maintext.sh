#!/bin/sh
# Trains and scores the model that picks a page's main content. See docs/text.md.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
go build -C "$root" -o bin/ ./crawler/internal/tools/maintext
exec "$root/bin/maintext" "$@"
