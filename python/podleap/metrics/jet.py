"""Statistics of a jet's mean profile."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from podleap._core import Error
from podleap.arrays import Matrix
from podleap.layout import FieldLayout
from podleap.sweep import Source, Sweep


@dataclass(frozen=True)
class JetAxes:
    streamwise: int
    cross_stream: int
    homogeneous: tuple[int, ...] = ()
    end: float = np.inf
    """Beyond this station the jet's width is ill defined."""

    @classmethod
    def given(
        cls,
        streamwise: int | None,
        cross_stream: int | None,
        homogeneous: Sequence[int],
        end: float = np.inf,
    ) -> JetAxes | None:
        if streamwise is not None and cross_stream is not None:
            return cls(streamwise, cross_stream, tuple(homogeneous), end)
        if streamwise is not None or cross_stream is not None:
            raise Error("--streamwise and --cross-stream go together.")
        return None

    def field_among(self, velocity: Sequence[FieldLayout]) -> FieldLayout:
        """The streamwise component, or else the first. Raises unless these are its axes."""
        field = velocity[self.streamwise if 0 <= self.streamwise < len(velocity) else 0]
        named = [self.streamwise, self.cross_stream, *self.homogeneous]
        if sorted(named) != list(range(len(field.shape))):
            raise Error(
                f"the streamwise, cross-stream and homogeneous axes are {named}, but must name "
                f'each axis of "{field.name}" {field.shape} once, counting from 0.'
            )
        return field


@dataclass(frozen=True)
class JetProfile:
    x: Matrix
    centreline: Matrix
    thickness: Matrix
    """Half the distance between the points on either side where the speed has halved; else NaN."""


def _centre(y: Matrix, speed: Matrix) -> float:
    """The middle of the upper half of a profile, which a flat top leaves well defined."""
    excess = np.maximum(np.nan_to_num(speed) - 0.5 * np.nanmax(speed), 0) * np.gradient(y)
    return float(excess @ y / excess.sum())


def _distance_to_half(distances: Matrix, speed: Matrix, centreline: float) -> float:
    distances, speed = np.append(0, distances), np.append(centreline, speed)
    below = np.flatnonzero(speed <= 0.5 * centreline)
    if centreline <= 0 or not len(below):
        return np.nan
    pair = [below[0], below[0] - 1]
    return float(np.interp(0.5 * centreline, speed[pair], distances[pair]))


def _profile(plane: Matrix, x: Matrix, y: Matrix) -> JetProfile:
    plane, y = plane[:, np.argsort(y)], np.sort(y)
    direction = np.sign(plane.flat[np.nanargmax(np.abs(plane))])
    plane = direction * plane
    centre = _centre(y, plane[np.nanargmax(np.nan_to_num(plane).max(axis=1))])
    centreline = np.array([np.interp(centre, y, speed) for speed in plane])
    above, below = y > centre, y < centre
    thickness = [
        0.5 * _distance_to_half(y[above] - centre, speed[above], peak)
        + 0.5 * _distance_to_half((centre - y[below])[::-1], speed[below][::-1], peak)
        for speed, peak in zip(plane, centreline, strict=True)
    ]
    return JetProfile(x, direction * centreline, np.array(thickness))


def jet_profiles(
    field: FieldLayout, axes: JetAxes, count: int, means: Source, sweep: Sweep
) -> list[JetProfile]:
    """Collective. `means` gives that many time means of the streamwise velocity."""
    x, y = field.axis(axes.streamwise), field.axis(axes.cross_stream)
    planes = np.zeros((count, len(x) * len(y)))
    with sweep.team.together():
        for points in sweep.stretches(field.size):
            index = np.unravel_index(np.arange(points.start, points.stop), field.shape)
            places = index[axes.streamwise] * len(y) + index[axes.cross_stream]
            for plane, values in zip(planes, means(field, points).astype(float), strict=True):
                np.add.at(plane, places, values)
    planes = sweep.team.sum(planes) * (planes.shape[1] / field.size)
    return [_profile(plane.reshape(len(x), len(y)), x, y) for plane in planes]
