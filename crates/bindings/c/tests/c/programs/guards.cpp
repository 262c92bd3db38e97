// Guards end once, however they are moved or left.

#include <stdexcept>
#include <utility>
#include <wakeline.hpp>

#include "check.h"

int main() {
    wakeline::Session session("log.wake");
    OK(session.status());
    {
        wakeline::Session refused("second.wake");
        GIVES(BUSY, refused.status());
    }
    try {
        WAKELINE_SPAN("thrown", 0);
        throw std::runtime_error("leave");
    } catch (const std::runtime_error &) {
    }

    wakeline::Span first("replaced"), second(std::string("moved"));
    first = std::move(second);
    OK(second.end());
    OK(first.set("text", "literal"));
    OK(first.set("small", static_cast<short>(-2)));
    OK(first.set("large", UINT64_MAX));
    OK(first.set("real", 1.5f));
    OK(first.set("truth", false));
    wakeline_link link = first.link();
    OK(first.end());
    OK(first.end());
    WAKELINE_SPAN("linked", link);

    wakeline_task task;
    OK(wakeline_task_submit("task", nullptr, 0, nullptr, 0, &task));
    wakeline::TaskRun run(task);
}
