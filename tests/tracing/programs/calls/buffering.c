// Buffered streams: an event is a system call, and the calls between two of them are a count.
#include "script.h"

static FILE *with_buffer(FILE *stream) {
    setvbuf(stream, malloc(128), _IOFBF, 128);
    return stream;
}

int main(void) {
    FILE *out = with_buffer(P(fopen("a", "w")));     //= fopen open a
    for (int i = 0; i < 300; i++) fputc('x', out);   //= fputc write a at=0 bytes=128 asked=128 buffered=128; fputc write a at=128 bytes=128 asked=128 buffered=127
    T(fflush(out));                                  //= fflush write a at=256 bytes=44 asked=44 buffered=43
    T(fflush(out));
    T(fprintf(out, "%d\n", 12));
    T(fflush_unlocked(out));                         //= fflush_unlocked write a at=300 bytes=3 asked=3 buffered=2
    T(fputs("end\n", out));
    T(fclose(out));                                  //= fclose write a at=303 bytes=4 asked=4 buffered=1; fclose close a

    FILE *in = with_buffer(P(fopen("a", "r")));      //= fopen open a
    while (fgetc(in) != EOF) {}                      //= fgetc read a at=0 bytes=128 asked=128; fgetc read a at=128 bytes=128 asked=128 buffered=127; fgetc read a at=256 bytes=51 asked=128 buffered=127; fgetc read a at=307 bytes=0 asked=128 buffered=50
    T(fputc('x', in));                               //= fputc write a at=307 bytes=0 EBADF
    T(fclose(in));                                   //= fclose close a

    FILE *end = P(fopen("a", "a"));                  //= fopen open a
    T(fputs("more", end));
    T(fflush(NULL));                                 //= fflush write a at=307 bytes=4 asked=4 buffered=1
    T(fputs("!", end));
    T(setvbuf(end, NULL, _IONBF, 0));                //= setvbuf write a at=311 bytes=1 asked=1 buffered=1

    // A stream and its descriptor share one position.
    int fd = T(creat("b", 0600));                    //= creat open b
    T(write(fd, "12", 2));                           //= write write b at=0 bytes=2 asked=2
    FILE *adopted = P(fdopen(fd, "w"));              //= fdopen dup b
    T(fputs("345", adopted));
    T(fflush(adopted));                              //= fflush write b at=2 bytes=3 asked=3 buffered=1
    T(write(fd, "6", 1));                            //= write write b at=5 bytes=1 asked=1

    T(fclose(P(tmpfile())));                         //= tmpfile open /tmp/#*; fclose close /tmp/#*
    T(fclose(P(tmpfile64())));                       //= tmpfile64 open /tmp/#*; fclose close /tmp/#*
    P(fopen("missing", "r"));                        //= fopen open missing ENOENT
    FILE *full = P(fopen("/dev/full", "w"));         //= fopen open /dev/full
    T(fputs("lost", full));
    T(fclose(full));                                 //= fclose write /dev/full bytes=0 asked=4 buffered=1 ENOSPC; fclose close /dev/full

    FILE *memory = P(fmemopen(buffer, 64, "w"));
    T(fputs("no file", memory));
    T(fclose(memory));

    T(fputs("last", adopted));
    exit(0);                                         //= exit write b at=6 bytes=4 asked=4 buffered=1
}
