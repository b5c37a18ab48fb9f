"""Simulated flights, as PX4 and ArduPilot would log them."""

import struct

import numpy as np

from trials.ulogs import Topic, aid_source, ulog

PARAMETERS = {
    "EKF2_BARO_NOISE": 2.0,
    "EKF2_BARO_GATE": 5.0,
    "EKF2_GPS_P_NOISE": 0.5,
    "EKF2_GPS_P_GATE": 5.0,
    "EKF2_MAG_NOISE": 0.05,
    "EKF2_MAG_GATE": 3.0,
}


def fuse(rng, t, true, assumed, *, q=0.02, sigmas=5.0, axes=1, error=0.0):
    """Prediction minus measurement, and its variance, from a gated filter on a random walk.

    The sensor's noise has the standard deviation ``true``, where the filter has ``assumed``. ``error`` adds to it.
    """
    x = np.cumsum(rng.normal(0, assumed * np.sqrt(q), (len(t), axes)), axis=0)
    z = x + rng.normal(0, true, x.shape) + np.reshape(error, (-1, 1))
    Q, R = q * assumed**2, assumed**2
    estimate, P, rows = x[0].copy(), np.sqrt(Q * R), []
    for measured in z:
        P += Q
        innovation, S = estimate - measured, P + R
        rows.append((innovation, S))
        if abs(innovation).max() < sigmas * np.sqrt(S):
            estimate, P = estimate - P / S * innovation, P * R / S
    innovation, S = map(np.array, zip(*rows, strict=True))
    return innovation, S[:, None] * np.ones(axes)


def wander(rng, t, std, seconds=30.0):
    keep, values = np.exp(-(t[1] - t[0]) / seconds), [rng.normal(0, std)]
    for step in rng.normal(0, std * np.sqrt(1 - keep**2), len(t) - 1):
        values.append(keep * values[-1] + step)
    return np.array(values)


def px4_topics(rng, *, baro=2.0, gnss=0.5, jump=None, slow=0.0, seconds=150, instance=0):
    """A barometer, GNSS and a magnetometer, at 5 Hz. During ``jump``, a pair of times, the fixes are 20 m off."""
    t = 10 + np.arange(5 * seconds) / 5
    off = 0 if jump is None else 20 * ((t >= jump[0]) & (t < jump[1]))
    sources = {
        "baro_hgt": (*fuse(rng, t, baro, 2.0, error=wander(rng, t, slow * 2.0)), 5.0),
        "gnss_pos": (*fuse(rng, t, gnss, 0.5, axes=2, error=off + wander(rng, t, slow * 0.5)), 5.0),
        "mag": (*fuse(rng, t, 0.02, 0.05, q=1e-4, sigmas=3.0, axes=3), 3.0),
    }
    flags = dict.fromkeys(["cs_baro_hgt", "cs_gps", "cs_mag", "cs_mag_3d"], True)
    return [
        *(
            aid_source(name, t, innovation, S, sigmas=sigmas, instance=instance)
            for name, (innovation, S, sigmas) in sources.items()
        ),
        Topic("estimator_status_flags", t[:1], flags, instance),
    ]


def px4_flight(rng, *, messages=(), **conditions):
    return ulog(px4_topics(rng, **conditions), parameters=PARAMETERS, messages=messages)


# For each of DataFlash's type letters: struct's, and what a value is multiplied by before it is cut to a whole number.
_LETTERS = {
    "Q": ("Q", 1),
    "B": ("B", 1),
    "b": ("b", 1),
    "I": ("I", 1),
    "c": ("h", 100),
    "f": ("f", None),
    "N": ("16s", None),
    "Z": ("64s", None),
}


def dataflash(messages):
    """The bytes of a log, from ``{name: (type letters, {field: values})}``. The first field is the time."""
    head, layout = b"\xa3\x95", "<BB4s16s64s"
    formats = [
        head + b"\x80" + struct.pack(layout, 128, 89, b"FMT", b"BBnNZ", b"Type,Length,Name,Format,Columns")
    ]
    rows = []
    for number, (name, (letters, fields)) in enumerate(messages.items()):
        packing = "<" + "".join(_LETTERS[own][0] for own in letters)
        texts = (own.encode() for own in (name, letters, ",".join(fields)))
        formats.append(head + b"\x80" + struct.pack(layout, number, 3 + struct.calcsize(packing), *texts))
        for row in zip(*(own.tolist() for own in np.broadcast_arrays(*fields.values())), strict=True):
            values = [
                int(value * times)
                if (times := _LETTERS[letter][1])
                else value.encode()
                if letter in "NZ"
                else value
                for letter, value in zip(letters, row, strict=True)
            ]
            rows.append((row[0], head + bytes([number]) + struct.pack(packing, *values)))
    return b"".join([*formats, *(own for _, own in sorted(rows, key=lambda pair: pair[0]))])


ON_GNSS, CONSTANT_POSITION = 0x2037, 0xA7  # two of ArduPilot's solution statuses


def ardupilot_messages(rng, *, ekf=3, baro=2.0, jump=None, status=ON_GNSS, seconds=100):
    """Sensors at 5 Hz, and the estimator's rows at 25 Hz, which hold their values in between."""
    t = 10 + np.arange(5 * seconds) / 5
    off = 0 if jump is None else 20 * ((t >= jump[0]) & (t < jump[1]))
    fused = {
        "V": fuse(rng, t, 0.5, 0.5, axes=3),
        "P": fuse(rng, t, 1.0, 1.0, axes=2, error=off),
        "H": fuse(rng, t, baro, 2.0),
    }
    held = {"TimeUS": (t[:, None] + 0.01 + np.arange(5) / 25).ravel() * 1e6, "C": 0}
    innovations = np.repeat(np.hstack([own for own, _ in fused.values()]), 5, axis=0).T
    ratios = {
        f"S{name}": np.repeat(np.sqrt((own**2).sum(axis=1) / (25 * S.sum(axis=1))), 5)
        for name, (own, S) in fused.items()
    }
    values = {"VELNE_M_NSE": 0.5, "VELD_M_NSE": 0.5, "POSNE_M_NSE": 1.0, "ALT_M_NSE": 2.0}
    values |= {f"{own}_I_GATE": 500.0 for own in ("VEL", "POS", "HGT", "MAG")}
    values = {f"EK{ekf}_{name}": own for name, own in values.items()} | {"AHRS_EKF_TYPE": float(ekf)}
    name, axes = "XKF" if ekf == 3 else "NKF", ["IVN", "IVE", "IVD", "IPN", "IPE", "IPD"]
    return {
        "PARM": ("QNf", {"TimeUS": 0, "Name": list(values), "Value": list(values.values())}),
        "GPS": ("QBB", {"TimeUS": t * 1e6, "Status": 3, "U": 1}),
        "BARO": ("QB", {"TimeUS": t * 1e6, "I": 0}),
        f"{name}3": ("QBcccccc", held | dict(zip(axes, innovations, strict=True))),
        f"{name}4": ("QBccccIb", held | ratios | {"SM": 0.1, "SS": status, "PI": 0}),
    }, fused
