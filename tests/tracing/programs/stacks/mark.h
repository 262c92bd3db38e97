#include <fcntl.h>
#include <unistd.h>

// Stays a frame of its own, and is never cloned or merged with its like.
#define FRAME __attribute__((noipa))

// After a call, keeps it from becoming a jump.
#define RETURN_HERE __asm__ volatile("")

// Writes a byte at `offset`, by which a test tells the event from the others.
#define MARK(fd, offset) do { if (pwrite(fd, "x", 1, offset) != 1) _exit(1); } while (0)
