#include "ef_line.h"

void ef_line_open(ef_line_t *line, uint8_t link, uint8_t *frame, size_t frame_bytes, uint8_t *queue,
                  size_t queue_bytes)
{
    line->link = link;
    line->receiver.buffer = frame;
    line->receiver.capacity = frame_bytes;
    line->queue = queue;
    line->capacity = queue_bytes;
    ef_port_open(link);
}

size_t ef_line_receive(ef_line_t *line, uint8_t *budget)
{
    while (*budget > 0) {
        const int byte = ef_port_read(line->link);
        if (byte < 0) {
            break;
        }
        --*budget;
        const size_t length = ef_frame_receive(&line->receiver, (uint8_t)byte);
        if (length >= EF_HEADER_BYTES) {
            return length;
        }
    }
    return 0;
}

static void enqueue(void *to, uint8_t byte)
{
    ef_line_t *line = (ef_line_t *)to;
    const size_t at = line->first + line->queued++;
    line->queue[at < line->capacity ? at : at - line->capacity] = byte;
}

void ef_line_send(ef_line_t *line, uint8_t *message, const uint8_t *end)
{
    ef_frame_send(message, (size_t)(end - message), enqueue, line);
}

void ef_line_delimit(ef_line_t *line)
{
    enqueue(line, 0);
}

bool ef_line_pump(ef_line_t *line)
{
    while (line->queued > 0 && ef_port_write(line->link, line->queue[line->first])) {
        line->queued--;
        if (++line->first == line->capacity) {
            line->first = 0;
        }
    }
    return line->queued > 0;
}
