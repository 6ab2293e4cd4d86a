"""Runs the machine code that mpy-cross makes of a module's viper functions on an emulated Cortex-M0.

The rest of the module runs in CPython, which also answers the code's few calls to MicroPython's runtime.
"""

import ctypes
import io
import struct
from array import array

import mpy_cross
from unicorn import UC_ARCH_ARM, UC_HOOK_CODE, UC_MODE_THUMB, UC_PROT_ALL, Uc, arm_const as arm

CODE, TRAPS, TABLES, ARRAYS, STACK, END = 0x1000, 0x40000, 0x41000, 0x50000, 0xF0000, 0x100000
FUNCTION, CONTEXT, OBJECTS, RUNTIME, NAMES = (TABLES + 0x400 * i for i in range(5))
REGISTERS = (arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R1, arm.UC_ARM_REG_R2, arm.UC_ARM_REG_R3)
VIPER_KIND, RUNTIME_OBJECT, TUPLE_OBJECT, INT_TYPE = 2, 0, 10, 2


class _Mpy:
    """A version 6 .mpy file: its names, the types of its constants, and its viper functions in order."""

    def __init__(self, data):
        assert data[:2] == b"M\x06"
        self.stream, self.functions = io.BytesIO(data[4:]), []
        names, constants = self.number(), self.number()
        self.names = [self.name() for _ in range(names)]
        self.constants = [self.constant() for _ in range(constants)]
        self.code()

    def number(self):
        value, byte = 0, 128
        while byte & 128:
            (byte,) = self.stream.read(1)
            value = value << 7 | byte & 127
        return value

    def name(self):
        length, is_built_in = divmod(self.number(), 2)
        return None if is_built_in else self.stream.read(length + 1)[:-1].decode()

    def constant(self):
        (kind,) = self.stream.read(1)
        if kind == TUPLE_OBJECT:
            for _ in range(self.number()):
                self.constant()
        elif kind >= 5:  # text and bytes end in a NUL, numbers do not
            self.stream.read(self.number() + (kind < 7))
        return kind

    def code(self):
        header = self.number()
        body = self.stream.read(header >> 3)
        if header & 3 == VIPER_KIND:
            self.functions.append(body)
            self.number()  # its flags
        for _ in range(self.number() if header & 4 else 0):
            self.code()


class _Board:
    def __init__(self, mpy):
        self.mpy, self.unloaded = mpy, iter(mpy.functions)
        self.memory = bytearray(END)
        self.cpu = Uc(UC_ARCH_ARM, UC_MODE_THUMB)
        self.cpu.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M0)
        self.cpu.mem_map_ptr(0, END, UC_PROT_ALL, (ctypes.c_char * END).from_buffer(self.memory))
        self.cpu.hook_add(UC_HOOK_CODE, lambda cpu, *_: cpu.emu_stop(), begin=TRAPS, end=TABLES - 1)
        self.cpu.reg_write(arm.UC_ARM_REG_SP, END - 8)
        self.next_code, self.next_array = CODE, ARRAYS
        self.objects, self.addresses = [None], {}
        self.globals = {"micropython": self, "array": self.array}
        self.write(FUNCTION, 0, CONTEXT)
        self.write(CONTEXT, 0, 0, NAMES, OBJECTS)
        self.write(OBJECTS + 4 * mpy.constants.index(RUNTIME_OBJECT), RUNTIME)
        self.write(RUNTIME, 0, *(TRAPS + 2 * entry + 1 for entry in range(1, 50)))
        struct.pack_into(f"<{len(mpy.names)}H", self.memory, NAMES, *range(len(mpy.names)))

    def write(self, address, *words):
        struct.pack_into(f"<{len(words)}I", self.memory, address, *words)

    def array(self, typecode, values):
        data, start = array(typecode, values).tobytes(), self.next_array
        self.next_array += len(data) + -len(data) % 4
        assert self.next_array <= STACK
        self.memory[start : start + len(data)] = data
        view = memoryview(self.memory)[start : start + len(data)].cast(typecode)
        self.addresses[id(view)] = start
        return view

    def boxed(self, value):
        if isinstance(value, int):
            assert -(2**30) <= value < 2**30, "a board would allocate"
            return (value << 1 | 1) % 2**32
        self.objects.append(value)
        return 4 * (len(self.objects) - 1)

    def unboxed(self, word):
        return ctypes.c_int32(word).value >> 1 if word & 1 else self.objects[word // 4]

    def viper(self, _function):
        code, start = next(self.unloaded), self.next_code
        self.memory[start : start + len(code)] = code
        self.next_code += len(code) + -len(code) % 4
        return lambda *arguments: self.call(start, arguments)

    def call(self, address, arguments):
        cpu, caller = self.cpu, self.cpu.context_save()
        top = cpu.reg_read(arm.UC_ARM_REG_SP) - 16
        self.write(top, *map(self.boxed, arguments))
        cpu.reg_write(arm.UC_ARM_REG_SP, top)
        cpu.reg_write(arm.UC_ARM_REG_LR, TRAPS | 1)
        for register, value in zip(REGISTERS, (FUNCTION, len(arguments), 0, top), strict=True):
            cpu.reg_write(register, value)
        while True:
            cpu.emu_start(address | 1, 0)
            entry, words = (cpu.reg_read(arm.UC_ARM_REG_PC) - TRAPS) // 2, list(map(cpu.reg_read, REGISTERS))
            if entry == 0:
                cpu.context_restore(caller)
                return self.unboxed(words[0])
            address = cpu.reg_read(arm.UC_ARM_REG_LR)
            cpu.reg_write(REGISTERS[0], self.runtime(entry, *words[:3]) % 2**32)

    def runtime(self, entry, a, b, c):
        """The entries of MicroPython's `mp_fun_table` that exported code uses."""
        box, unbox, names = self.boxed, self.unboxed, self.mpy.names
        match entry:
            case 3:  # object to integer or pointer
                return unbox(a) if b == INT_TYPE else self.addresses[id(unbox(a))]
            case 4:  # integer to object
                return box(ctypes.c_int32(a).value) if b == INT_TYPE else a
            case 5:  # swap globals: 0 says that they are the same
                return 0
            case 7:
                return box(self.globals[names[a]])
            case 9:
                return box(getattr(unbox(a), names[b]))
            case 10:  # load a method
                self.write(c, box(getattr(unbox(a), names[b])))
                return 0
            case 15:
                return box(unbox(a)[unbox(b)])
            case 27:  # call a function
                return box(unbox(a)(*map(unbox, struct.unpack_from(f"<{b}I", self.memory, c))))
            case 28:  # call a method
                method, _, *arguments = struct.unpack_from(f"<{a + 2}I", self.memory, c)
                return box(unbox(method)(*map(unbox, arguments)))
        raise AssertionError(f"unexpected call of runtime entry {entry}")


def on_cortex_m0(folder, text, rows):
    """For each row, the outputs and then the checksum."""
    (folder / "m0.py").write_text(text, encoding="utf-8")
    assert mpy_cross.run("-march=armv6m", str(folder / "m0.py")).wait() == 0
    board = _Board(_Mpy((folder / "m0.mpy").read_bytes()))
    exec(text.replace("\nimport micropython\nfrom array import array\n", "\n"), board.globals)
    controller, outputs = board.globals["Controller"](), board.array("h", [0] * board.globals["OUTPUTS"])
    answers = []
    for row in rows:
        controller.step(board.array("h", row), outputs)
        answers.append([*outputs, controller.checksum()])
    return answers
