package storage

import "crawler/scheduler/weburl"

// SlotSet is a set of slots.
type SlotSet = weburl.SlotSet

var Only, AllSlots = weburl.Only, weburl.AllSlots
