// lines endl SCALE
#include <cstdlib>
#include <fstream>

int main(int, char **argv) {
    std::ofstream out("out");
    for (long n = 0; n < 20000 * std::atol(argv[2]); n++)
        out << n << std::endl; // @endl
}
