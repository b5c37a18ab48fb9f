"""What the standard messages measure, in which frame, and how well."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from gating._base.arguments import Floats
from gating._base.printing import counted
from gating.controls import CONTROLS
from gating.io.readers.geodesy import EARTH
from gating.io.readers.ros_frames import Frames
from gating.io.tables.table import MOUNT
from gating.io.text import quoted

_POSE = {"position": 2, "heading": 1}
_TWIST = {"velocity": 1, "speed": 1, "turn-rate": 1, CONTROLS: 1}
SUITS: dict[str, dict[str, int]] = {
    "NavSatFix": {"position": 3},
    "Odometry": {"position": 1, "heading": 1, "speed": 2, "turn-rate": 2, CONTROLS: 2},
    "Imu": {"turn-rate": 3, "heading": 1},
    "PoseStamped": _POSE,
    "PoseWithCovarianceStamped": _POSE,
    "TransformStamped": _POSE,
    "PointStamped": {"position": 1},
    "QuaternionStamped": {"heading": 1},
    "Twist": _TWIST,
    "TwistStamped": _TWIST,
    "TwistWithCovarianceStamped": _TWIST,
}
"""By message type: how well it serves each type of sensor."""

_UNUSED = 9999.0  # drivers write 9999, 99999, 1e6 and more for an axis that they do not measure
_FIXED_FRAME = re.compile(
    r"(.*[/_])?(map|odom|world|earth|enu|utm|local_origin)(_combined)?(_ned)?|ned", re.I
)
_RECEIVER = re.compile(
    r"fix_velocity$|(gps|gnss|navsat)(.*[/_])vel(ocity)?$", re.I
)  # these are east, north, up
_RECEIVER_FRAME = re.compile("gps|gnss|navsat", re.I)
_POSITIONS = ("pose.pose.position", "pose.position", "transform.translation", "point")
_ORIENTATIONS = ("pose.pose.orientation", "pose.orientation", "transform.rotation", "quaternion")
_LEVEL = np.cos(np.radians(30))


def _xyz(prefix: str) -> list[str]:
    return [f"{prefix}.{axis}" for axis in "xyz"]


@dataclass(frozen=True)
class Topic:
    """Adds to ``columns`` what follows from the fields, and says which of them each type of sensor reads."""

    name: str
    columns: dict[str, NDArray[Any]]
    remarks: dict[str, str]
    tree: Frames
    offers: dict[str, dict[str, Any]] = field(default_factory=dict)
    frames: dict[str, str] = field(default_factory=dict)

    def interpret(self, kind: str) -> None:
        """Poses and twists are known by their fields, so a message of the user's own may hold them."""
        has = self.columns.keys()
        with np.errstate(all="ignore"):
            self._transform(kind)
            if kind == "NavSatFix" and "position_covariance_type" in has:
                self._fix()
            if kind == "Imu" and "orientation_covariance" in has:
                self._imu()
            for name in _POSITIONS:
                if has >= {*_xyz(name)}:
                    self._position(name)
            for name in _ORIENTATIONS:
                if has >= {*_xyz(name), f"{name}.w"}:
                    self._heading(name, self._block("pose.covariance", 3))
            for prefix in ("twist.twist.", "twist.", ""):
                if has >= {*_xyz(f"{prefix}linear"), *_xyz(f"{prefix}angular")}:
                    self._twist(_xyz(f"{prefix}linear"), _xyz(f"{prefix}angular"))
        for sensor, keys in self.offers.items():
            if (
                (std := keys.get("std_columns"))
                and std[0] in self.remarks
                and np.isnan(self._vectors(std[:2])).all()
            ):
                self.remarks[sensor] = self.remarks[std[0]]
                del keys["std_columns"]
                keys.pop("correlation_columns", None)

    def _transform(self, kind: str) -> None:
        """Put poses into the root of their fixed frame, and what is measured on the vehicle into its base."""
        has, moved = self.columns.keys(), []
        inertial, own = kind in ("Imu", "NavSatFix"), self._frame()
        child = self._frame("child_frame_id") if "child_frame_id" in has else own
        world = self.tree.in_root("" if inertial else own)
        posed = any(has >= {*_xyz(name)} for name in (*_POSITIONS, *_ORIENTATIONS[:-1]))
        body = self.tree.in_base("" if posed and "child_frame_id" not in has else child)
        if child.endswith("_ned") and inertial:  # its orientation is then from north, east and down
            world = self.tree.in_root("_ned")
        if own.endswith("_ned") and posed and "child_frame_id" not in has:
            body = self.tree.in_base("_frd")
        for name in (name for name in _POSITIONS if has >= {*_xyz(name)}):
            moved += self._turn([name], "pose.covariance", world.C, world.t)
        for name in (name for name in (*_ORIENTATIONS, "orientation") if has >= {*_xyz(name), f"{name}.w"}):
            names = [*_xyz(name), f"{name}.w"]
            q = self._vectors(names)
            if (world.turns or body.turns) and (known := np.isfinite(q).all(axis=1) & q.any(axis=1)).any():
                turned = (
                    Rotation.from_matrix(world.C)
                    * Rotation.from_quat(q[known])
                    * Rotation.from_matrix(body.C.T)
                )
                q[known] = turned.as_quat()
                self.columns.update(zip(names, q.T, strict=True))
                moved += [*names, "yaw"]
        if kind == "Imu":
            self._turn([], "orientation_covariance", body.C)
            for name in ("angular_velocity", "linear_acceleration"):
                moved += self._turn([name], f"{name}_covariance", body.C) if has >= {*_xyz(name)} else []
        for prefix in ("twist.twist.", "twist.", ""):
            if has >= {*_xyz(f"{prefix}linear"), *_xyz(f"{prefix}angular")}:
                pose = self.tree.in_root(child) if self._is_fixed(child) else body
                moved += self._turn([f"{prefix}linear", f"{prefix}angular"], "twist.covariance", pose.C)
                if pose is body and body.t.any():  # v at the base = v − ω × t
                    v, w = (self._vectors(_xyz(prefix + own)) for own in ("linear", "angular"))
                    self.columns.update(
                        zip(_xyz(f"{prefix}linear"), (v - np.cross(w, body.t)).T, strict=True)
                    )
        self.remarks.update(
            dict.fromkeys(
                moved, f"{self.name} was turned from the frame {quoted(child or own)} into ROS's usual axes."
            )
        )
        if body.t[:2].any():
            self.offers[MOUNT] = {MOUNT: body.t[:2].round(6).tolist()}
        if kind == "NavSatFix" or (posed and own):
            self.frames.update(dict.fromkeys(("position", "heading"), EARTH if inertial else world.frame))

    def _turn(self, vectors: list[str], covariance: str, C: Floats, t: Any = 0.0) -> list[str]:
        """Returns the columns that changed. A covariance that only marks a value as absent stays."""
        if np.allclose(C, np.eye(3), atol=1e-9) and not np.any(t):
            return []
        for name in vectors:
            self.columns.update(zip(_xyz(name), (self._vectors(_xyz(name)) @ C.T + t).T, strict=True))
        if covariance in self.columns and (flat := self.columns[covariance]).shape[1:] in ((9,), (36,)):
            whole = np.kron(np.eye(1 if flat.shape[1] == 9 else 2), C.round(12))
            turned = (whole @ flat.reshape(-1, *whole.shape) @ whole.T).reshape(flat.shape)
            self.columns[covariance] = np.where(flat[:, :1] == -1, flat, turned)
        return [own for name in vectors for own in _xyz(name)]

    def _is_fixed(self, frame: str) -> bool:
        """Whether a twist in this frame is in the world's axes. A receiver's has no turn rate."""
        still = not any(own.any() for name, own in self.columns.items() if ".angular." in name)
        receiver = still and (_RECEIVER_FRAME.search(frame) or self.name.rpartition("/")[2] == "vel")
        return bool(_FIXED_FRAME.fullmatch(frame) or _RECEIVER.search(self.name) or receiver)

    def _frame(self, key: str = "header.frame_id") -> str:
        return str(self.columns[key][0]).lstrip("/") if key in self.columns else ""

    def _vectors(self, names: list[str]) -> Floats:
        return np.column_stack([self.columns[name] for name in names])

    def _block(self, key: str, start: int = 0) -> Floats | None:
        """Three rows and columns of each message's covariance, which is stored row by row."""
        if key not in self.columns or (flat := self.columns[key]).shape[1:] not in ((9,), (36,)):
            return None
        n = 3 if flat.shape[1] == 9 else 6
        return (
            np.array(flat.reshape(-1, n, n)[:, start : start + 3, start : start + 3]) if start < n else None
        )

    def _blank(self, names: list[str], rows: NDArray[np.bool_], why: str) -> None:
        for name in names if rows.any() else ():
            self.columns[name] = np.where(rows, np.nan, self.columns[name])
            self.remarks[name] = f"In {counted(int(rows.sum()), 'message')} of {self.name}, {why}."

    def _stated(self, names: list[str], cov: Floats | None) -> dict[str, Any]:
        """The keys of a sensor that reads these columns. A placeholder variance becomes an empty cell."""
        keys: dict[str, Any] = {"columns": names}
        if cov is None:
            return keys
        std = []
        for i, name in enumerate(names):
            variance, measured = cov[:, i, i], ~np.isnan(self.columns[name])
            known = np.isfinite(variance) & (variance > 0)
            # A huge variance that varies is a real one, or says that these messages are not to be trusted.
            if len(values := np.unique(variance[known & measured])) == 1 and values[0] >= _UNUSED:
                known[:] = False
            std.append(np.sqrt(np.where(known, variance, np.nan)))
            self.columns[f"{name}_std"] = std[-1]
            if (unknown := measured & ~known).any():
                count = counted(int(unknown.sum()), "message") if (known & measured).any() else "all messages"
                self.remarks[f"{name}_std"] = (
                    f"In {count} of {self.name}, a variance is unknown or a placeholder "
                    f"({variance[unknown][0]:g}), so the model's own noise stands in for it."
                )
        keys["std_columns"] = [f"{name}_std" for name in names]
        pairs = {
            f"{names[i]}_{names[j].rpartition('.')[2]}_correlation": np.nan_to_num(
                cov[:, i, j] / std[i] / std[j]
            )
            for j in range(len(names))
            for i in range(j)
        }
        if any(r.any() for r in pairs.values()):
            self.columns.update(pairs)
            keys["correlation_columns"] = [*pairs]
        return keys

    def _fix(self) -> None:
        """The covariance is east, north, up: longitude comes first."""
        self._blank(
            ["latitude", "longitude", "altitude"], self.columns["status.status"] < 0, "the status is no fix"
        )
        cov = self.columns["position_covariance"].reshape(-1, 3, 3)
        cov = np.where(self.columns["position_covariance_type"][:, None, None] == 0, 0.0, cov)
        self._stated(["altitude"], cov[:, 2:, 2:])
        keys = self._stated(["longitude", "latitude"], cov)
        del keys["columns"]
        self.offers["position"] = {"latitude": "latitude", "longitude": "longitude", **keys}

    def _position(self, name: str) -> None:
        self.offers["position"] = self._stated(_xyz(name), self._block("pose.covariance"))
        if "odom" in (frame := self._frame()):
            self.remarks[f"{name}.x"] = self.remarks["yaw"] = (
                f"The pose of {self.name} is in the frame {quoted(frame)}, which drifts and does not point east. "
                "To fuse wheel odometry with fixes, give it as [controls]."
            )

    def _heading(self, name: str, cov: Floats | None) -> None:
        """The direction of the x axis. The quaternion need not be of unit length."""
        x, y, z, w = q = self._vectors([*_xyz(name), f"{name}.w"]).T
        self.columns["yaw"] = np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
        absent = np.asarray(~q.any(axis=0) | np.isnan(q).any(axis=0))
        self._blank(["yaw"], absent, "the orientation is not given")
        self.offers["heading"] = self._stated(["yaw"], None if cov is None else cov[:, 2:, 2:])

    def _twist(self, linear: list[str], angular: list[str]) -> None:
        cov, turning = self._block("twist.covariance"), self._block("twist.covariance", 3)
        if turning is not None:
            absent = (turning[:, 0, 0] == -1) & ~self._vectors(angular).any(axis=1)
            self._blank(angular, absent & absent.all(), "the angular velocity is not given")
        self._stated(angular, turning)
        self.offers["turn-rate"] = self._stated(angular[2:], None if turning is None else turning[:, 2:, 2:])
        velocity = self._stated(linear, cov)
        frame = self._frame("child_frame_id" if "child_frame_id" in self.columns else "header.frame_id")
        if self._is_fixed(frame):
            v = self._vectors(linear[:2])
            self.columns["speed"], angle = np.hypot(*v.T), np.arctan2(v[:, 1], v[:, 0])
            along = np.column_stack([np.cos(angle), np.sin(angle)])
            self.offers.update(velocity=velocity, speed={"columns": ["speed"]})
            if cov is not None:
                known = np.asarray(~np.isnan(self._vectors(velocity["std_columns"][:2])).any(axis=1))
                variance = _along(along, cov[:, :2, :2] * known[:, None, None])
                self.offers["speed"] = self._stated(["speed"], variance)
        else:
            self.offers["speed"] = self._stated(linear[:1], cov)
            self.remarks["velocity"] = (
                f"The twist of {self.name} is taken to be in the body frame ({quoted(frame)}), so it serves "
                "types speed and turn-rate, or [controls]. If it is in the world frame, name its columns."
            )
        self.offers[CONTROLS] = {"columns": [*self.offers["speed"]["columns"], angular[2]]}

    def _imu(self) -> None:
        """A first variance of −1 means that the IMU has no such output."""
        for name in ("orientation", "angular_velocity", "linear_acceleration"):
            absent = self.columns[f"{name}_covariance"][:, 0] == -1
            self._blank(_xyz(name), absent, f"{name} is marked as absent")
        self._heading("orientation", self._block("orientation_covariance"))
        rates, forces = _xyz("angular_velocity"), _xyz("linear_acceleration")
        cov = self.columns["angular_velocity_covariance"].reshape(-1, 3, 3)
        self._stated(forces, self._block("linear_acceleration_covariance"))
        self._stated(rates, cov)
        self.offers["turn-rate"] = self._stated(rates[2:], cov[:, 2:, 2:])
        # At rest an accelerometer reads g upwards. Some drivers take that out.
        force = self._vectors(forces)
        force = force[np.isfinite(force).all(axis=1)]
        g = np.linalg.norm(mean := force.sum(axis=0) / len(force))
        if 7 < g < 13 and (up := mean / g)[2] < _LEVEL:
            axis = int(abs(up).argmax())
            lies = f"{self.name} is not mounted upright: it reads gravity along {'+-'[int(up[axis] < 0)]}{'xyz'[axis]}."
            self.columns["turn_rate"] = self._vectors(rates) @ up
            self.remarks["turn_rate"] = (
                f"{lies} Its turn rate is taken about that direction, and not about z."
            )
            self.offers["heading"] = {}
            self.remarks["heading"] = self.remarks["yaw"] = (
                f"{lies} No static transform turns its frame, {quoted(self._frame())}, so its yaw is only that of its "
                "own x axis. If that points forward, name the column yaw."
            )
            self.offers["turn-rate"] = self._stated(["turn_rate"], _along(np.tile(up, (len(cov), 1)), cov))


def _along(direction: Floats, cov: Floats) -> Floats:
    """The variance along each row's unit vector, as a 1 × 1 covariance."""
    return np.asarray(np.einsum("ki,kij,kj->k", direction, cov, direction)[:, None, None])
