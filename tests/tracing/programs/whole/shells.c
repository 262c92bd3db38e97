// Shells that libc itself waits for.
#include "common.h"

int main(void) {
    CHECK(system("true") == 0);
    CHECK(system("kill -9 $$") == SIGKILL);
    CHECK(pclose(popen("kill -15 $$", "r")) == SIGTERM);
    return 0;
}
