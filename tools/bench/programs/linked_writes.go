// The same as linked_writes.c, through os.File.
package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"unsafe"
)

const batchCalls = 200

// mov rdi, rax; mov rsi, rbx; mov edx, 1; mov eax, SYS_write; syscall; ret
var code = []byte{0x48, 0x89, 0xc7, 0x48, 0x89, 0xde, 0xba, 1, 0, 0, 0, 0xb8, 1, 0, 0, 0, 0x0f, 0x05, 0xc3}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func threadCpuNs() int64 {
	const threadClock = 3
	var now syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, threadClock, uintptr(unsafe.Pointer(&now)), 0)
	return now.Nano()
}

func main() {
	runtime.LockOSThread()
	access := syscall.PROT_READ | syscall.PROT_WRITE | syscall.PROT_EXEC
	page := must(syscall.Mmap(-1, 0, len(code), access, syscall.MAP_PRIVATE|syscall.MAP_ANON))
	copy(page, code)
	closure := &page
	bare := *(*func(uintptr, *byte))(unsafe.Pointer(&closure))

	file, other := must(os.Create(os.Args[1]+"/0")), must(os.Create(os.Args[1]+"/0"))
	data, descriptor := []byte("x"), other.Fd()
	calls := [2]func(){func() { must(file.Write(data)) }, func() { bare(descriptor, &data[0]) }}
	var totals [2]int64
	for batch := 0; batch < 2*must(strconv.Atoi(os.Args[2]))/batchCalls; batch++ {
		side, began := (batch^batch>>1)&1, threadCpuNs()
		for call := 0; call < batchCalls; call++ {
			calls[side]()
		}
		totals[side] += threadCpuNs() - began
	}
	runtime.KeepAlive(other)
	fmt.Println(totals[0] - totals[1])
}
