package pane

import (
	"onnxtui/tui/internal/describe"
	"onnxtui/tui/internal/ui"
)

// placeActions returns what can be done to a node or value in any pane.
func placeActions(app ui.App, at ui.Place) []ui.Action {
	return []ui.Action{describe.CopyAction(app, at), metadataAction(app, at), sizesAction(app)}
}
