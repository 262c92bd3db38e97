/* Built with different values of FRAME, this has the same code addresses but different frames. */
void enter(void (*probe)(void *), void *data, long unused) {
    char buffer[FRAME];
    __asm__ volatile("" ::"r"(buffer) : "memory");
    probe(data);
    __asm__ volatile("" ::: "memory");
}
