//go:build !linux

package boltfile

import bolt "go.etcd.io/bbolt"

func allowReadAhead(*bolt.DB, int64) {}

// Uncache does nothing on this system.
func Uncache(string, int) {}

// Unmap does nothing on this system.
func Unmap(*bolt.Tx, []byte) {}
