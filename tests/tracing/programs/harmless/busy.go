// Computes on the small stacks of many goroutines, which the runtime interrupts with its own signals.
package main

import (
	"fmt"
	"runtime"
)

func sum(depth int) int {
	if depth == 0 {
		return 1
	}
	return sum(depth-1) + sum(depth-1)
}

func main() {
	sums := make(chan int)
	for task := 0; task < 64; task++ {
		go func() { sums <- sum(20) }()
	}
	total := 0
	for task := 0; task < 64; task++ {
		runtime.GC()
		total += <-sums
	}
	var nothing *int
	defer func() { fmt.Println(total, recover() != nil) }()
	total += *nothing
}
