/* Defines a function that the recording library interposes and libc lacks. */
int MPI_File_sync(void) { return -7; }
