/* Knows nothing of MPI, and keeps its plugin's symbols local. */
#include <dlfcn.h>

int main(int argc, char **argv) {
    void *plugin = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : 0;
    return plugin ? ((int (*)(void))dlsym(plugin, "work"))() : 1;
}
