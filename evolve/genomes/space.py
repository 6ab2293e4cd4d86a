"""What a family tells a search about its genomes."""

from typing import Any, Protocol


class Space(Protocol):
    def to_plain(self, genome: Any) -> Any:
        """The genome as JSON data, with nothing lost."""

    def from_plain(self, data: Any) -> Any: ...
