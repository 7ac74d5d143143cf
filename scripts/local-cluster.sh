#!/usr/bin/env bash
# Runs a group of nodes on this machine, until Ctrl-C or until all have ended.
#
#   scripts/local-cluster.sh [NODES] [SEEDS AND SETTINGS FOR THE FIRST NODE]
#   scripts/local-cluster.sh 3 https://example.org/ --max-pages 500
#
# The nodes keep their data in ./crawl-data, ./crawl-data-2 and so on, so commands run from
# here find them, and running this again resumes. CRAWLER is the program; the default is
# built from this checkout. PORT is the first node's port, and its dashboard's is the next.
set -euo pipefail

nodes=3
if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then
	nodes=$1
	shift
fi
port=${PORT:-7447}
crawler=${CRAWLER:-}
if [[ -z $crawler ]]; then
	root=$(cd "$(dirname "$0")/.." && pwd)
	crawler=$root/bin/crawler
	go build -C "$root" -o "$crawler" ./cmd/crawler
fi

# Only the nodes that this script started are stopped, and all at once, so that none hands its slots to another.
stop() {
	trap '' INT TERM
	for pid in $(jobs -p); do kill "$pid" 2>/dev/null || true; done
	wait
}
trap stop EXIT
trap 'exit 0' INT TERM
# Job control keeps Ctrl-C from reaching the nodes too: a second signal would cut their clean stop short.
set -m

for ((i = 1; i <= nodes; i++)); do
	own=$((port + 2 * (i - 1)))
	data=crawl-data flags=("$@")
	if ((i > 1)); then data=crawl-data-$i flags=(--join "127.0.0.1:$port" --token-file crawl-data/token); fi
	"$crawler" start --name "node-$i" --data "$data" --listen "127.0.0.1:$own" --dashboard "127.0.0.1:$((own + 1))" ${flags[@]+"${flags[@]}"} \
		</dev/null > >(trap '' INT TERM; while IFS= read -r line; do printf 'node-%d | %s\n' "$i" "$line"; done) 2>&1 &
	pid=$!
	until "$crawler" dashboard --data "$data" >/dev/null 2>&1; do
		if ! kill -0 "$pid" 2>/dev/null; then
			wait "$pid" # a node that failed ends the script
			break
		fi
		sleep 0.1
	done
done
wait
