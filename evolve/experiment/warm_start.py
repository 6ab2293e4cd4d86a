"""Starts a search from a stored controller's genome, which `search.start_from` names."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from ...circuit.channels import Channel, Interface
from ...circuit.circuit import Circuit
from ...circuit.controller import Controller
from ...common.errors import InputError
from ...common.schema import Options, validate
from ..families.base import Family
from ..genomes.space import Space
from .user_classes import names_a_file


class _Keys(Options):
    start_from: str | None = Field(default=None, pattern=r"^[^\x00]+$")
    start_digest: str | None = None  # a run records it, and so notices a changed file


START_KEYS = tuple(_Keys.model_fields)


@dataclass(frozen=True)
class WarmStart:
    name: str  # as the experiment gives it
    controller: Controller

    @classmethod
    def of(cls, search: Mapping[str, Any], folder: Path | None) -> Self | None:
        """From an experiment's `[search]` table. The stored controller's own task is never loaded."""
        keys = validate(_Keys, search, "search", beside=set(search) - set(START_KEYS))
        if keys.start_from is None:
            if keys.start_digest is not None:
                raise InputError("search.start_digest needs search.start_from")
            return None
        try:
            start = cls(keys.start_from, Controller.load((folder or Path()) / keys.start_from))
        except InputError as error:
            raise InputError(f"search.start_from: {error}") from error
        table = start.controller.experiment.get("controller")
        if start.controller.genome is None or not (isinstance(table, dict) and "family" in table):
            raise start._refusal("does not store its family and genome, so it cannot be evolved further")
        if keys.start_digest not in (None, start.digest):
            raise start._refusal("is not the controller that search.start_digest names")
        return start

    @property
    def digest(self) -> str:
        """Genomes that round to one circuit still start different searches."""
        content = json.dumps([self.controller.hash, self.controller.genome], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    def to_plain(self) -> dict[str, Any]:
        return {"start_from": self.name, "start_digest": self.digest}

    def controller_table(self, written: Mapping[str, Any]) -> dict[str, Any]:
        """The stored family and options, which the experiment may repeat but not contradict."""
        stored: dict[str, Any] = self.controller.experiment["controller"]
        if names_a_file(name := stored["family"]):  # a controller's file never causes code to run
            if (
                not names_a_file(own := written.get("family"))
                or str(own).split(":")[-1] != name.split(":")[-1]
            ):
                raise self._refusal(
                    f'is of the family "{name}", which is run only if you write controller.family'
                )
            stored = stored | {"family": own}
        for key in stored:
            value = written.get(key, stored[key])
            if value != stored[key] and not (key == "family" and str(value).strip().lower() == stored[key]):
                raise self._refusal(
                    f"has controller.{key} = {stored[key]!r}, but this experiment has {value!r}"
                )
        return {**stored, **written}

    def genome(self, family: Family, interface: Interface, space: Space) -> Any:
        """The stored genome, once it is shown to mean here what it meant in its own run."""
        own = self.controller.interface
        self._check_channels("input", own.inputs, interface.inputs)
        self._check_channels("output", own.outputs, interface.outputs)
        try:
            genome = space.from_plain(self.controller.genome)
            circuit = Circuit(own, family.lower(interface, space, [genome]).operations)
            if replace(self.controller, circuit=circuit).hash == self.controller.hash:
                return genome
        except InputError, ArithmeticError, LookupError, TypeError, ValueError:
            pass  # a misshapen genome gets the same answer as a wrong one
        raise self._refusal(
            "has a genome that does not give its circuit: it or its family's code was edited since"
        )

    def _check_channels(self, kind: str, own: Sequence[Channel], wanted: Sequence[Channel]) -> None:
        meanings = ([channel.meaning for channel in channels] for channels in (own, wanted))
        for place, (has, needs) in enumerate(zip_longest(*meanings), 1):
            if has != needs:
                raise self._refusal(
                    f"has other channels: its {kind} {place} is {has or 'absent'}, "
                    f"but this task's is {needs or 'absent'}"
                )

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"search.start_from: {self.name} {reason}")
