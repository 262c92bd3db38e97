/* Has no HDF5 itself. It keeps one plugin loaded while it loads and unloads another many times. */
#define _GNU_SOURCE
#include <dlfcn.h>

static int save(void *plugin, const char *path, int count) {
    return ((int (*)(const char *, int))dlsym(plugin, "save"))(path, count);
}

int main(int argc, char **argv) {
    void *kept = dlopen(argv[1], RTLD_LOCAL | RTLD_LAZY);
    for (int round = 1; round <= 40; round++) {
        void *other = dlopen(argv[2], RTLD_LOCAL | RTLD_NOW | (round % 2 ? RTLD_DEEPBIND : 0));
        if (save(other, "other.h5", round) || save(kept, "kept.h5", round) || dlclose(other)) return 1;
    }
    return dlsym(RTLD_DEFAULT, "H5Dwrite") || dlsym(RTLD_DEFAULT, "nc_open") || dlsym(RTLD_DEFAULT, "ncmpi_open");
}
