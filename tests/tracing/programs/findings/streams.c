/* streams unbuffered|flushed SCALE */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    FILE *out = fopen("out", "w");
    if (argv[1][0] == 'u')
        setvbuf(out, NULL, _IONBF, 0);
    for (long n = 0; n < 20000 * atol(argv[2]); n++) {
        fprintf(out, "%ld\n", n); // @unbuffered
        fflush(out); // @flushed
    }
    return fclose(out);
}
