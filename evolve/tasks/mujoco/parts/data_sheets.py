"""Servos and gear motors in the units of their data sheets."""

import math
from typing import Self

from pydantic import Field, model_validator

from .....common.schema import Options
from ..motors import Motor

KG_CM = 0.0980665  # N m


class DataSheet(Options):
    """The stall torque and the speed with no load, each in one of two units."""

    torque_kg_cm: float | None = Field(default=None, ge=0.01, le=1000)
    torque_n_m: float | None = Field(default=None, ge=0.001, le=100)
    seconds_per_60: float | None = Field(default=None, ge=0.01, le=10)
    rpm: float | None = Field(default=None, ge=1, le=2000)
    feedback: bool = False

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        for pair in (("torque_kg_cm", "torque_n_m"), ("seconds_per_60", "rpm")):
            if sum(getattr(self, key) is not None for key in pair) != 1:
                raise ValueError(f"give either {' or '.join(pair)}")
        return self

    def motor(self) -> Motor:
        torque = self.torque_kg_cm * KG_CM if self.torque_kg_cm else self.torque_n_m
        rpm = 10 / self.seconds_per_60 if self.seconds_per_60 else self.rpm
        assert torque
        assert rpm
        return Motor(torque, rpm * math.tau / 60, self.feedback)


PRESETS = frozendict(
    {
        "SG90": DataSheet(torque_kg_cm=1.8, seconds_per_60=0.10),  # 4.8 V
        "MG90S": DataSheet(torque_kg_cm=2.2, seconds_per_60=0.08),  # 6 V
        "MG996R": DataSheet(torque_kg_cm=11, seconds_per_60=0.14),  # 6 V
        "DS3218": DataSheet(torque_kg_cm=21.5, seconds_per_60=0.14),  # 6.8 V
        "LX-16A": DataSheet(torque_kg_cm=17, seconds_per_60=0.16, feedback=True),  # 7.4 V
        "STS3215": DataSheet(torque_kg_cm=19.5, rpm=52, feedback=True),  # 7.4 V
        "XL330": DataSheet(torque_n_m=0.52, rpm=103, feedback=True),  # M288, 5 V
        "XL430": DataSheet(torque_n_m=1.4, rpm=57, feedback=True),  # W250, 11.1 V
        "AX-12A": DataSheet(torque_n_m=1.5, rpm=59, feedback=True),  # 12 V
        "TT": DataSheet(torque_kg_cm=0.8, rpm=250),  # 48:1, 6 V
        "N20": DataSheet(torque_kg_cm=1.7, rpm=310),  # 100:1 high power, 6 V
        "FS90R": DataSheet(torque_kg_cm=1.5, rpm=130),  # 6 V
    }
)
