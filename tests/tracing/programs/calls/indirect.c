// Bytes that move without a plain read or write: copies, mappings and asynchronous requests.
#include "script.h"
#include <aio.h>
#include <linux/aio_abi.h>
#include <sys/sendfile.h>

static void finish(void *request) {
    const struct aiocb *list[] = {request};
    while (aio_error(request) == EINPROGRESS) aio_suspend(list, 1, NULL);
    T(aio_return(request));
}

int main(void) {
    make_file("from", 8192);
    int from = T(open("from", O_RDONLY));           //= open open from
    int to = T(open("to", O_RDWR | O_CREAT, 0600)); //= open open to
    off64_t at = 100;
    T(copy_file_range(from, NULL, to, NULL, 10, 0)); //= copy_file_range read from to=to at=0 bytes=10 asked=10; copy_file_range write to to=from at=0 bytes=10 asked=10
    T(sendfile(to, from, &at, 20));                 //= sendfile read from to=to at=100 bytes=20 asked=20; sendfile write to to=from at=10 bytes=20 asked=20
    int ends[2];
    T(pipe(ends));
    T(sendfile64(ends[1], from, NULL, 5));          //= sendfile64 read from at=10 bytes=5 asked=5
    T(splice(ends[0], NULL, to, NULL, 5, 0));       //= splice write to at=30 bytes=5 asked=5
    T(write(to, "x", 1));                           //= write write to at=35 bytes=1 asked=1

    P(mmap(NULL, 100, PROT_READ, MAP_SHARED, from, 65536)); //= mmap map from at=65536 asked=100
    P(mmap64(NULL, 200, PROT_READ, MAP_PRIVATE, from, 0));  //= mmap64 map from at=0 asked=200
    P(mmap(NULL, 300, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

    struct aiocb job = {.aio_fildes = to, .aio_buf = buffer, .aio_nbytes = 8, .aio_offset = 40};
    struct aiocb64 job64 = {.aio_fildes = to, .aio_buf = buffer, .aio_nbytes = 4, .aio_offset = 46};
    T(aio_write(&job)), finish(&job);               //= aio_write write to at=40 bytes=8 asked=8
    T(aio_read64(&job64)), finish(&job64);          //= aio_read64 read to at=46 bytes=2 asked=4
    T(aio_write64(&job64)), finish(&job64);         //= aio_write64 write to at=46 bytes=4 asked=4
    T(aio_read(&job)), finish(&job);                //= aio_read read to at=40 bytes=8 asked=8
    T(aio_fsync(O_SYNC, &job)), finish(&job);       //= aio_fsync sync to
    T(aio_fsync64(O_SYNC, &job64)), finish(&job64); //= aio_fsync64 sync to
    job.aio_lio_opcode = LIO_READ, job64.aio_lio_opcode = LIO_WRITE;
    T(lio_listio(LIO_WAIT, (struct aiocb *[]){&job}, 1, NULL));       //= lio_listio read to at=40 bytes=8 asked=8
    T(lio_listio64(LIO_WAIT, (struct aiocb64 *[]){&job64}, 1, NULL)); //= lio_listio64 write to at=46 bytes=4 asked=4

    aio_context_t context = 0;
    struct iocb block = {.aio_fildes = to, .aio_lio_opcode = IOCB_CMD_PWRITE, .aio_buf = (long)buffer, .aio_nbytes = 9, .aio_offset = 60};
    struct iocb *blocks[] = {&block};
    struct io_event done;
    T(syscall(SYS_io_setup, 1, &context));
    T(syscall(SYS_io_submit, context, 1L, blocks)); //= io_submit write to at=60 bytes=9 asked=9
    T(syscall(SYS_io_getevents, context, 1L, 1L, &done, NULL));
    return 0;
}
