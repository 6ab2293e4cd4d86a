"""emlearn's C for the same perceptron, behind the interface of an export. Its values are Q11 at the edges."""

import sys
from dataclasses import replace
from pathlib import Path

import emlearn
import ziglang
from chips import call
from emlearn.net import c_generate_net_loadable

HEADER = """
#include <stdint.h>
#define PEER_INPUTS %d
#define PEER_OUTPUTS %d
typedef int16_t peer_state_t;
void peer_reset(peer_state_t *state);
void peer_step(peer_state_t *state, const int16_t *in, int16_t *out);
uint16_t peer_checksum(const peer_state_t *state);
"""
WRAPPER = """
#include "peer.h"
void peer_reset(peer_state_t *state) {}
uint16_t peer_checksum(const peer_state_t *state) { return 0; }
void peer_step(peer_state_t *state, const int16_t *in, int16_t *out)
{
    float features[PEER_INPUTS], results[PEER_OUTPUTS];
    for (int i = 0; i < PEER_INPUTS; i++) features[i] = in[i] * (1.0f / 2048);
    eml_net_regress(&net, features, PEER_INPUTS, results, PEER_OUTPUTS);
    for (int i = 0; i < PEER_OUTPUTS; i++) out[i] = (int16_t)(results[i] * 2047);
}
"""
TANH = 'export fn tanhf(x: f32) f32 { return @import("std").math.tanh(x); }\n'


def prepare(folder, chip, weights, biases):
    """Writes peer.h and peer.c. Gives the chip to build them for, and the flags that they need."""
    code = c_generate_net_loadable(["tanh"] * len(weights), [w.T for w in weights], biases, prefix="net")
    (folder / "peer.h").write_text(HEADER % (weights[0].shape[1], len(biases[-1])))
    (folder / "peer.c").write_text(code + WRAPPER)
    flags = ["-w", f"-I{emlearn.includedir}"]
    compiler = getattr(chip, "compiler", ())
    if "ziglang" not in compiler:
        return chip, flags
    # A freestanding zig target has no C library, so take the headers and tanhf from zig's own.
    (folder / "tanh.zig").write_text(TANH)
    target = compiler[compiler.index("-target") :][:3]
    call(
        folder, sys.executable, "-m", "ziglang", "build-obj", *target, "-OReleaseFast", "-fstrip", "tanh.zig"
    )
    headers = Path(ziglang.__file__).parent / "lib/libc/include"
    flags += [f"-I{headers / name}" for name in ("arm-linux-musl", "generic-musl")]
    return replace(chip, libraries=("tanh.o",)), flags
