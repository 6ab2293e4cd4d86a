"""The wire protocol, the device runtime, board ports, builds and emulators."""
