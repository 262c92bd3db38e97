// Each stdio function, on streams without a buffer, so that each call reaches the kernel.
#include "script.h"
#include <wchar.h>

size_t __fread_chk(void *, size_t, size_t, size_t, FILE *), __fread_unlocked_chk(void *, size_t, size_t, size_t, FILE *);
char *__fgets_chk(char *, size_t, int, FILE *), *__fgets_unlocked_chk(char *, size_t, int, FILE *);
int _IO_getc(FILE *), _IO_putc(int, FILE *), __underflow(FILE *);
int __printf_chk(int, const char *, ...), __vprintf_chk(int, const char *, va_list);
int __fprintf_chk(FILE *, int, const char *, ...), __vfprintf_chk(FILE *, int, const char *, va_list);
int __dprintf_chk(int, int, const char *, ...), __vdprintf_chk(int, int, const char *, va_list);

// The headers choose among these by language standard.
#define SCANNERS(prefix, symbol)                                                     \
    int prefix##scanf(const char *, ...) __asm__(symbol "scanf");                    \
    int prefix##fscanf(FILE *, const char *, ...) __asm__(symbol "fscanf");          \
    int prefix##vscanf(const char *, va_list) __asm__(symbol "vscanf");              \
    int prefix##vfscanf(FILE *, const char *, va_list) __asm__(symbol "vfscanf")
SCANNERS(gnu_, "");
SCANNERS(c99_, "__isoc99_");

#define V(call) ({ va_list list; va_start(list, format); T(call); va_end(list); })

static void print_lists(int fd, const char *format, ...) {
    V(vprintf(format, list));                     //= vprintf write out at=98 bytes=2 asked=2
    V(vfprintf(stdout, format, list));            //= vfprintf write out at=100 bytes=2 asked=2
    V(__vprintf_chk(1, format, list));            //= __vprintf_chk write out at=102 bytes=2 asked=2
    V(__vfprintf_chk(stdout, 1, format, list));   //= __vfprintf_chk write out at=104 bytes=2 asked=2
    V(vdprintf(fd, format, list));                //= ?vdprintf seek direct at=5; vdprintf write direct at=5 bytes=2 ...
    V(__vdprintf_chk(fd, 1, format, list));       //= ?__vdprintf_chk seek direct at=7; __vdprintf_chk write direct at=7 bytes=2 ...
}

static void scan_lists(const char *format, ...) {
    V(gnu_vscanf(format, list));                  //= vscanf read in at=39 bytes=1 asked=1
    V(gnu_vfscanf(stdin, format, list));          //= vfscanf read in at=40 bytes=1 asked=1
    V(c99_vscanf(format, list));                  //= __isoc99_vscanf read in at=41 bytes=1 asked=1
    V(c99_vfscanf(stdin, format, list));          //= __isoc99_vfscanf read in at=42 bytes=1 asked=1
}

static void writing(void) {
    FILE *out = P(freopen("out", "w", stdout));   //= freopen open out
    setvbuf(out, NULL, _IONBF, 0);
    T(fwrite("abcdef", 2, 3, out));               //= fwrite write out at=0 bytes=6 asked=6
    T(fwrite_unlocked("ab", 1, 2, out));          //= fwrite_unlocked write out at=6 bytes=2 asked=2
    T(fputs("abc", out));                         //= fputs write out at=8 bytes=3 asked=3
    T(fputs_unlocked("abc", out));                //= fputs_unlocked write out at=11 bytes=3 asked=3
    T(puts(""));                                  //= puts write out at=14 bytes=1 asked=1
    T(fputc('x', out));                           //= fputc write out at=15 bytes=1 asked=1
    T(fputc_unlocked('x', out));                  //= fputc_unlocked write out at=16 bytes=1 asked=1
    T(putc('x', out));                            //= putc write out at=17 bytes=1 asked=1
    T(putc_unlocked('x', out));                   //= putc_unlocked write out at=18 bytes=1 asked=1
    T(_IO_putc('x', out));                        //= _IO_putc write out at=19 bytes=1 asked=1
    T(putchar('x'));                              //= putchar write out at=20 bytes=1 asked=1
    T(putchar_unlocked('x'));                     //= putchar_unlocked write out at=21 bytes=1 asked=1
    T(__overflow(out, 'x'));                      //= __overflow write out at=22 bytes=1 asked=1
    T(putw(7, out));                              //= putw write out at=23 bytes=4 asked=4

    // More arguments of each class than registers hold.
#define MANY "%d%d%d%d%d%d%d %.0f%.0f%.0f%.0f%.0f%.0f%.0f%.0f%.0f", 1, 2, 3, 4, 5, 6, 7, 1., 2., 3., 4., 5., 6., 7., 8., 9.
    T(printf(MANY));                              //= printf write out at=27 bytes=17 asked=17
    T(fprintf(out, MANY));                        //= fprintf write out at=44 bytes=17 asked=17
    T(__printf_chk(1, MANY));                     //= __printf_chk write out at=61 bytes=17 asked=17
    T(__fprintf_chk(out, 1, MANY));               //= __fprintf_chk write out at=78 bytes=17 asked=17
    T(fprintf(out, "%.1Lf", 2.5L));               //= fprintf write out at=95 bytes=3 asked=3
    int fd = T(creat("direct", 0600));            //= creat open direct
    T(dprintf(fd, "%d", 12));                     //= ?dprintf seek direct at=0; dprintf write direct at=0 bytes=2 ...
    T(__dprintf_chk(fd, 1, "%s", "abc"));         //= ?__dprintf_chk seek direct at=2; __dprintf_chk write direct at=2 bytes=3 ...
    print_lists(fd, "%d", 42);

    FILE *wide = P(fopen("wide", "w"));           //= fopen open wide
    setvbuf(wide, NULL, _IONBF, 0);
    T(fputwc(L'x', wide));                        //= stdio write wide at=0 bytes=1 asked=1
}

