void probe(void);
volatile int calls;

static inline __attribute__((always_inline)) void put_row(void) {
    probe(); /* @put_row */
    calls++;
}

static inline __attribute__((always_inline)) void put_table(void) {
    put_row(); /* @put_table */
    calls++;
}

__attribute__((noinline)) void save(void) {
    calls++;
    put_table(); /* @save */
    calls++;
}
