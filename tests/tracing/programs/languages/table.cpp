#include <fstream>
#include <iostream>
#include <string>

static void save() {
    std::ofstream table("table"); // @open
    for (int row = 0; row < 20000; row++) {
        table << row << '\n'; // @write
    }
    table.close(); // @close
}

static long load() {
    std::ifstream table("table");
    long total = 0;
    for (std::string row; std::getline(table, row);) { // @read
        total += row.size() + 1;
    }
    return total;
}

int main() {
    save();
    std::cout << load() << std::endl;
    return 3;
}
