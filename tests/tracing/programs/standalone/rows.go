// Writes from many goroutines, at every depth of their small stacks, while the runtime moves those
// stacks, preempts and collects. Then runs itself with another environment.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func inlined(file *os.File) {
	file.WriteString("row\n") // @inlined
}

//go:noinline
func descend(file *os.File, depth int) {
	if depth > 0 {
		descend(file, depth-1)
		return
	}
	inlined(file) // @caller
}

func main() {
	if len(os.Args) > 1 {
		own, _ := os.Executable()
		fmt.Println(own, os.Args, os.Environ(), os.Getpagesize())
		return
	}
	var all sync.WaitGroup
	for index := 0; index < 4; index++ {
		file, err := os.Create(fmt.Sprint("rows", index))
		check(err)
		all.Add(1)
		go func() {
			defer all.Done()
			for depth := 0; depth < 150; depth++ {
				done := make(chan bool)
				go func() {
					if depth%10 == 0 {
						// Its thread ends with it.
						runtime.LockOSThread()
						runtime.GC()
					}
					descend(file, depth)
					done <- true
				}()
				<-done
			}
		}()
	}
	all.Wait()
	child := exec.Command(os.Args[0], "describe")
	child.Env, child.Stdout = []string{"ONLY=this"}, os.Stdout
	errors, err := os.Create("errors")
	check(err)
	child.Stderr = errors
	check(child.Run())
	println("the child's descriptors were its own")
	check(os.WriteFile("last", []byte("bytes"), 0o666)) // @last
}
