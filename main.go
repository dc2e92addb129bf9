// Command onnxtui explores and edits ONNX models in the terminal.
package main

import (
	"os"

	"onnxtui/internal/app/cli"
)

func main() { os.Exit(cli.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
