package bulk

import (
	"slices"

	"crawler/gcs"
)

// tree is a binary tree in heap order, with the sender at the root. So every
// node uploads two copies, however large the group.
type tree []gcs.NodeID

// sources lists whom a node should ask, best first, and gives its depth. All come
// earlier in the tree, so nobody waits in a circle. Of two children that lose
// their parent, the second turns to the first, which keeps the load above as it was.
func (t tree) sources(id gcs.NodeID) (sources []gcs.NodeID, depth int) {
	for i := slices.Index(t, id); i > 0; i = (i - 1) / 2 {
		sources = append(sources, t[(i-1)/2])
		if i%2 == 0 {
			sources = append(sources, t[i-1])
		}
		depth++
	}
	return sources, depth
}
