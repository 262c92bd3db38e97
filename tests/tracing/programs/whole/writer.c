// Writes a file, and then becomes the command that follows, if there is one.
#include "common.h"

int main(int count, char **words) {
    CHECK(write(create("hidden", 0), "bytes", 5) == 5);
    return count > 1 ? execvp(words[1], words + 1) : 0;
}
