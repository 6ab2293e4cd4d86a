/* Throws noise, sound frames and damaged frames at all three links of module 1: `fuzz SEED ROUNDS SAFE_DUTY`.
 * Prints how many rounds ended in each state. Fails if an actuator moves outside RUNNING, or TEST is left. */
#include <stdio.h>
#include <stdlib.h>

#include "bench.h"
#include "ef_identity.h"

enum { PWM_PIN = 20, LONGEST = 600 };

static uint8_t wire[2 * LONGEST];
static int wire_length;

static void append(void *to, uint8_t byte)
{
    (void)to;
    wire[wire_length++] = byte;
}

static int below(int limit)
{
    return rand() % limit;
}

/* Mostly what the module expects next, so that the fuzzer gets past the CRC and the session. */
static void make_frame(int link, bool may_test)
{
    static const uint8_t hash[] = EF_CONTROLLER_HASH;
    static uint16_t counter;
    uint8_t frame[LONGEST + 16], kind;
    int length;
    for (size_t i = 0; i < sizeof frame; i++) {
        frame[i] = (uint8_t)(below(4) ? rand() : 0);
    }
    if (link == EF_HOST) {
        kind = (uint8_t)(below(20) ? 1 + below(7) : rand());
        kind = kind == EF_BEGIN_TEST && !may_test ? EF_STATUS : kind;
        length = kind == EF_STEP ? 2 * CONTROLLER_INPUTS : kind == EF_ARM || kind == EF_TELEMETRY ? 2 : 0;
        ef_put_header(frame, kind, below(50) ? 7 : 8, below(10) ? ++counter : (uint16_t)(counter - below(6)));
    } else {
        kind = (uint8_t)(below(30) ? EF_LINK_READY + below(2) : rand());
        length = kind == EF_LINK_READY ? EF_READY_HASH_BYTES : 2 * EF_MESSAGE_WIDTH;
        const uint16_t ids = (uint16_t)(below(50) ? 256 + (link == EF_LEFT ? 0 : 2) : rand());
        ef_put_header(frame, kind, ids, (uint16_t)(bench_module.steps - 1 + below(3)));
        for (int i = 0; kind == EF_LINK_READY && i < length; i++) {
            frame[EF_HEADER_BYTES + i] = hash[i];
        }
    }
    length = below(10) ? EF_HEADER_BYTES + length : below(2) ? below(60) : below(LONGEST);
    append(NULL, 0);
    ef_frame_send(frame, (size_t)length, append, NULL);
}

int main(int count, char **arguments)
{
    long visits[EF_STATE_STOPPED + 1] = {0};
    const int rounds = count == 4 ? atoi(arguments[2]) : 0, safe = rounds ? atoi(arguments[3]) : 0;
    srand((unsigned)atoi(arguments[1]));
    bench_now = 0xFFF00000u;
    bench_start();
    for (int round = 0; round < rounds; round++) {
        const int link = below(3);
        wire_length = 0;
        make_frame(link, round > rounds * 3 / 4);
        for (int damage = below(8) ? 0 : 1 << below(8); damage > 0; damage--) {
            wire[below(wire_length)] = (uint8_t)rand();
        }
        bench_readings[below(10)] = (int16_t)(below(100) ? below(EF_FULL_SCALE) : -1);
        for (int given = 0; given < wire_length;) {
            uint8_t sent[EF_RECEIVE_BYTES];
            given += bench_give(link, wire + given, 1 + below(wire_length - given));
            bench_now += (uint32_t)below(EF_PERIOD_US / 8);
            ef_module_poll(&bench_module);
            bench_take(below(3), sent, below(sizeof sent));
            if ((bench_module.state != EF_STATE_RUNNING && bench_pins[PWM_PIN] != safe) ||
                (visits[EF_STATE_TEST] > 0 && bench_module.state != EF_STATE_TEST)) {
                fprintf(stderr, "unsafe in round %d\n", round);
                return 1;
            }
        }
        visits[bench_module.state]++;
    }
    for (int state = 0; state <= EF_STATE_STOPPED; state++) {
        printf("%ld\n", visits[state]);
    }
    return 0;
}
