#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdio.h>

/* Prints the callers, innermost first, each as an address in its module and the module's path. */
void probe(void) {
    void *callers[64];
    int count = backtrace(callers, 64);
    for (int i = 1; i < count; i++) {
        Dl_info info;
        struct link_map *module;
        char *call = (char *)callers[i] - 1;
        if (dladdr1(call, &info, (void **)&module, RTLD_DL_LINKMAP))
            printf("%lx %s\n", (unsigned long)call - module->l_addr, info.dli_fname);
    }
    fflush(stdout);
}
