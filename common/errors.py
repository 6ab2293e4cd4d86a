"""The errors that a user can act on. Each carries the exit status of the command line."""


class EvoflashError(Exception):
    """A problem with a cause that the message names."""

    exit_status = 2


class InputError(EvoflashError):
    """A file, an option or a value that cannot be used."""


class DeviceError(EvoflashError):
    """Trouble with a board, a link to it, or a tool such as a compiler."""

    exit_status = 3
