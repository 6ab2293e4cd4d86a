/* How the parts of the runtime call each other. docs/protocol.md says what they do. */
#ifndef EF_RUNTIME_H
#define EF_RUNTIME_H

#include "controller.h"
#include "ef_identity.h"
#include "ef_line.h"
#include "ef_wiring.h"

/* ef_loop.c: the states and the fixed-rate loop */

typedef struct {
    uint8_t state, stop_reason, reset_cause;
    uint32_t steps;
    uint16_t overruns, misses;
    uint32_t worst_us;
} ef_status_t;

extern ef_status_t ef_status;
extern controller_state_t ef_controller;
extern int16_t ef_inputs[CONTROLLER_INPUTS], ef_outputs[CONTROLLER_OUTPUTS];

static inline bool ef_is_armed(void)
{
    return ef_status.state == EF_STATE_WAITING || ef_status.state == EF_STATE_RUNNING;
}

static inline void ef_count(uint16_t *counter)
{
    if (*counter != 0xFFFFu) {
        ++*counter;
    }
}

/* A heartbeat limit of 0 is none. */
void ef_arm(uint16_t heartbeat_ms);
/* Only with an arm pin. */
bool ef_switch_forbids_arming(void);
void ef_heartbeat(void);
void ef_cancel_autostart(void);
void ef_disarm(void);
void ef_stop(uint8_t reason);
void ef_begin_test(void);

/* ef_host.c. Each poll and pump returns true if it has more to do at once. */

void ef_host_start(void);
bool ef_host_poll(void);
bool ef_host_pump(void);
void ef_host_sample(void);

/* ef_neighbours.c */

void ef_neighbours_start(void);
bool ef_neighbours_poll(void);
bool ef_neighbours_pump(void);
void ef_neighbours_forget(void);
/* Tells them what they may know of the chain; again, with `repeat`. True if the whole chain is armed. */
bool ef_neighbours_announce(bool repeat);
bool ef_neighbours_have_sent(void);
/* Puts their messages in ef_inputs. False if one has been silent for too long. */
bool ef_neighbours_deliver(void);
void ef_neighbours_send(void);
void ef_neighbours_stop(void);

/* ef_wiring.c, which is rendered from the robot file */

void ef_wires_start(void);
bool ef_wires_sense(void);
void ef_wires_drive(void);
/* Puts the safe values in ef_outputs, and drives them. */
void ef_wires_make_safe(void);

#endif
