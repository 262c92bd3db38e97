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

// @advice Open the os.File once
func opens(way string, file *os.File) (total int) {
	for n := 0; n < 10000; n++ {
		out := file
		if way == "0" {
			out, _ = os.OpenFile("file", os.O_WRONLY|os.O_APPEND, 0)
		}
		count, _ := fmt.Fprintln(out, n)
		total += count
		if way == "0" {
			out.Close()
		}
	}
	return
}

// @advice Call os.Stat once
func lookups(way string, file *os.File) (total int) {
	info, _ := os.Stat("file")
	for n := 0; n < 20000; n++ {
		if way == "0" {
			info, _ = os.Stat("file")
		}
		total += len(info.Name())
	}
	return
}

// @advice Call Sync once a batch
func syncs(way string, file *os.File) (total int) {
	for n := 1; n <= 200; n++ {
		count, _ := fmt.Fprintln(file, n)
		total += count
		if way == "0" || n%100 == 0 {
			file.Sync()
		}
	}
	return
}

func main() {
	file, _ := os.Create("file")
	caller := map[string]func(string, *os.File) int{
		"writes": writes, "reads": reads, "opens": opens, "lookups": lookups, "syncs": syncs,
	}[os.Args[1]]
	began := time.Now()
	result := caller(os.Args[2], file)
	fmt.Printf(`{"seconds": %f, "result": %d}`, time.Since(began).Seconds(), result)
}
