/* Answers the host's requests, and sends the telemetry that it asked for. */
#include "ef_runtime.h"

static uint8_t *put_status(const ef_module_t *module, uint8_t *to)
{
    *to++ = module->state;
    *to++ = module->stop_reason;
    *to++ = module->reset_cause;
    to = ef_put16(ef_put16(ef_put32(to, module->steps), module->overruns), module->misses);
    return ef_put32(to, module->worst_us);
}

static uint8_t *put_identity(const ef_module_t *module, uint8_t *to)
{
    static const uint8_t board[EF_BOARD_NAME_BYTES] = EF_BOARD_NAME;
    static const uint8_t controller_hash[EF_CONTROLLER_HASH_BYTES] = EF_CONTROLLER_HASH;
    static const uint8_t build_hash[EF_BUILD_HASH_BYTES] = EF_BUILD_HASH;

    *to++ = EF_VERSION;
    *to++ = module->state;
    *to++ = EF_MODULE;
    to = ef_put_bytes(to, board, sizeof board);
    to = ef_put_bytes(to, controller_hash, sizeof controller_hash);
    to = ef_put_bytes(to, build_hash, sizeof build_hash);
    to = ef_put16(ef_put16(to, CONTROLLER_INPUTS), CONTROLLER_OUTPUTS);
    return ef_put32(ef_put32(to, EF_PERIOD_US), module->image_crc);
}

static void open_session(ef_module_t *module, uint16_t nonce, uint16_t counter)
{
    module->session.is_open = true;
    module->session.may_step = module->session.has_armed = false;
    module->session.nonce = nonce;
    module->session.counter = counter;
    module->session.sample_every = 0;
    for (uint8_t i = 0; i < EF_STORED_REPLIES; i++) {
        module->replies[i].frame[0] = 0;
    }
}

/* The outputs go to the host alone. */
static uint8_t *test_step(ef_module_t *module, uint8_t *to)
{
    ef_get_values(module->inputs, module->request + EF_HEADER_BYTES, CONTROLLER_INPUTS);
    const uint32_t start = ef_port_microseconds();
    controller_step(&module->controller, module->inputs, module->outputs);
    const uint32_t elapsed = ef_port_microseconds() - start;
    to = ef_put_values(to, module->outputs, CONTROLLER_OUTPUTS);
    return ef_put32(ef_put16(to, controller_checksum(&module->controller)), elapsed);
}

/* Why the session's next request cannot be carried out, or 0. */
static uint8_t refusal_reason(const ef_module_t *module, uint8_t kind, size_t length)
{
    const size_t wanted = kind == EF_STEP ? EF_STEP_BYTES : kind == EF_ARM || kind == EF_TELEMETRY ? 2 : 0;
    return kind < EF_HELLO || kind > EF_TELEMETRY             ? EF_REFUSED_UNKNOWN_KIND
           : kind == EF_STEP && !module->session.may_step     ? EF_REFUSED_NOT_TESTING
           : length != wanted                                 ? EF_REFUSED_WRONG_LENGTH
           : kind != EF_ARM                                   ? 0
           : !EF_WIRED                                        ? EF_REFUSED_NOT_WIRED
           : module->state != EF_STATE_DISARMED               ? EF_REFUSED_NOT_DISARMED
           : ef_get16(module->request + EF_HEADER_BYTES) == 0 ? EF_REFUSED_NO_HEARTBEAT
           : module->switch_is_off                            ? EF_REFUSED_SWITCH_OPEN
                                                              : 0;
}

/* Puts the reply's payload at `to`, and gives its end. */
static uint8_t *carry_out(ef_module_t *module, uint8_t kind, uint8_t *to)
{
    switch (kind) {
    case EF_BEGIN_TEST:
        module->session.may_step = true;
        ef_halt(module, EF_STATE_TEST);
        controller_reset(&module->controller);
        return to;
    case EF_STEP:
        return test_step(module, to);
    case EF_TELEMETRY:
        module->session.sample_every = ef_get16(module->request + EF_HEADER_BYTES);
        module->session.ticks_to_sample = 1;
        module->session.samples = 0;
        return to;
    case EF_ARM:
        module->session.has_armed = true;
        ef_arm(module, ef_get16(module->request + EF_HEADER_BYTES));
        break;
    case EF_DISARM:
        ef_halt(module, EF_STATE_DISARMED);
        break;
    }
    return put_status(module, to);
}

