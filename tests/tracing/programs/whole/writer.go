// Writes a file, and then runs the command that follows, if there is one.
package main

import (
	"os"
	"os/exec"
)

func main() {
	err := os.WriteFile("hidden", []byte("bytes"), 0o666)
	if err == nil && len(os.Args) > 1 {
		err = exec.Command(os.Args[1], os.Args[2:]...).Run()
	}
	if err != nil {
		panic(err)
	}
}
