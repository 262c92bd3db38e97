// Hands a span to each of three threads, whose I/O then belongs to it.
//
//   c++ -g workers.cpp $(pkg-config --cflags --libs wakeline) -pthread -o workers
//   wakeline run -o workers.wake -- ./workers && wakeline report workers.wake

#include <fstream>
#include <thread>
#include <vector>
#include <wakeline.hpp>

static void work(wakeline::PortableSpan job, std::string path) {
    auto inside = job.enter();
    wakeline::Scope scope("job");
    wakeline::Measurement measurement("save");
    std::ofstream(path) << "done\n";
    job.set("saved", true);
}

int main() {
    wakeline::Session session("workers.wake");
    if (session.status() != WAKELINE_OK)
        WAKELINE_WARN("not recording: %s", wakeline_last_error());

    WAKELINE_SPAN("batch", 1);
    std::vector<std::thread> threads;
    for (size_t shard = 0; shard < 3; shard++) {
        std::string path = "shard-" + std::to_string(shard);
        wakeline::PortableSpan job("job");
        job.set("shard", shard);
        job.set("path", path);
        threads.emplace_back(work, std::move(job), path);
    }
    for (auto &thread : threads)
        thread.join();
}