/* `length` is that of the request's payload. */
static void answer(ef_module_t *module, size_t length)
{
    ef_session_t *session = &module->session;
    const uint8_t kind = module->request[0];
    const uint16_t nonce = ef_get16(module->request + 1), counter = ef_get16(module->request + 3);
    const bool is_ours = session->is_open && nonce == session->nonce;
    const uint8_t reason = !is_ours                                       ? EF_REFUSED_NO_SESSION
                           : counter != (uint16_t)(session->counter + 1u) ? EF_REFUSED_OUT_OF_ORDER
                                                                          : refusal_reason(module, kind, length);
    ef_reply_t *stored = &module->replies[counter % EF_STORED_REPLIES];
    uint8_t unstored[EF_FRAME_BYTES(EF_IDENTITY_BYTES)];
    uint8_t *frame = reason == 0 && kind != EF_HELLO ? stored->frame : unstored;
    uint8_t *end = ef_put_header(frame, (uint8_t)(kind | EF_REPLY), nonce, counter);

    module->will_autostart = false;
    if (kind == EF_HELLO) {
        open_session(module, nonce, counter);
        end = put_identity(module, end);
    } else if (reason == 0) {
        session->counter = counter;
        end = stored->end = carry_out(module, kind, end);
        if (EF_WIRED && session->has_armed) {
            module->heartbeat_ends = ef_port_microseconds() + module->heartbeat_ms * 1000ul;
        }
    } else if (kind == EF_DISARM) {
        end = carry_out(module, kind, end);
    } else if (is_ours && stored->frame[0] == frame[0] && ef_get16(stored->frame + 3) == counter) {
        frame = stored->frame;
        end = stored->end;
    } else {
        frame[0] = EF_REFUSAL;
        *end++ = reason;
#ifdef EF_ARM_PIN
        static const uint8_t pin_name[] = EF_ARM_PIN_NAME;
        end = ef_put_bytes(end, pin_name, reason == EF_REFUSED_SWITCH_OPEN ? sizeof pin_name : 0);
#endif
    }
    ef_line_send(&module->host, frame, end);
}

/* The CRC-32 of zlib. */
static uint32_t crc_of_image(void)
{
    uint32_t crc = 0xFFFFFFFFul;
    const uint32_t size = ef_port_image_size();
    for (uint32_t offset = 0; offset < size; offset++) {
        crc ^= ef_port_image_byte(offset);
        for (uint8_t bit = 0; bit < 8; bit++) {
            crc = (crc >> 1) ^ (crc & 1u ? 0xEDB88320ul : 0u);
        }
        if (EF_WIRED && offset % 256u == 0) {
            ef_port_watchdog_feed(); /* a large image takes longer than a tick */
        }
    }
    return ~crc;
}

void ef_host_start(ef_module_t *module)
{
    module->image_crc = crc_of_image();
    ef_line_open(&module->host, EF_HOST, module->request, sizeof module->request, module->queue, sizeof module->queue);
}

/* Answers one request at most, so that a flood of them cannot keep the loop from its tick. */
bool ef_host_poll(ef_module_t *module)
{
    if (ef_line_room(&module->host) < EF_REPLY_ROOM) {
        return true;
    }
    uint8_t budget = EF_RECEIVE_BYTES;
    const size_t length = ef_line_receive(&module->host, &budget);
    /* Replies are ignored: on a line that echoes, answering them would never end. */
    if (length != 0 && !(module->request[0] & EF_REPLY)) {
        answer(module, length - EF_HEADER_BYTES);
    }
    return length != 0 || budget == 0;
}

void ef_host_sample(ef_module_t *module)
{
    ef_session_t *session = &module->session;
    if (!EF_WIRED || session->sample_every == 0 || module->state == EF_STATE_TEST || --session->ticks_to_sample > 0) {
        return;
    }
    session->ticks_to_sample = session->sample_every;
    const uint16_t number = session->samples++;
    if (ef_line_room(&module->host) >= EF_SAMPLE_ROOM + EF_REPLY_ROOM) {
        uint8_t frame[EF_FRAME_BYTES(EF_SAMPLE_BYTES)];
        uint8_t *to = put_status(module, ef_put_header(frame, EF_SAMPLE, session->nonce, number));
        to = ef_put_values(to, module->inputs, CONTROLLER_INPUTS);
        ef_line_send(&module->host, frame, ef_put_values(to, module->outputs, CONTROLLER_OUTPUTS));
    }
}
