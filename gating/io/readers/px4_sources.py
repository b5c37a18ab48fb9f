"""PX4's sources: the flags that say when each is in use, and the parameters that tune it."""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple

AID_SOURCE = "estimator_aid_src_"  # the prefix of the topics that each log one sensor's innovations


class Kind(NamedTuple):
    """Parameters lack their prefix, EKF2_. Where there are several names, the log has one of them."""

    device: str
    flags: tuple[str, ...] = ()
    """It is in use while any of these is set. With none, it is in use whenever it has values."""
    noise: tuple[str, ...] = ()
    gate: tuple[str, ...] = ()
    unit: str = ""
    floor: bool = False
    times: tuple[float, ...] = (1.0, 1.0, 1.0)
    """For each axis, the standard deviation over the parameter."""
    squared: bool = False
    down: int | None = None
    routine: bool = False
    blend: str = ""
    steers: tuple[str, ...] = ()
    """If none of these flags is ever set, it only feeds its own states, and can do no harm."""


MOST = {
    "BARO_NOISE": 15.0,
    "GPS_P_NOISE": 10.0,
    "GPS_V_NOISE": 5.0,
    "EAS_NOISE": 5.0,
    "HEAD_NOISE": 1.0,
    "MAG_NOISE": 1.0,
}
"""The greatest value of each parameter that has one."""


_GNSS_VELOCITY = Kind(
    "GNSS", ("gnss_vel",), ("GPS_V_NOISE",), ("GPS_V_GATE",), "m/s", True, (1, 1, 1.5), down=2
)
_VISION = Kind("vision", ("ev_pos",), ("EVP_NOISE",), ("EVP_GATE", "EV_GATE"), "m", True)
_VISION_VELOCITY = Kind("vision", ("ev_vel",), ("EVV_NOISE",), ("EVV_GATE",), "m/s", True, down=2)
_RANGE = Kind("range finder", ("rng_hgt",), ("RNG_NOISE",), ("RNG_GATE",), "m", down=0)

KINDS = {
    "gnss_pos": Kind("GNSS", ("gps",), ("GPS_P_NOISE",), ("GPS_P_GATE",), "m", True),
    "gnss_vel": _GNSS_VELOCITY,
    "gps_vvel": _GNSS_VELOCITY._replace(times=(1.5,), down=0),
    "gnss_hgt": Kind("GNSS", ("gps_hgt",), ("GPS_P_NOISE",), ("GPS_P_GATE",), "m", True, (1.5,), down=0),
    "gnss_yaw": Kind("GNSS", ("gnss_yaw",), (), ("HDG_GATE",), "rad"),
    "baro_hgt": Kind("barometer", ("baro_hgt",), ("BARO_NOISE",), ("BARO_GATE",), "m", down=0),
    "rng_hgt": _RANGE._replace(flags=("rng_hgt", "rng_terrain")),
    "rng_vpos": _RANGE,
    "hagl": _RANGE._replace(flags=(), down=None, routine=True),  # the ground itself has steps
    "hagl_rate": Kind("range finder", routine=True),
    "mag": Kind(
        "magnetometer",
        ("mag", "mag_3d"),
        ("MAG_NOISE",),
        ("MAG_GATE",),
        "gauss",
        steers=("mag_3d", "mag_hdg"),
    ),
    "mag_heading": Kind("magnetometer", ("mag_hdg",), ("HEAD_NOISE",), ("HDG_GATE",), "rad"),
    "ev_pos": _VISION,
    "ev_hgt": _VISION._replace(flags=("ev_hgt",), down=0),
    "ev_vel": _VISION_VELOCITY,
    "ev_vvel": _VISION_VELOCITY._replace(down=0),
    "ev_yaw": Kind("vision", ("ev_yaw",), ("EVA_NOISE",), ("HDG_GATE",), "rad", True),
    "optical_flow": Kind(
        "optical flow", ("opt_flow",), ("OF_N_MIN",), ("OF_GATE",), "rad/s", blend="EKF2_OF_N_MAX"
    ),
    "terrain_optical_flow": Kind("optical flow", routine=True),
    "airspeed": Kind("airspeed", ("fuse_aspd",), ("EAS_NOISE",), ("TAS_GATE",), "m/s"),
    "sideslip": Kind("sideslip", ("fuse_beta",), ("BETA_NOISE",), ("BETA_GATE",), "rad"),
    "drag": Kind("IMU", (), ("DRAG_NOISE",), (), "m/s²", squared=True, routine=True),
    "gravity": Kind("IMU", ("gravity_vector",), ("GRAV_NOISE",), routine=True),
    "aux_global_position": Kind(
        "auxiliary position", ("aux_gpos",), ("AGP_NOISE", "AGP0_NOISE"), ("AGP_GATE", "AGP0_GATE"), "m", True
    ),
}

# In the older layouts a field has another name, or takes whichever of several sources is in use.
_FIELDS = {
    "gps_hpos": ("gnss_pos",),
    "gps_hvel": ("gnss_vel",),
    "gps_vpos": ("gnss_hgt",),
    "baro_vpos": ("baro_hgt",),
    "ev_hpos": ("ev_pos",),
    "ev_hvel": ("ev_vel",),
    "ev_vpos": ("ev_hgt",),
    "mag_field": ("mag",),
    "flow": ("optical_flow",),
    "terr_flow": ("terrain_optical_flow",),
    "beta": ("sideslip",),
    "heading": ("mag_heading", "ev_yaw", "gnss_yaw"),
    "position": ("gnss_pos", "ev_pos"),
    "velocity": ("gnss_vel", "ev_vel"),
    "height": ("baro_hgt", "rng_vpos", "gnss_hgt", "ev_hgt"),
}


_PARTS = {
    "gps_vvel": "gnss_vel",
    "ev_vvel": "ev_vel",
    "rng_vpos": "rng_hgt",
    "hagl": "rng_hgt",
    "hagl_rate": "rng_hgt",
    "mag_heading": "mag",
}
"""The topic that holds what such a field does."""


def sources_in(name: str) -> set[str]:
    """The names of the topics that a field may repeat."""
    return {each for own in _FIELDS.get(name, (name,)) for each in (own, _PARTS.get(own, own))}


def kinds_of(name: str, parameters: Container[str] = ()) -> list[Kind]:
    """What a topic or a field may hold. An unknown one is a device of its own."""
    kinds = [KINDS.get(own, Kind(own)) for own in _FIELDS.get(name, (name,))]
    # A GNSS height had the barometer's gate until each source of height was fused on its own.
    if name == "height" or (name == "gps_vpos" and "EKF2_HGT_REF" not in parameters):
        return [own._replace(gate=("BARO_GATE",)) if own.device == "GNSS" else own for own in kinds]
    return kinds
