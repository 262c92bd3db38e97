// Guards over wakeline.h, for C++11 and later. Nothing here throws.

#ifndef WAKELINE_HPP
#define WAKELINE_HPP

#include <string>
#include <type_traits>

#include "wakeline.h"

namespace wakeline {

// A C string or a std::string, borrowed for one call.
struct Text {
    Text(const char *text) noexcept : c_str(text) {}
    Text(const std::string &text) noexcept : c_str(text.c_str()) {}
    const char *c_str;
};

// An attribute's value, borrowed for one call. An integer that does not fit int64_t becomes a float.
struct Value {
    Value(bool truth) noexcept : raw(wakeline_bool(truth)) {}
    Value(double real) noexcept : raw(wakeline_float(real)) {}
    Value(const char *text) noexcept : raw(wakeline_text(text)) {}
    Value(const std::string &text) noexcept : raw(wakeline_text(text.c_str())) {}
    template <class T, class = typename std::enable_if<std::is_integral<T>::value>::type>
    Value(T integer) noexcept
        : raw(std::is_unsigned<T>::value && static_cast<int64_t>(integer) < 0
                  ? wakeline_float(static_cast<double>(integer))
                  : wakeline_int(static_cast<int64_t>(integer))) {}
    wakeline_value raw;
};

// Ends what its handle stands for when it is destroyed. It can be moved, and not copied.
template <class Handle, wakeline_status (*End)(Handle)> class Guard {
  public:
    explicit Guard(Handle handle) noexcept : handle_(handle) {}
    Guard(Guard &&other) noexcept : handle_(other.release()) {}
    Guard &operator=(Guard &&other) noexcept {
        Handle taken = other.release();
        end();
        handle_ = taken;
        return *this;
    }
    ~Guard() { end(); }

    // Ends it early. Doing so again does nothing.
    wakeline_status end() noexcept { return handle_.bits ? End(release()) : WAKELINE_OK; }
    Handle get() const noexcept { return handle_; }
    // Leaves the ending to the caller.
    Handle release() noexcept {
        Handle handle = handle_;
        handle_.bits = 0;
        return handle;
    }

  private:
    Handle handle_;
};

// A span of this thread.
struct Span : Guard<wakeline_span, wakeline_end> {
    explicit Span(Text name) noexcept : Guard(wakeline_begin(name.c_str)) {}
    Span(Text name, uint64_t round) noexcept
        : Guard(wakeline_begin_with(name.c_str, nullptr, round)) {}
    Span(Text name, const wakeline_link &parent, uint64_t round = WAKELINE_SAME_ROUND) noexcept
        : Guard(wakeline_begin_with(name.c_str, &parent, round)) {}

    wakeline_status set(Text key, Value value) noexcept {
        return wakeline_set(get(), key.c_str, value.raw);
    }
    wakeline_link link() const noexcept { return wakeline_link_to(get()); }
};

// A span that can be moved to another thread.
struct PortableSpan : Guard<wakeline_portable, wakeline_portable_end> {
    using Entered = Guard<wakeline_span, wakeline_end>;

    explicit PortableSpan(Text name, uint64_t round = WAKELINE_SAME_ROUND) noexcept
        : Guard(wakeline_portable_start(name.c_str, nullptr, round)) {}
    PortableSpan(Text name, const wakeline_link &parent,
                 uint64_t round = WAKELINE_SAME_ROUND) noexcept
        : Guard(wakeline_portable_start(name.c_str, &parent, round)) {}

    wakeline_status set(Text key, Value value) noexcept {
        return wakeline_portable_set(get(), key.c_str, value.raw);
    }
    wakeline_link link() const noexcept { return wakeline_portable_link(get()); }
    // The calling thread is in the span while the result lives.
    __attribute__((warn_unused_result)) Entered enter() const noexcept {
        return Entered(wakeline_portable_enter(get()));
    }
};

// A span with this thread's counters read at both ends.
struct Measurement : Guard<wakeline_measurement, wakeline_counters_end> {
    explicit Measurement(Text name) noexcept : Guard(wakeline_counters_begin(name.c_str)) {}
};

struct TaskRun : Guard<wakeline_task_run, wakeline_task_end> {
    explicit TaskRun(wakeline_task task) noexcept : Guard(wakeline_task_begin(task)) {}
};

struct Scope : Guard<wakeline_scope, wakeline_scope_end> {
    explicit Scope(Text name) noexcept : Guard(wakeline_scope_begin(name.c_str)) {}
};

// Writes its log when it is destroyed. Call close() to learn of a failure to.
class Session {
  public:
    explicit Session(Text path) noexcept
        : status_(wakeline_session_open(path.c_str)), is_open_(status_ == WAKELINE_OK) {}
    Session(const Session &) = delete;
    Session &operator=(const Session &) = delete;
    ~Session() {
        if (close() != WAKELINE_OK)
            WAKELINE_ERROR("%s", wakeline_last_error());
    }

    // How opening it went.
    wakeline_status status() const noexcept { return status_; }
    wakeline_status close() noexcept {
        bool was_open = is_open_;
        is_open_ = false;
        return was_open ? wakeline_session_close() : WAKELINE_OK;
    }

  private:
    wakeline_status status_;
    bool is_open_;
};

} // namespace wakeline

#define WAKELINE_JOIN_EXPANDED(left, right) left##right
#define WAKELINE_JOIN(left, right) WAKELINE_JOIN_EXPANDED(left, right)
// A span until the end of the enclosing block. It takes the arguments of Span's constructors.
#define WAKELINE_SPAN(...) ::wakeline::Span WAKELINE_JOIN(wakeline_span_, __COUNTER__)(__VA_ARGS__)

#endif
