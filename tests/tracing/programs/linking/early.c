/* Defines a function that the recording library interposes and libc lacks. */
int io_uring_setup(void) { return -7; }
