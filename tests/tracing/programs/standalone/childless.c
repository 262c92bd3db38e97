// Has no child, not even one that has ended.
#include "../harmless/check.h"

int main(void) {
    CHECK(waitpid(-1, NULL, __WALL | WNOHANG) == -1 && errno == ECHILD);
    return 0;
}
