package kernel

import (
	"math"
	"slices"
)

// A splitMode is the test at a node of a decision tree. TreeEnsemble numbers them in this order.
type splitMode uint8

const (
	splitLessOrEqual splitMode = iota
	splitLess
	splitGreaterOrEqual
	splitGreater
	splitEqual
	splitNotEqual
	splitMember
	leafMode
)

var splitModes = map[string]splitMode{
	"BRANCH_LEQ": splitLessOrEqual, "BRANCH_LT": splitLess, "BRANCH_GTE": splitGreaterOrEqual, "BRANCH_GT": splitGreater,
	"BRANCH_EQ": splitEqual, "BRANCH_NEQ": splitNotEqual, "LEAF": leafMode,
}

type treeNode struct {
	mode            splitMode
	nanIsTrue       bool
	feature         int64
	threshold       float64
	ifTrue, ifFalse int
	members         []float64
	weights         []leafWeight
}

// A leafWeight is what a leaf gives to one target or class.
type leafWeight struct {
	target int64
	value  float64
}

// A forest is decision trees, whose roots and branches are indexes into one list of nodes.
type forest struct {
	nodes []treeNode
	roots []int
}

func (n *treeNode) takesTrueBranch(v float64) bool {
	switch {
	case n.nanIsTrue && math.IsNaN(v):
		return true
	case n.mode == splitLessOrEqual:
		return v <= n.threshold
	case n.mode == splitLess:
		return v < n.threshold
	case n.mode == splitGreaterOrEqual:
		return v >= n.threshold
	case n.mode == splitGreater:
		return v > n.threshold
	case n.mode == splitEqual:
		return v == n.threshold
	case n.mode == splitNotEqual:
		return v != n.threshold
	}
	return slices.Contains(n.members, v)
}

func (n *treeNode) children() []int {
	if n.mode == leafMode {
		return nil
	}
	return []int{n.ifTrue, n.ifFalse}
}

// readSplits returns n nodes with the attributes that all forms of a forest have.
func readSplits(c *call, n int, thresholdsName string) []treeNode {
	features, thresholds := numbersAttribute[int64](c, "nodes_featureids", n), numbersAttribute[float64](c, thresholdsName, n)
	nodes := scratch[treeNode](c, n)
	for i := range nodes {
		nodes[i] = treeNode{feature: features[i], threshold: thresholds[i]}
	}
	for i, flag := range numbersAttribute[int64](c, "nodes_missing_value_tracks_true", n, 0) {
		nodes[i].nanIsTrue = flag != 0
	}
	return nodes
}

// readForestByID reads the trees of TreeEnsembleRegressor and TreeEnsembleClassifier. A node has a tree id and a node id, and a tree's
// first node is its root. The names of the attributes for leaf weights start with prefix.
func readForestByID(c *call, prefix string) forest {
	integers := func(name string, n int) []int64 { return numbersAttribute[int64](c, name, n) }
	modes := c.Texts("nodes_modes")
	n := len(modes)
	trees, ids := integers("nodes_treeids", n), integers("nodes_nodeids", n)
	f, indexes, rooted := forest{nodes: readSplits(c, n, "nodes_values")}, make(map[[2]int64]int, n), map[int64]bool{}
	c.serialFor(n, 64, func(i int) {
		if indexes[[2]int64{trees[i], ids[i]}] = i; len(indexes) <= i {
			c.fail("its tree %d has two nodes with the id %d", trees[i], ids[i])
		}
		if !rooted[trees[i]] {
			f.roots, rooted[trees[i]] = append(f.roots, i), true
		}
	})
	find := func(tree, id int64) int {
		index, ok := indexes[[2]int64{tree, id}]
		if !ok {
			c.fail("it refers to node %d of tree %d, which does not exist", id, tree)
		}
		return index
	}
	ifTrue, ifFalse := integers("nodes_truenodeids", n), integers("nodes_falsenodeids", n)
	c.parallelFor(n, 64, func(i int) {
		node, known := &f.nodes[i], false
		if node.mode, known = splitModes[modes[i]]; !known {
			c.fail("its attribute nodes_modes holds %q, which is not a mode", modes[i])
		}
		if node.mode != leafMode {
			node.ifTrue, node.ifFalse = find(trees[i], ifTrue[i]), find(trees[i], ifFalse[i])
		}
	})
	targets := c.Ints(prefix + "_ids")
	leafTrees, leafIDs := integers(prefix+"_treeids", len(targets)), integers(prefix+"_nodeids", len(targets))
	weights := numbersAttribute[float64](c, prefix+"_weights", len(targets))
	c.serialFor(len(targets), 64, func(i int) {
		leaf := &f.nodes[find(leafTrees[i], leafIDs[i])]
		leaf.weights = append(leaf.weights, leafWeight{targets[i], weights[i]})
	})
	return f
}

