/* All the state of one module. The caller owns it, and only the runtime writes to it. */
#ifndef EF_MODULE_H
#define EF_MODULE_H

#include "controller.h"
#include "ef_line.h"
#include "ef_wiring.h"

#define EF_STEP_BYTES (2u * CONTROLLER_INPUTS)
#define EF_STORED_BYTES EF_LARGER(2u * CONTROLLER_OUTPUTS + EF_STEP_TRAILER_BYTES, EF_STATUS_BYTES)
#define EF_SAMPLE_BYTES (EF_STATUS_BYTES + 2u * (CONTROLLER_INPUTS + CONTROLLER_OUTPUTS))
#define EF_REPLY_ROOM EF_WIRE_BYTES(EF_LARGER(EF_STORED_BYTES, EF_IDENTITY_BYTES))
#define EF_SAMPLE_ROOM (EF_WIRED ? EF_WIRE_BYTES(EF_SAMPLE_BYTES) : 0u)
#define EF_LINK_BYTES EF_LARGER(2u * EF_MESSAGE_WIDTH, EF_READY_HASH_BYTES)

typedef struct {
    bool is_open;             /* A HELLO has come. Until then the other fields mean nothing. */
    bool may_step;            /* It has sent BEGIN_TEST. */
    bool has_armed;           /* It has sent ARM, so its requests count as heartbeats. */
    uint16_t nonce;           /* That of its HELLO. */
    uint16_t counter;         /* That of the last request carried out. */
    uint16_t sample_every;    /* The ticks from one sample to the next; 0 sends none. */
    uint16_t ticks_to_sample; /* Counts down to the next sample. */
    uint16_t samples;         /* The next sample's number. Dropped samples count too. */
} ef_session_t;

typedef struct {
    uint8_t frame[EF_FRAME_BYTES(EF_STORED_BYTES)]; /* The reply as it was sent; a kind of 0 is none. */
    uint8_t *end;                                   /* Where its payload ends, within `frame`. */
} ef_reply_t;

typedef struct {
    bool is_full;                                   /* A message has come since arming. */
    uint16_t step;                                  /* The sender's step that made it. */
    int16_t values[EF_LARGER(EF_MESSAGE_WIDTH, 1)]; /* Its raw values. */
} ef_message_t;

typedef struct {
    bool is_ready;           /* All modules on its side were armed at `ready_since`. */
    bool was_told;           /* It has been sent LINK_READY since the other side became ready. */
    uint8_t misses_in_a_row; /* Below EF_MISSES_TO_STOP while the module runs. */
    uint32_t ready_since;    /* The clock at its last sign of readiness. */
    ef_line_t line;          /* Works in the two buffers below. */
    uint8_t frame[EF_FRAME_BYTES(EF_LINK_BYTES)];    /* The frame that is coming in. */
    uint8_t queue[3 * EF_WIRE_BYTES(EF_LINK_BYTES)]; /* The bytes that are going out. */
    ef_message_t messages[EF_MESSAGE_SLOTS];         /* By step, modulo their number. */
} ef_neighbour_t;

/* Small fields come first: an AVR reaches 63 bytes from a pointer in one instruction. */
struct ef_module {
    uint8_t state;       /* An EF_STATE_ value. The actuators are safe unless it is RUNNING. */
    uint8_t stop_reason; /* An EF_STOP_ value; NONE unless the state is STOPPED. */
    uint8_t reset_cause; /* What the port said at the start. */
    uint32_t steps;      /* Control steps since arming, which also clears the next three. */
    uint16_t overruns;   /* Steps that ended after the next was due; stays at 65,535. */
    uint16_t misses;     /* Messages that did not come in time; stays at 65,535. */
    uint32_t worst_us;   /* The longest sense, step and drive. */

    uint32_t due;            /* The clock at which the next tick is due. */
    bool step_had_to_wait;   /* A message was late for that tick, so the schedule moves. */
    uint16_t heartbeat_ms;   /* The longest silence of the arming host; 0 if no host armed. */
    uint32_t heartbeat_ends; /* The clock at which that silence is too long. */
    bool will_autostart;     /* Until `autostart_at`, or the first request. */
    uint32_t autostart_at;   /* The clock at which the module arms itself. */
    bool switch_is_off;      /* From the first open reading until the switch has stayed closed. */
#ifdef EF_ARM_PIN
    bool switch_was_open;      /* The last reading. */
    bool arms_on_closing;      /* The switch has stayed open, and has not armed since. */
    uint32_t switch_read_at;   /* The clock at the last reading. */
    uint32_t switch_steady_us; /* For how long the readings have agreed, counted as far as it matters. */
#endif

    ef_session_t session; /* The host that sent the last HELLO. */
    uint32_t image_crc;   /* Of the flash, as it was at the start. */
    ef_line_t host;       /* Works in the two buffers below. */
    uint8_t request[EF_FRAME_BYTES(EF_STEP_BYTES)];     /* The frame that is coming in. */
    uint8_t queue[EF_REPLY_ROOM + 2u * EF_SAMPLE_ROOM]; /* Samples always leave room here for a reply. */
    ef_reply_t replies[EF_STORED_REPLIES];              /* By counter, in case the host asks again. */

    int16_t inputs[CONTROLLER_INPUTS];   /* The last step's. A sensor or a message keeps its value until the next. */
    int16_t outputs[CONTROLLER_OUTPUTS]; /* The last step's, before their limits; else the safe values. */
    controller_state_t controller;       /* Reset by arming and by BEGIN_TEST. */
#if EF_LINKED
    ef_neighbour_t neighbours[2]; /* Left and right. One that is not wired is never used. */
#endif
};

#endif