static void reading(void) {
    make_file("in", 100);
    FILE *in = P(freopen64("in", "r", stdin));    //= freopen64 open in
    setvbuf(in, NULL, _IONBF, 0);
    char *text = NULL;
    size_t room = 0;
    T(fread(buffer, 2, 3, in));                   //= fread read in at=0 bytes=6 asked=6
    T(fread_unlocked(buffer, 1, 4, in));          //= fread_unlocked read in at=6 bytes=4 asked=4
    T(__fread_chk(buffer, 64, 1, 3, in));         //= __fread_chk read in at=10 bytes=3 asked=3
    T(__fread_unlocked_chk(buffer, 64, 1, 2, in)); //= __fread_unlocked_chk read in at=13 bytes=2 asked=2
    P(fgets(buffer, 9, in));                      //= fgets read in at=15 bytes=1 asked=1
    P(fgets_unlocked(buffer, 9, in));             //= fgets_unlocked read in at=16 bytes=1 asked=1
    P(__fgets_chk(buffer, 64, 9, in));            //= __fgets_chk read in at=17 bytes=1 asked=1
    P(__fgets_unlocked_chk(buffer, 64, 9, in));   //= __fgets_unlocked_chk read in at=18 bytes=1 asked=1
    T(getline(&text, &room, in));                 //= getline read in at=19 bytes=1 asked=1
    T(getdelim(&text, &room, '\n', in));          //= getdelim read in at=20 bytes=1 asked=1
    T(__getdelim(&text, &room, '\n', in));        //= __getdelim read in at=21 bytes=1 asked=1
    T(fgetc(in));                                 //= fgetc read in at=22 bytes=1 asked=1
    T(fgetc_unlocked(in));                        //= fgetc_unlocked read in at=23 bytes=1 asked=1
    T(getc(in));                                  //= getc read in at=24 bytes=1 asked=1
    T(getc_unlocked(in));                         //= getc_unlocked read in at=25 bytes=1 asked=1
    T(_IO_getc(in));                              //= _IO_getc read in at=26 bytes=1 asked=1
    T(getchar());                                 //= getchar read in at=27 bytes=1 asked=1
    T(getchar_unlocked());                        //= getchar_unlocked read in at=28 bytes=1 asked=1
    T(getw(in));                                  //= getw read in at=29 bytes=4 asked=4
    T(__underflow(in));                           //= __underflow read in at=33 bytes=1 asked=1
    in->_IO_read_ptr++;
    T(__uflow(in));                               //= __uflow read in at=34 bytes=1 asked=1
    T(gnu_scanf("%c", buffer));                   //= scanf read in at=35 bytes=1 asked=1
    T(gnu_fscanf(in, "%c", buffer));              //= fscanf read in at=36 bytes=1 asked=1
    T(c99_scanf("%c", buffer));                   //= __isoc99_scanf read in at=37 bytes=1 asked=1
    T(c99_fscanf(in, "%c", buffer));              //= __isoc99_fscanf read in at=38 bytes=1 asked=1
    scan_lists("%c", buffer);
    T(buffer[0]);
}

// A stream that appends asks the kernel for its position until it has been told one.
static FILE *fresh(void) {
    static int opened;
    char name[] = {'p', '0' + opened++, 0};
    make_file(name, 9);
    return fopen(name, "a"); //= fopen open p0; fopen open p1; fopen open p2; fopen open p3; fopen open p4
}

static void positioning(void) {
    fpos_t start;
    fpos64_t start64;
    T(ftell(fresh()));                            //= ftell seek p0 at=9
    T(ftello(fresh()));                           //= ftello seek p1 at=9
    T(ftello64(fresh()));                         //= ftello64 seek p2 at=9
    T(fgetpos(fresh(), &start));                  //= fgetpos seek p3 at=9
    T(fgetpos64(fresh(), &start64));              //= fgetpos64 seek p4 at=9

    FILE *file = P(fopen64("moved", "w"));        //= fopen64 open moved
    T(fseek(file, 5, SEEK_SET));                  //= fseek seek moved at=5
    T(fseeko(file, 6, SEEK_SET));                 //= fseeko seek moved at=6
    T(fseeko64(file, 5000000000, SEEK_SET));      //= fseeko64 seek moved at=5000000000
    T(fsetpos(file, &start));                     //= fsetpos seek moved at=9
    rewind(file);                                 //= rewind seek moved at=0
    T(fsetpos64(file, &start64));                 //= fsetpos64 seek moved at=9
}

int main(void) {
    writing();
    reading();
    positioning();
    T(fputs("all", P(fopen("last", "w"))));       //= fopen open last
    T(fcloseall());                               //= fcloseall write last at=0 bytes=3 asked=3 buffered=1
    // The last call on each of these streams has had no later event to be counted on.
    exit(0);                                      //= exit other in; exit other out; exit other moved
}
