#!/usr/bin/env bash
# Builds static archives for Linux, macOS and Windows, and their checksums.
#
#   scripts/release.sh [VERSION]     # default: what `git describe` says
#
# PLATFORMS narrows the list, as in PLATFORMS=linux/amd64. DIST is where the archives go.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
dist=${DIST:-$root/dist}
platforms=${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64}
version=${1:-$(git -C "$root" describe --tags --always --dirty)}
version=${version#v}

fail() {
	echo "release.sh: $1" >&2
	exit 2
}
# The version goes into file names, linker flags and the User-Agent.
[[ $version =~ ^[0-9A-Za-z][0-9A-Za-z.+-]*$ ]] || fail "\"$version\" is no version: give one such as 1.2.0"
[[ $platforms != *windows/* ]] || command -v zip >/dev/null || fail "the Windows archive needs zip: install it, or leave windows out of PLATFORMS"

mkdir -p "$dist"
dist=$(cd "$dist" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

archives=()
for platform in $platforms; do
	os=${platform%/*} arch=${platform#*/}
	name=crawler-$version-$os-$arch
	echo "building $name" >&2
	mkdir "$stage/$name"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -C "$root" -trimpath \
		-ldflags "-s -w -X crawler/crawler/config.Version=$version" -o "$stage/$name/" ./cmd/crawler
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch "$root/scripts/notices.sh" >"$stage/$name/NOTICES.txt"
	for extra in README.md CHANGELOG.md LICENSE configs docs; do
		if [[ -e $root/$extra ]]; then cp -R "$root/$extra" "$stage/$name/"; fi
	done
	rm -f "$stage/$name/configs/.env" # where Compose users keep their token
	if [[ $os == windows ]]; then
		archive=$name.zip
		(cd "$stage" && zip -qrX "$archive" "$name")
	else
		archive=$name.tar.gz
		tar -C "$stage" -czf "$stage/$archive" "$name"
	fi
	mv "$stage/$archive" "$dist/"
	archives+=("$archive")
done

cd "$dist"
if command -v sha256sum >/dev/null; then sum=(sha256sum); else sum=(shasum -a 256); fi
"${sum[@]}" "${archives[@]}" | tee SHA256SUMS
