// A user's extension module.
#include <pyconfig.h>
#ifndef Py_GIL_DISABLED
#define Py_LIMITED_API 0x03090000
#endif
#include <Python.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

static int fd;

__attribute__((constructor)) static void start(void) {
    fd = open("extension", O_WRONLY | O_CREAT | O_APPEND, 0600);
}

static PyObject *save(PyObject *module, PyObject *nothing) {
    return PyLong_FromLong(write(fd, "x", 1)); // @save
}

static PyObject *call(PyObject *module, PyObject *function) {
    Py_XDECREF(PyObject_CallObject(function, NULL)); // @call
    return PyErr_Occurred() ? NULL : PyLong_FromLong(0);
}

static volatile sig_atomic_t ticks;

static void tick(int signal) { ticks += write(fd, "x", 1); }

// Sets the period of a timer whose handler writes, and returns how often it has.
static PyObject *interrupt_every(PyObject *module, PyObject *microseconds) {
    struct timeval period = {0, PyLong_AsLong(microseconds)};
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
    return PyLong_FromLong(ticks);
}

static PyObject *count_ticks(PyObject *module, PyObject *nothing) { return PyLong_FromLong(ticks); }

// Keeps the process alive after finalisation, until the daemons have made more calls.
static void linger(void) {
    for (off_t goal = lseek(fd, 0, SEEK_END) + 200; lseek(fd, 0, SEEK_END) < goal;) usleep(1000);
}

// Never asks for the GIL again, so Python cannot stop this thread.
static PyObject *save_for_ever(PyObject *module, PyObject *nothing) {
    atexit(linger);
    PyEval_SaveThread();
    while (write(fd, "x", 1) == 1) usleep(10);
    abort();
}

static PyMethodDef functions[] = {
    {"save", save, METH_NOARGS},
    {"call", call, METH_O},
    {"interrupt_every", interrupt_every, METH_O},
    {"count_ticks", count_ticks, METH_NOARGS},
    {"save_for_ever", save_for_ever, METH_NOARGS},
    {0},
};

PyMODINIT_FUNC PyInit_extension(void) {
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "extension", NULL, -1, functions};
    PyObject *created = PyModule_Create(&module);
#ifdef Py_GIL_DISABLED
    PyUnstable_Module_SetGIL(created, Py_MOD_GIL_NOT_USED);
#endif
    return created;
}
