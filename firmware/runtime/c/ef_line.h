/* Frames on one link. Sending only queues, so a slow or dead line never holds up the loop. */
#ifndef EF_LINE_H
#define EF_LINE_H

#include "ef_frame.h"
#include "ef_port.h"

#define EF_LARGER(a, b) ((a) > (b) ? (a) : (b))
#define EF_SMALLER(a, b) ((a) < (b) ? (a) : (b))
#define EF_FRAME_BYTES(payload) (EF_HEADER_BYTES + (payload) + EF_CRC_BYTES)
/* At most: with the code bytes of COBS, and a delimiter on each side. */
#define EF_WIRE_BYTES(payload) (EF_FRAME_BYTES(payload) + EF_FRAME_BYTES(payload) / EF_COBS_RUN + 3u)

typedef struct {
    uint8_t link;           /* EF_HOST, EF_LEFT or EF_RIGHT. */
    ef_receiver_t receiver; /* Decodes what comes in. */
    uint8_t *queue;         /* The caller's. It is a ring of the encoded bytes that wait to go out. */
    size_t capacity;        /* The queue's size. */
    size_t first;           /* The index of the next byte to go. */
    size_t queued;          /* How many wait. */
} ef_line_t;

/* `line` must be all zeros. */
void ef_line_open(ef_line_t *line, uint8_t link, uint8_t *frame, size_t frame_bytes, uint8_t *queue,
                  size_t queue_bytes);

/* Reads until a frame ends, but no more than `*budget` bytes, which it counts down. Returns the length
 * of the message in the line's frame buffer, at least a header's, or 0. */
size_t ef_line_receive(ef_line_t *line, uint8_t *budget);

static inline size_t ef_line_room(const ef_line_t *line)
{
    return line->capacity - line->queued;
}

/* The caller has checked the room. `message` has space for the CRC after `end`. */
void ef_line_send(ef_line_t *line, uint8_t *message, const uint8_t *end);
void ef_line_delimit(ef_line_t *line);

/* Hands queued bytes to the port. True if some are left. */
bool ef_line_pump(ef_line_t *line);

static inline uint8_t *ef_put_header(uint8_t *to, uint8_t kind, uint16_t nonce, uint16_t counter)
{
    *to = kind;
    return ef_put16(ef_put16(to + 1, nonce), counter);
}

#endif
