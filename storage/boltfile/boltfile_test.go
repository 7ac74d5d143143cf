package boltfile

import "testing"

func TestWindowsMapsNoRoomInAdvance(t *testing.T) {
	o := Options{MapSize: 256 << 20}
	if windows, linux := o.mapSizeOn("windows"), o.mapSizeOn("linux"); windows != 0 || linux != o.MapSize {
		t.Errorf("a new file maps %d bytes on Windows and %d on Linux", windows, linux)
	}
}
