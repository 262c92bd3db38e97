// waits MODE: four threads, each with the same work, which the mode lets overlap or not.
#include <emmintrin.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { THREADS = 4 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER, read_only = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore, batons[THREADS + 1];
static atomic_long turn;
static _Alignas(256) atomic_long drawn[32];
static const char *mode;

// 120,000 cycles.
static void work(void) {
    long x = 3;
    for (int i = 0; i < 5000; i++)
        __asm__ volatile(".rept 8; imul %0, %0; .endr" : "+r"(x));
}

static int is(const char *name) { return !strcmp(mode, name); }

static void *run(void *argument) {
    long own = (long)argument;
    if (is("lock")) {
        pthread_mutex_lock(&mutex); // @lock
        work();
        pthread_mutex_unlock(&mutex);
    } else if (is("writer")) {
        pthread_rwlock_wrlock(&shared); // @writer
        work();
        pthread_rwlock_unlock(&shared);
    } else if (is("reader")) {
        // Two writers, one after the other, and then both readers at once.
        if (own < 2)
            pthread_rwlock_rdlock(&shared);
        else
            pthread_rwlock_wrlock(&shared);
        work();
        pthread_rwlock_unlock(&shared);
    } else if (is("semaphore")) {
        sem_wait(&semaphore); // @semaphore
        work();
        sem_post(&semaphore);
    } else if (is("baton")) {
        // In the order in which the threads start, so that the traced run need not wait.
        sem_wait(&batons[own + 1]); // @baton
        work();
        sem_post(&batons[own]);
    } else if (is("exchange")) {
        while (atomic_exchange(&turn, 1)) // @exchange
            _mm_pause();
        work();
        turn = 0;
    } else if (is("detach")) {
        work();
        sem_post(&semaphore);
    } else if (is("tree")) {
        // A barrier whose threads arrive by compare-and-swap, and spin.
        for (long round = 0; round < THREADS; round++) {
            if (round == own)
                work();
            long arrived = drawn[0];
            while (!atomic_compare_exchange_weak(&drawn[0], &arrived, arrived + 1)) {}
            if (arrived % THREADS == THREADS - 1)
                atomic_store_explicit(&turn, round + 1, memory_order_release);
            while (turn <= round)
                _mm_pause(); // @tree
        }
    } else if (is("counter")) {
        for (int round = 0; round < 100; round++)
            drawn[16]++;
    } else if (is("condition")) {
        pthread_mutex_lock(&mutex);
        while (turn != own)
            pthread_cond_wait(&changed, &mutex); // @condition
        pthread_mutex_unlock(&mutex);
        work();
        pthread_mutex_lock(&mutex);
        turn++;
        pthread_cond_broadcast(&changed);
        pthread_mutex_unlock(&mutex);
    } else if (is("barrier")) {
        for (long round = 0; round < THREADS; round++) {
            if (round == own)
                work();
            pthread_barrier_wait(&barrier); // @barrier
        }
    } else if (is("spin")) {
        while (turn != own)
            _mm_pause(); // @spin
        work();
        turn = own + 1;
    } else {
        // Locks that are not held during the work, or are held for reading, keep nobody out.
        for (int round = 0; round < 2; round++) {
            pthread_rwlock_wrlock(&shared);
            pthread_rwlock_unlock(&shared);
            if (round == 0) {
                pthread_rwlock_rdlock(&read_only);
                work();
                pthread_rwlock_unlock(&read_only);
            }
        }
    }
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t threads[THREADS];
    mode = argv[1];
    pthread_barrier_init(&barrier, NULL, THREADS);
    sem_init(&semaphore, 0, !is("detach"));
    for (int i = 0; i <= THREADS; i++)
        sem_init(&batons[i], 0, i == THREADS);
    for (long i = THREADS - 1; i >= 0; i--) {
        pthread_create(&threads[i], NULL, run, (void *)i); // @start
        if (is("join"))
            pthread_join(threads[i], NULL); // @join
        if (is("detach")) {
            // The thread ends meanwhile in the traced run, but nothing waits for that.
            usleep(300000);
            pthread_detach(threads[i]);
        }
    }
    for (int i = 0; i < THREADS && !is("join"); i++)
        is("detach") ? sem_wait(&semaphore) : pthread_join(threads[i], NULL);
}
