/* The calls among the runtime's files. Each file calls only those listed before it, and ef_loop.c calls them all. */
#ifndef EF_RUNTIME_H
#define EF_RUNTIME_H

#include "ef_identity.h"
#include "ef_module.h"

static inline bool ef_is_armed(const ef_module_t *module)
{
    return module->state == EF_STATE_WAITING || module->state == EF_STATE_RUNNING;
}

/* ef_wiring.c, which is rendered from the robot file */
void ef_wires_start(ef_module_t *module);
/* False if a sensor failed. */
bool ef_wires_sense(ef_module_t *module);
void ef_wires_drive(const ef_module_t *module);
/* Drives the safe values, and clears the messages in both directions. */
void ef_wires_make_safe(ef_module_t *module);

/* ef_neighbours.c, which is empty unless EF_LINKED. A uint8_t result is a reason to stop, or EF_STOP_NONE. */
void ef_neighbours_start(ef_module_t *module);
void ef_neighbours_reset(ef_module_t *module);
/* Sets `*busy` if bytes may be left to read. */
uint8_t ef_neighbours_receive(ef_module_t *module, bool *busy);
/* Sends LINK_READY to a side once the other side is ready; again, with `repeat`. True if both are ready. */
bool ef_neighbours_announce(ef_module_t *module, bool repeat);
bool ef_neighbours_have_sent(const ef_module_t *module);
/* Puts the messages of the step before in the inputs. */
uint8_t ef_neighbours_deliver(ef_module_t *module);
void ef_neighbours_send(ef_module_t *module, uint8_t kind);
/* True if bytes are left to send. */
bool ef_neighbours_pump(ef_module_t *module);

/* ef_states.c */
/* Only from DISARMED. A limit of 0 is none; with another, the caller sets heartbeat_ends. */
void ef_arm(ef_module_t *module, uint16_t heartbeat_ms);
/* Enters a state in which the actuators are safe. Nothing leaves TEST. */
void ef_halt(ef_module_t *module, uint8_t state);
/* Enters STOPPED, if the module is armed and the reason is not EF_STOP_NONE. */
void ef_stop(ef_module_t *module, uint8_t reason);

/* ef_host.c */
void ef_host_start(ef_module_t *module);
/* True if there is more to do at once. */
bool ef_host_poll(ef_module_t *module);
void ef_host_sample(ef_module_t *module);

#endif
