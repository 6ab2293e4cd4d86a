"""Vectors, rotations and Featherstone's spatial algebra, for traced code."""

import math
from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import Self

from ....common.jit.tracing.floats import Number, Real, Reals, real

_TURN_HIGH = 6.28125  # a whole turn in two parts, of which this one is exact in few bits
_SINE = [(-1) ** n / math.factorial(2 * n + 1) for n in range(6)]
_COSINE = [(-1) ** n / math.factorial(2 * n) for n in range(7)]
_NEGLIGIBLE = 1e-12
TINY = 1e-30


class Vector(Reals):
    size = 3

    @property
    def z(self) -> Real:
        return self[2]

    def cross(self, other: Vector, start: Vector | None = None) -> Vector:
        parts = zip(start or Vector(), (1, 2, 0), (2, 0, 1), strict=True)
        return Vector(*(part + self[i] * other[j] - self[j] * other[i] for part, i, j in parts))


class Rotation(Reals):
    """The three axes of a frame, one after another."""

    size = 9

    def axis(self, index: int) -> Vector:
        return Vector(*(self[3 * index + part] for part in range(3)))

    @property
    def axes(self) -> list[Vector]:
        return [self.axis(index) for index in range(3)]

    def apply(self, local: Vector, start: Vector | None = None) -> Vector:
        return sum((axis * part for axis, part in zip(self.axes, local, strict=True)), start or Vector())

    def undo(self, outer: Vector) -> Vector:
        return Vector(*(axis.dot(outer) for axis in self.axes))

    def __matmul__(self, inner: Rotation) -> Rotation:
        x, z = self.apply(inner.axis(0)), self.apply(inner.axis(2))
        return Rotation(*x, *z.cross(x), *z)


class Quaternion(Reals):
    size = 4

    @property
    def vector(self) -> Vector:
        return Vector(self[1], self[2], self[3])

    @staticmethod
    def about(axis: Vector, angle: Real) -> Quaternion:
        """The angle counts up to two turns, since the quaternion changes its sign with each."""
        sine, cosine = sine_and_cosine(angle * 0.5)
        return Quaternion(cosine, *axis * sine)

    def __matmul__(self, inner: Quaternion) -> Quaternion:
        a, b = self.vector, inner.vector
        return Quaternion(self[0] * inner[0] - a.dot(b), *a.cross(b) + b * self[0] + a * inner[0])

    def normalised(self) -> Quaternion:
        return self * (1 / self.dot(self).sqrt())

    def rotation(self) -> Rotation:
        w, x, y, z = self
        a, b, c = x + x, y + y, z + z
        return Rotation(
            *(1 - y * b - z * c, x * b + w * c, x * c - w * b),
            *(x * b - w * c, 1 - x * a - z * c, y * c + w * a),
            *(x * c + w * b, y * c - w * a, 1 - x * a - y * b),
        )


class Spatial(Reals):
    """A motion or a force: the angular part, and then the linear part at the origin."""

    size = 6

    @property
    def angular(self) -> Vector:
        return Vector(self[0], self[1], self[2])

    @property
    def linear(self) -> Vector:
        return Vector(self[3], self[4], self[5])

    def at(self, point: Vector) -> Vector:
        """The linear part of a motion somewhere else."""
        return self.angular.cross(point, self.linear)

    def moved_to(self, point: Vector) -> Spatial:
        """A motion, about another origin."""
        return Spatial(*self.angular, *self.at(point))

    def acting_at(self, point: Vector) -> Spatial:
        """A force whose own origin is at that point."""
        return Spatial(*point.cross(self.linear, self.angular), *self.linear)

    def cross(self, other: Spatial) -> Spatial:
        linear = self.angular.cross(other.linear, self.linear.cross(other.angular))
        return Spatial(*self.angular.cross(other.angular), *linear)


