#include <algorithm>
#include <vector>

extern "C" void probe();
volatile int calls;

namespace store {
struct Writer {
    __attribute__((always_inline)) void operator()(int row) const {
        probe(); // @call
        calls = row;
    }
};

namespace {
__attribute__((noinline)) void flush(const std::vector<int> &rows) {
    std::for_each(rows.begin(), rows.end(), Writer{}); // @flush
}
} // namespace
} // namespace store

int main(int count, char **) {
    store::flush(std::vector<int>(count)); // @main
    return 0;
}