// readForestByIndex reads TreeEnsemble's form, which lists the leaves apart from the other nodes.
func readForestByIndex(c *call) forest {
	modes, targets := numbersAttribute[int64](c, "nodes_modes"), c.Ints("leaf_targetids")
	n := len(modes)
	f := forest{nodes: readSplits(c, n, "nodes_splits")}
	for i, weight := range numbersAttribute[float64](c, "leaf_weights", len(targets)) {
		f.nodes = append(f.nodes, treeNode{mode: leafMode, weights: []leafWeight{{targets[i], weight}}})
	}
	find := func(index, isLeaf int64) int {
		what, first, count := "node", 0, n
		if isLeaf != 0 {
			what, first, count = "leaf", n, len(targets)
		}
		if index < 0 || index >= int64(count) {
			c.fail("it refers to %s %d, and has only %d", what, index, count)
		}
		return first + int(index)
	}
	for _, root := range c.Ints("tree_roots") {
		f.roots = append(f.roots, find(root, 0))
	}
	ifTrue, trueIsLeaf := numbersAttribute[int64](c, "nodes_truenodeids", n), numbersAttribute[int64](c, "nodes_trueleafs", n)
	ifFalse, falseIsLeaf := numbersAttribute[int64](c, "nodes_falsenodeids", n), numbersAttribute[int64](c, "nodes_falseleafs", n)
	members := numbersAttribute[float64](c, "membership_values") // NaN ends each set
	c.serialFor(n, 16, func(i int) {
		if modes[i] < 0 || modes[i] > int64(splitMember) {
			c.fail("its attribute nodes_modes holds %d, which is not a mode", modes[i])
		}
		node := &f.nodes[i]
		node.mode, node.ifTrue, node.ifFalse = splitMode(modes[i]), find(ifTrue[i], trueIsLeaf[i]), find(ifFalse[i], falseIsLeaf[i])
		if node.mode == splitMember {
			c.require(len(members) > 0, "its attribute membership_values has no set for node %d", i)
			size := slices.IndexFunc(members, math.IsNaN)
			if size < 0 {
				size = len(members)
			}
			node.members, members = members[:size], members[min(size+1, len(members)):]
		}
	})
	return f
}

// check fails if a tree has a cycle, or refers to a feature or target that does not exist. It returns the depth of the deepest tree.
func (f forest) check(c *call, features, targets int) (depth int) {
	c.require(len(f.roots) > 0, "it has no trees")
	parents := scratch[int](c, len(f.nodes))
	c.serialFor(len(f.nodes), 16, func(i int) {
		node := &f.nodes[i]
		if node.mode != leafMode && (node.feature < 0 || node.feature >= int64(features)) {
			c.fail("a tree tests feature %d, and %s has only %d", node.feature, c.operand(0), features)
		}
		for _, weight := range node.weights {
			if weight.target < 0 || weight.target >= int64(targets) {
				c.fail("a leaf has a weight for the class or target %d, and there are only %d", weight.target, targets)
			}
		}
		for _, child := range node.children() {
			parents[child]++
		}
	})
	order := scratch[int](c, len(f.nodes))[:0] // each node after its parents
	for i, count := range parents {
		if count == 0 {
			order = append(order, i)
		}
	}
	for done := 0; done < len(order); depth++ {
		for levelEnd := len(order); done < levelEnd; done++ {
			for _, child := range f.nodes[order[done]].children() {
				if parents[child]--; parents[child] == 0 {
					order = append(order, child)
				}
			}
		}
	}
	c.require(len(order) == len(f.nodes), "the branches of one of its trees form a cycle")
	return depth
}
