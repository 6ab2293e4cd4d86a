/* Owns a module on behalf of a port that declares none. The linker drops this file from other images. */
#include "ef_module.h"

static ef_module_t module;

void ef_start(void) { ef_module_start(&module); }
uint32_t ef_poll(void) { return ef_module_poll(&module); }
