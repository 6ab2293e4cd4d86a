import micropython

micropython.kbd_intr(-1)  # a frame may hold 0x03; ef_console.py tells it from Ctrl-C
try:
    import ef_runtime

    ef_runtime.run()
finally:
    micropython.kbd_intr(3)
