/* Smooths a row of cells, with spans, the logger and all four collectors.
 *
 *   cc -g smooth.c $(pkg-config --cflags --libs wakeline) -o smooth
 *   ./smooth && wakeline spans --tree smooth.wake */

#include <string.h>
#include <wakeline.h>

enum { CELLS = 64 };

static void smooth(float *cells, wakeline_gauge scratch) {
    wakeline_scope scope = wakeline_scope_begin("smooth");
    wakeline_measurement measurement = wakeline_counters_begin("smooth");
    float old[CELLS];
    wakeline_gauge_add(scratch, sizeof old);
    memcpy(old, cells, sizeof old);
    for (int i = 1; i < CELLS - 1; i++)
        cells[i] = (old[i - 1] + old[i] + old[i + 1]) / 3;
    wakeline_gauge_sub(scratch, sizeof old);
    wakeline_counters_end(measurement);
    wakeline_scope_end(scope);
}

int main(void) {
    float cells[CELLS] = {0, 90};
    uint64_t shape[] = {CELLS};
    wakeline_tensor tensor = {cells, WAKELINE_F32, 1, shape, NULL};
    wakeline_access access = wakeline_bytes(WAKELINE_UPDATES, cells, sizeof cells);
    wakeline_gauge scratch;

    /* Under `wakeline run` a session does nothing, and the records go to the run's log. */
    if (wakeline_session_open("smooth.wake") != WAKELINE_OK)
        WAKELINE_WARN("not recording: %s", wakeline_last_error());
    wakeline_gauge_per_thread("scratch bytes", 1024, &scratch);

    for (int step = 0; step < 3; step++) {
        wakeline_span span = wakeline_begin_with("step", NULL, step);
        wakeline_task task;
        wakeline_task_submit("smooth", &access, 1, NULL, 0, &task);
        wakeline_task_run run = wakeline_task_begin(task);
        smooth(cells, scratch);
        wakeline_task_end(run);
        wakeline_tensor_dump("cells", &tensor, &task, WAKELINE_AFTER_TASK);
        wakeline_set(span, "peak", wakeline_float(cells[1]));
        wakeline_end(span);
        WAKELINE_INFO("step %d: the peak is %.1f", step, cells[1]);
    }
    return 0; /* The session closes at exit. */
}
