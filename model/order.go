package model

// topologicalOrder returns the node indexes with producers before consumers, found by a depth-first search.
func (x *nameIndex) topologicalOrder(nodes int) []int32 {
	order := make([]int32, 0, nodes)
	needs := x.dependencies(nodes)
	visited := make([]bool, nodes)
	var stack []int32
	for root := range int32(nodes) {
		if !visited[root] {
			visited[root], stack = true, append(stack, root)
		}
		for len(stack) > 0 {
			top := stack[len(stack)-1]
			if needs == nil || len(needs[top]) == 0 {
				order, stack = append(order, top), stack[:len(stack)-1]
				continue
			}
			next := needs[top][0]
			if needs[top] = needs[top][1:]; !visited[next] {
				visited[next], stack = true, append(stack, next)
			}
		}
	}
	return order
}

func (x *nameIndex) sorted() bool {
	for i := range x.names {
		if e := &x.names[i]; e.isComputed() && e.firstUse != 0 && x.uses[e.firstUse-1].node < e.node {
			return false
		}
	}
	return true
}

// dependencies lists the producers of each node's inputs. It returns nil for a sorted graph, to avoid allocating the lists.
func (x *nameIndex) dependencies(nodes int) [][]int32 {
	if x.sorted() {
		return nil
	}
	needs := make([][]int32, nodes)
	for i := range x.names {
		e := &x.names[i]
		for at := e.firstUse; at != 0 && e.isComputed(); at = x.uses[at-1].next {
			needs[x.uses[at-1].node] = append(needs[x.uses[at-1].node], e.node-1)
		}
	}
	return needs
}

func (n *nameInfo) isComputed() bool {
	return n.node != 0 && n.name != "" && n.input == 0 && n.initializer == 0
}
