#!/bin/sh
# Puts the guarantees through more than CI has time for.
#
#   scripts/drills.sh            all of the following
#   scripts/drills.sh seeds      1,000 seeds of the random fault tests (FAULT_SEEDS sets another number)
#   scripts/drills.sh fuzz       runs each fuzz test on 100,000 new inputs
#   scripts/drills.sh sabotage   breaks the code on purpose, and fails unless the fault test notices
#   scripts/drills.sh processes  real processes under kill -9, SIGSTOP, partitions, full disks, restores, wrong clocks and busy cores;
#                                needs Linux, root, iproute2, nftables and an otherwise quiet machine
set -eu
cd "$(dirname "$0")/.."

seeds() {
	FAULT_SEEDS=${FAULT_SEEDS:-1000} go test -count 1 -timeout 3h -run 'RandomFaults' ./crawler ./gcs
}

fuzz() {
	grep -roE --include '*_test.go' '^func Fuzz\w+' ./* | while IFS=': ' read -r file _ name; do
		go test -run '^$' -fuzz "^$name\$" -fuzztime 100000x "$(dirname "$file")"
	done
}

# broken NAME FILE SED-SCRIPT runs the fault test with one file edited, through an overlay.
broken() {
	sed "$3" "$2" >"$scratch/broken.go"
	if cmp -s "$2" "$scratch/broken.go"; then
		echo "$1: the edit no longer applies to $2" >&2
		exit 1
	fi
	printf '{"Replace": {"%s": "%s"}}' "$PWD/$2" "$scratch/broken.go" >"$scratch/overlay.json"
	go test -overlay "$scratch/overlay.json" -c -o "$scratch/test" ./crawler
	if FAULT_SEEDS=100 "$scratch/test" -test.run RandomFaults -test.failfast >"$scratch/log" 2>&1 ||
		! grep -E 'the sites report|not stored|not what the site serves|was deleted|the old copy' "$scratch/log" >"$scratch/found"; then
		echo "$1: the fault test did NOT notice" >&2
		exit 1
	fi
	echo "$1: caught by $(grep -m 1 -o 'seed=[0-9]*' "$scratch/log"):$(head -n 1 "$scratch/found" | cut -d: -f3-)"
}

sabotage() {
	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	broken "links acknowledged before they are committed" crawler/internal/cluster/exchange/deliver.go 's/\.Committed >= receipt\.Seq/.Head >= receipt.Seq/'
	broken "fetching without a lease" crawler/engine.go 's/g\.Leased()/true/; s/Lease: g\.Lease/Lease: context.Background/'
	broken "old copies of folders taken for current" gcs/history.go 's/return len(r) > 0 && boot/return false \&\& boot/'
	broken "times stored by each node's wall clock" gcs/clock.go 's/r\.wall\.Add(r\.offset + /r.wall.Add(/'
	broken "records without checksums" storage/record.go 's/return crc32\.Checksum(b, castagnoli)/return 0/'
	broken "deletions that pick no page" crawler/internal/cluster/maintenance/sweep.go 's/return r\.lists(ctx, f, e\.URL)/return false/'
}

processes() {
	DRILLS=1 go test -count 1 -timeout 1h -v -run "${DRILL:-Drill}" ./crawler/cli
}

case ${1:-all} in
seeds | fuzz | sabotage | processes) "$1" ;;
all)
	fuzz
	sabotage
	processes
	seeds
	;;
*)
	sed -n '2,9s/^# \{0,1\}//p' "$0" >&2
	exit 2
	;;
esac
