"""Saves the arrays that the tests read, with NumPy."""

from pathlib import Path

import numpy as np

HERE = Path(__file__).parent


def main() -> None:
    counting = np.arange(24).reshape(2, 3, 4)
    arrays = {}
    for code in ["b1", "u1", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "u2", "u4"]:
        for byte_order, mark in {"little": "<", "big": ">"}.items():
            arrays[f"{code} {byte_order} C"] = counting.astype(mark + code, order="C")
            arrays[f"{code} {byte_order} F"] = counting.astype(mark + code, order="F")
    np.savez_compressed(HERE / "counting.npz", allow_pickle=False, **arrays)
    np.savez(
        HERE / "edges.npz",
        scalar=np.float32(2.5),
        empty=np.zeros((0, 3), ">f4"),
        u2=np.array([65535], "u2"),
        u4=np.array([4294967295], ">u4"),
    )
    np.save(HERE / "matrix.npy", np.arange(6, dtype="f4").reshape(2, 3))
    np.save(HERE / "objects.npy", np.array([{}], dtype=object))
    np.save(HERE / "records.npy", np.zeros(2, [("shape", "f4"), ("descr", "i4")]))
    with (HERE / "version3.npy").open("wb") as file:
        np.lib.format.write_array(file, np.arange(3), version=(3, 0))


if __name__ == "__main__":
    main()
