package model

// order returns node indexes in depth-first order of their dependencies.
func (w *nameIndex) order(nodes int) []int32 {
	order := make([]int32, 0, nodes)
	needs := w.dependencies(nodes)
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

func (w *nameIndex) sorted() bool {
	for i := range w.names {
		if e := &w.names[i]; e.isComputed() && e.firstRead != 0 && w.reads[e.firstRead-1].node < e.node {
			return false
		}
	}
	return true
}

// dependencies lists the producers that each node reads from. It is nil if
// they all come earlier, which spares a sorted graph the lists.
func (w *nameIndex) dependencies(nodes int) [][]int32 {
	if w.sorted() {
		return nil
	}
	needs := make([][]int32, nodes)
	for i := range w.names {
		e := &w.names[i]
		for at := e.firstRead; at != 0 && e.isComputed(); at = w.reads[at-1].next {
			needs[w.reads[at-1].node] = append(needs[w.reads[at-1].node], e.node-1)
		}
	}
	return needs
}

func (n *nameInfo) isComputed() bool {
	return n.node != 0 && n.name != "" && n.input == 0 && n.initializer == 0
}
