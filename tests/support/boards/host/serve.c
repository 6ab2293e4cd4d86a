/* Serves the bench's host link: `PROGRAM LISTENING_SOCKET BIN_FILE`. The file stands for its flash.
 * It is also the port that declares no module, and so tests ef_start and ef_poll. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

static void read_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    bench_now = (uint32_t)(now.tv_sec * 1000000 + now.tv_nsec / 1000);
}

/* Runs the module on these bytes until it is idle, and gives the milliseconds for which it is. */
static int run(int client, const uint8_t *bytes, int count)
{
    uint32_t idle;
    do {
        const int given = bench_give(EF_HOST, bytes, count);
        bytes += given, count -= given;
        read_clock();
        idle = ef_poll();
        uint8_t sent[EF_RECEIVE_BYTES];
        const int length = bench_take(EF_HOST, sent, sizeof sent);
        if (length > 0) {
            send(client, sent, (size_t)length, MSG_NOSIGNAL);
        }
    } while (idle == 0 || count > 0);
    return (int)(idle / 1000);
}

int main(int count, char **arguments)
{
    FILE *file = count == 3 ? fopen(arguments[2], "rb") : NULL;
    uint8_t *flash = malloc(1 << 24), bytes[4096] = {0};
    if (file == NULL || flash == NULL) {
        return 2;
    }
    bench_image_size = (uint32_t)fread(flash, 1, 1 << 24, file);
    bench_image = flash;
    read_clock();
    ef_start();

    const int server = atoi(arguments[1]), on = 1;
    for (int client = -1, length = 0;;) {
        const int idle = run(client, bytes, length);
        struct pollfd waited = {client < 0 ? server : client, POLLIN, 0};
        length = 0;
        if (poll(&waited, 1, idle) <= 0) {
            continue;
        }
        if (client < 0) {
            client = accept(server, NULL, NULL);
            setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        } else if ((length = (int)read(client, bytes, sizeof bytes)) <= 0) {
            close(client);
            client = -1, length = 0;
        }
    }
}
