"""A bag's static transforms: where each sensor sits on the vehicle, and how its fixed frames lie."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from gating._base.arguments import Floats

_BASES = ("base_link", "base_footprint")
_CONVENTIONS = {"_frd": np.diag([1.0, -1, -1]), "_ned": np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]])}
"""From forward, right, down and from north, east, down, to the axes that ROS uses otherwise."""


class Pose(NamedTuple):
    """A point p of some frame lies at C p + t in ``frame``."""

    frame: str
    C: Floats
    t: Floats

    @property
    def turns(self) -> bool:
        return not np.allclose(self.C, np.eye(3), atol=1e-9)


@dataclass(frozen=True)
class Frames:
    parents: dict[str, Pose] = field(default_factory=dict)

    @classmethod
    def of(cls, transforms: Iterable[Any]) -> Frames:
        found = {}
        for own in transforms:
            q, t = own.transform.rotation, own.transform.translation
            if np.isfinite(values := [q.x, q.y, q.z, q.w, t.x, t.y, t.z]).all() and any(values[:4]):
                C = Rotation.from_quat(values[:4]).as_matrix()
                found[own.child_frame_id.lstrip("/")] = Pose(
                    own.header.frame_id.lstrip("/"), C, np.array(values[4:])
                )
        return cls(found)

    def in_root(self, frame: str) -> Pose:
        """As far up as the transforms go, and then out of any convention that the name states."""
        pose = Pose(frame, np.eye(3), np.zeros(3))
        for _ in self.parents:  # which ends a tree that goes round in a circle
            if (parent := self.parents.get(pose.frame)) is not None:
                pose = Pose(parent.frame, parent.C @ pose.C, parent.C @ pose.t + parent.t)
        if (C := _CONVENTIONS.get(pose.frame[-4:])) is not None:
            return Pose(pose.frame[:-4], C @ pose.C, C @ pose.t)
        return pose

    def in_base(self, frame: str) -> Pose:
        """On the vehicle. A body frame that is called _ned has the axes of _frd."""
        pose = self.in_root(
            frame[:-4] + "_frd" if frame.endswith("_ned") and frame not in self.parents else frame
        )
        for base in map(self.in_root, _BASES):
            if base.frame == pose.frame:
                return Pose(_BASES[0], base.C.T @ pose.C, base.C.T @ (pose.t - base.t))
        return pose
