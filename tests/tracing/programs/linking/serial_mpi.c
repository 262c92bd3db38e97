/* A serial stand-in for MPI that answers RESULT, or without that a library that needs one. */
int MPI_Init(void *, void *);

#ifdef RESULT
int MPI_Init(void *argc, void *argv) { return RESULT; }
#else
int start(void) { return MPI_Init(0, 0); }
#endif
