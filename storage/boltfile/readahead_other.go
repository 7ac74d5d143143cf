//go:build !linux

package boltfile

import bolt "go.etcd.io/bbolt"

func allowReadAhead(*bolt.DB, int64) {}
