// A parent hands tasks over pipes to 16 forked workers, for three rounds. The workers use the
// logger and all four collectors. In the second round one is killed in the middle of its task.
//
//   c++ -g runtime.cpp $(pkg-config --cflags --libs wakeline) -o runtime
//   wakeline run -o runtime.wake -- ./runtime && wakeline inspect tasks runtime.wake

#include <csignal>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>
#include <wakeline.hpp>

const uint64_t WORKERS = 16, CELLS = 64, ROW_BYTES = CELLS * sizeof(float);
const uint64_t VICTIM = 5, VICTIM_ROUND = 1;

struct Order {
    wakeline_link parent;
    wakeline_task task;
};

struct Worker {
    uint64_t number;
    pid_t pid;
    int orders;
};

static void require(bool has_worked, const char *what) {
    if (!has_worked) {
        WAKELINE_ERROR("cannot %s", what);
        _exit(1);
    }
}

static void say(int pipe) { require(write(pipe, "x", 1) == 1, "write"); }

static void hear(int pipe, size_t words) {
    for (char word; words > 0; words--)
        require(read(pipe, &word, 1) == 1, "read");
}

static wakeline_gauge busy_workers() {
    wakeline_gauge busy;
    wakeline_gauge_shared("busy workers", WORKERS, &busy);
    return busy;
}

// Runs tasks until the pipe is closed. Halfway through each it reports, and waits for a word.
static void work(int orders, int reports) {
    wakeline_gauge busy = busy_workers();
    float row[CELLS] = {0};
    wakeline_tensor tensor = {row, WAKELINE_F32, 1, &CELLS, nullptr};
    for (Order order; read(orders, &order, sizeof order) == sizeof order; say(reports)) {
        wakeline::Span span("work", order.parent);
        wakeline::TaskRun run(order.task);
        wakeline::Scope scope("job");
        wakeline::Measurement measurement("relax");
        wakeline_gauge_add(busy, 1);
        WAKELINE_INFO("running task %d", static_cast<int>(wakeline_task_number(order.task)));
        say(reports);
        hear(orders, 1);
        for (float &cell : row)
            cell = (cell + 1) / 2;
        wakeline_tensor_dump("row", &tensor, &order.task, WAKELINE_AFTER_TASK);
        wakeline_gauge_sub(busy, 1);
    }
}

static void reap(const Worker &worker) {
    close(worker.orders);
    waitpid(worker.pid, nullptr, 0);
}

int main() {
    wakeline_tensor_set_budget(40 * ROW_BYTES);
    int reports[2], orders[2];
    require(pipe(reports) == 0, "make a pipe");
    std::vector<Worker> workers;
    for (uint64_t number = 0; number < WORKERS; number++) {
        require(pipe(orders) == 0, "make a pipe");
        pid_t pid = fork();
        require(pid >= 0, "fork");
        workers.push_back({number, pid, orders[1]});
        if (pid == 0) {
            for (const Worker &worker : workers)
                close(worker.orders);
            work(orders[0], reports[1]);
            _exit(0);
        }
        close(orders[0]);
    }
    wakeline_gauge busy = busy_workers();
    for (uint64_t round = 0; round < 3; round++) {
        wakeline::Span step("step", round);
        wakeline::Scope scope("dispatch");
        for (const Worker &worker : workers) {
            Order order = {step.link(), {0}};
            wakeline_access row = {worker.number * ROW_BYTES, ROW_BYTES, 0, 1, WAKELINE_UPDATES};
            wakeline_task_submit("relax", &row, 1, nullptr, 0, &order.task);
            require(write(worker.orders, &order, sizeof order) == sizeof order, "write");
        }
        hear(reports[0], workers.size());
        if (round == VICTIM_ROUND) {
            kill(workers[VICTIM].pid, SIGKILL);
            reap(workers[VICTIM]);
            workers.erase(workers.begin() + VICTIM);
            wakeline_gauge_sub(busy, 1);
        }
        for (const Worker &worker : workers)
            say(worker.orders);
        hear(reports[0], workers.size());
    }
    for (const Worker &worker : workers)
        reap(worker);
}
