// A system call instruction that is not rewritten, as no jump can take the place of its neighbours.
#define UNSEEN_SYSCALL "endbr64; syscall; endbr64"
