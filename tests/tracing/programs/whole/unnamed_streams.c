// Stream functions that have no interposer of their own.
#include "common.h"
#include <err.h>
#include <locale.h>
#include <mntent.h>
#include <wchar.h>

int main(void) {
    wchar_t line[32];
    CHECK(setlocale(LC_ALL, "C.UTF-8"));
    FILE *wide = fopen("wide", "w+");
    for (int index = 0; index < 2000; index++) fwprintf(wide, L"\u00e9t\u00e9 %d\n", index);
    rewind(wide);
    while (fgetws(line, 32, wide)) continue;

    FILE *table = setmntent("table", "w+");
    addmntent(table, &(struct mntent){"disk", "/", "ext4", "rw", 0, 0});
    rewind(table);
    CHECK(getmntent(table));
    endmntent(table);

    CHECK(freopen("errors", "w+", stderr));
    errno = ENOENT, perror("first");
    warnx("second");
    return 0;
}
