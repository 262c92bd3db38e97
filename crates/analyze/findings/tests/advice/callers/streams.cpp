#include "caller.h"
#include <fstream>
#include <string>

extern "C" {

// @advice Give the stream a large buffer, with rdbuf()
long unit_buffered(int way) {
    std::ofstream out;
    if (way)
        out.rdbuf()->pubsetbuf(buffer, MIB);
    else
        out << std::unitbuf;
    out.open("out");
    FOR(n, 40000) out << n;
    out.close();
    return size_of("out");
}

// @advice Construct the stream once
long reconstructed(int way) {
    auto log = [](std::ostream &&out, long step) { out << step << '\n'; };
    std::ofstream kept("out");
    FOR(n, 10000) way ? log(std::move(kept), n) : log(std::ofstream("out", std::ios::app), n);
    kept.close();
    return size_of("out");
}

// @advice Write '\n' in place of std::endl
long line_ends(int way) {
    std::ofstream out("out");
    FOR(n, 40000) way ? out << n << '\n' : out << n << std::endl;
    out.close();
    return size_of("out");
}

// @advice(2) Write through a std::ofstream
long raw_writes(int way) {
    int fd = create("out");
    std::ofstream out("out");
    std::string collected;
    FOR(n, 40000) {
        if (way == 0)
            CHECK(write(fd, data + n, 16) == 16);
        else if (way == 1)
            out.write(data + n, 16);
        else
            collected.append(data + n, 16);
    }
    CHECK(write(fd, collected.data(), collected.size()) >= 0);
    out.close();
    return size_of("out");
}

// @advice(2) Read through a std::ifstream
long raw_reads(int way) {
    int fd = input("in", MIB);
    std::ifstream in("in");
    long sum = 0;
    if (way == 2)
        CHECK(read(fd, buffer, MIB) == MIB);
    FOR(n, MIB / 16) {
        char *record = buffer + n * 16;
        if (way == 0)
            CHECK(read(fd, record, 16) == 16);
        else if (way == 1)
            in.read(record, 16);
        sum += *record;
    }
    return sum;
}

// @advice Keep the data binary, and move whole arrays with the stream's
long printed(int way) {
    static double values[50000], again[50000];
    FOR(n, 50000) values[n] = 1.0 / (n + 3);
    std::fstream file("field", std::ios::in | std::ios::out | std::ios::trunc);
    file.precision(17);
    if (way) {
        file.write((char *)values, sizeof values).seekp(0);
        file.read((char *)again, sizeof again);
    } else {
        for (double value : values)
            file << value << '\n';
        file.seekp(0);
        for (double &value : again)
            file >> value;
    }
    return memcmp(values, again, sizeof values);
}
}