class FreeMotion(Reals):
    """As MuJoCo has it: the linear part in the world's axes, and then the angular part in the trunk's."""

    size = 6

    @property
    def linear(self) -> Vector:
        return Vector(self[0], self[1], self[2])

    @property
    def angular(self) -> Vector:
        return Vector(self[3], self[4], self[5])


class _Symmetric[V: Reals](Reals):
    """A matrix, of which the upper triangle is kept."""

    order: int

    @classmethod
    def of(cls, entry: Callable[[int, int], Number]) -> Self:
        return cls(*(entry(*place) for place in combinations_with_replacement(range(cls.order), 2)))

    def entry(self, row: int, column: int) -> Real:
        row, column = sorted((row, column))
        return self[row * self.order - row * (row + 1) // 2 + column]

    def __matmul__(self, vector: V) -> V:
        kind, indices = type(vector), range(self.order)
        return kind(*(kind(*(self.entry(row, column) for column in indices)).dot(vector) for row in indices))

    def plus_outer(self, a: V, b: V) -> Self:
        """For two vectors that are parallel."""
        return self.of(lambda row, column: self.entry(row, column) + a[row] * b[column])


class Tensor(_Symmetric[Vector]):
    order, size = 3, 6

    @staticmethod
    def uniform(value: Number) -> Tensor:
        return Tensor(value, 0, 0, value, 0, value)


class Inertia(_Symmetric[Spatial]):
    order, size = 6, 21

    @staticmethod
    def of_blocks(angular: Tensor, coupling: list[Vector], linear: Tensor) -> Inertia:
        """`coupling` has the torque that each linear axis of acceleration takes."""

        def entry(row: int, column: int) -> Real:
            if column < 3:
                return angular.entry(row, column)
            return coupling[column - 3][row] if row < 3 else linear.entry(row - 3, column - 3)

        return Inertia.of(entry)

    def placed_at(self, point: Vector) -> Inertia:
        """The inertia of a body whose own origin is at that point."""
        columns = [
            Spatial(*(self.entry(row, column) for row in range(6))).acting_at(point) for column in range(6)
        ]
        rows = [Spatial(*(column[row] for column in columns)).acting_at(point) for row in range(3)]
        return Inertia.of(lambda row, column: rows[row][column] if row < 3 else self.entry(row, column))

    def solve(self, force: Spatial) -> Spatial:
        """Gaussian elimination, which needs no pivoting on an inertia."""
        rows = [[*(self.entry(row, column) for column in range(6)), force[row]] for row in range(6)]
        for pivot, upper in enumerate(rows):
            inverse = 1 / upper[pivot]
            rows[pivot] = scaled = [entry * inverse for entry in upper]
            for row in range(pivot + 1, 6):
                rows[row] = [own - upper[row] * above for own, above in zip(rows[row], scaled, strict=True)]
        found: dict[int, Real] = {}
        for row in reversed(range(6)):
            found[row] = sum((-rows[row][column] * known for column, known in found.items()), rows[row][6])
        return Spatial(*(found[row] for row in range(6)))


AXES = Vector(1, 0, 0), Vector(0, 1, 0), Vector(0, 0, 1)


def polynomial(coefficients: list[float], x: Real) -> Real:
    total = real(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def sine_and_cosine(angle: Real) -> tuple[Real, Real]:
    turns = (angle * (1 / math.tau)).rounded()
    half = (angle - turns * _TURN_HIGH - turns * (math.tau - _TURN_HIGH)) * 0.5
    sine, cosine = half * polynomial(_SINE, half * half), polynomial(_COSINE, half * half)
    return 2 * sine * cosine, 1 - 2 * sine * sine


def flushed(value: Real) -> Real:
    """A motion that dies away would end in denormal numbers, which are slow.

    This also clears the sign of a zero, the one bit that an empty contact of another lane could change.
    """
    return (abs(value) < _NEGLIGIBLE).where(0, value)


def all_flushed[T: Reals](values: T) -> T:
    return type(values)(*map(flushed, values))
