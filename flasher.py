"""What a board's own flasher imports. docs/guides/porting.md has an example."""

from .common.errors import DeviceError as DeviceError, InputError as InputError
from .firmware.flashers.base import Flasher as Flasher
from .firmware.image import Image as Image
