/* Received bytes, on their way from an interrupt to the loop. Each index is one byte with one writer,
 * so neither side needs a lock. */
#ifndef EF_RING_H
#define EF_RING_H

#include "ef_port.h"

typedef struct {
    uint8_t head;                        /* Where the interrupt puts the next byte. */
    uint8_t tail;                        /* Where the loop takes the next; at `head`, there is none. */
    uint8_t bytes[EF_RECEIVE_BYTES + 1]; /* One always stays free, to tell full from empty. */
} volatile ef_ring_t;

static inline bool ef_ring_is_empty(const ef_ring_t *ring)
{
    return ring->head == ring->tail;
}

/* A byte with no room is lost, and its frame then fails the CRC. */
static inline void ef_ring_put(ef_ring_t *ring, uint8_t byte)
{
    const uint8_t head = ring->head, next = (uint8_t)((head + 1u) % sizeof ring->bytes);
    if (next != ring->tail) {
        ring->bytes[head] = byte;
        ring->head = next;
    }
}

static inline int ef_ring_take(ef_ring_t *ring)
{
    const uint8_t tail = ring->tail;
    if (tail == ring->head) {
        return -1;
    }
    const uint8_t byte = ring->bytes[tail];
    ring->tail = (uint8_t)((tail + 1u) % sizeof ring->bytes);
    return byte;
}

#endif
