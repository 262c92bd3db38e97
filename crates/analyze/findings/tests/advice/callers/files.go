package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"time"
)

// @advice Write through a bufio.Writer
func writes(way string, file *os.File) (total int) {
	var out io.Writer = file
	if way != "0" {
		buffered := bufio.NewWriter(file)
		defer buffered.Flush()
		out = buffered
	}
	for n := 0; n < 40000; n++ {
		count, _ := fmt.Fprintln(out, n)
		total += count
	}
	return
}

// @advice Read through a bufio.Reader
func reads(way string, file *os.File) (total int) {
	file.WriteAt(make([]byte, 1<<20), 0)
	var in io.Reader = file
	if way != "0" {
		in = bufio.NewReader(file)
	}
	for record := make([]byte, 16); ; total++ {
		if _, err := io.ReadFull(in, record); err != nil {
			return
		}
	}
}

func main() {
	file, _ := os.Create("file")
	caller := map[string]func(string, *os.File) int{"writes": writes, "reads": reads}[os.Args[1]]
	began := time.Now()
	result := caller(os.Args[2], file)
	fmt.Printf(`{"seconds": %f, "result": %d}`, time.Since(began).Seconds(), result)
}
