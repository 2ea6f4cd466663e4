"""Compiled solvers. Each codes a block of samples from the Gram matrix and their correlations.

They share one file because numba's cache does not notice changes to a function in another. The Gram
matrix of the active atoms is kept as a lower Cholesky factor whose diagonal is stored inverted.

That factor is in float64. Atoms are chosen in the samples' own precision, from the `rough` Gram matrix, in the
scratch array `bits`: integers of that width, one an atom.
"""

from typing import Any

import numba
import numpy as np

_OPTIONS: dict[str, Any] = {"nogil": True, "cache": True, "fastmath": True, "error_model": "numpy"}
kernel = numba.njit(**_OPTIONS)
_INLINED: dict[str, Any] = _OPTIONS | {"forceinline": True, "_nrt": False}  # these make no arrays to count
inlined = numba.njit(**_INLINED)

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The values, column indices and row starts of a CSR matrix."""

RIDGE = 1e-11
"""Keeps the factor finite when an atom depends on the active ones, as nearly collinear atoms do."""


@inlined
def _append(factor: np.ndarray, gram: np.ndarray, active: np.ndarray, size: int) -> float:
    """Extend the factor by the atom ``active[size]``; return its squared distance from the others' span."""
    atom = active[size]
    remainder = gram[atom, atom]
    for i in range(size):
        total = gram[atom, active[i]]
        for j in range(i):
            total -= factor[i, j] * factor[size, j]
        total *= factor[i, i]
        factor[size, i] = total
        remainder -= total * total
    factor[size, size] = 1 / np.sqrt(max(remainder, RIDGE * gram[atom, atom]))
    return remainder


@inlined
def _solve(factor: np.ndarray, target: np.ndarray, active: np.ndarray, size: int, out: np.ndarray) -> None:
    """Least squares on the active atoms, by forward and back substitution."""
    for i in range(size):
        total = target[active[i]]
        for j in range(i):
            total -= factor[i, j] * out[j]
        out[i] = total * factor[i, i]
    for i in range(size - 1, -1, -1):
        out[i] *= factor[i, i]
        for j in range(i):
            out[j] -= factor[i, j] * out[i]


@inlined
def _residual_correlation(
    gram: np.ndarray, target: np.ndarray, active: np.ndarray, code: np.ndarray, size: int, out: np.ndarray
) -> None:
    """Each atom's correlation with what the code leaves unexplained; zero for the active ones."""
    for k in range(len(out)):
        out[k] = target[k]
    single, last = out.dtype.type, size - 1
    for i in range(0, size, 4):  # four atoms to a pass, since storing is the slow part
        a, b, c, d = (
            gram[active[i]],
            gram[active[min(i + 1, last)]],
            gram[active[min(i + 2, last)]],
            gram[active[min(i + 3, last)]],
        )
        w, x = single(code[i]), single(code[i + 1] if i + 1 < size else 0)
        y, z = single(code[i + 2] if i + 2 < size else 0), single(code[i + 3] if i + 3 < size else 0)
        for k in range(len(out)):
            out[k] -= w * a[k] + x * b[k] + y * c[k] + z * d[k]
    for i in range(size):
        out[active[i]] = 0


@inlined
def _largest(bits: np.ndarray) -> int:
    """Index of the largest of some floats, viewed as integers, if one is positive.

    Positive floats sort as their bits do, and an integer maximum vectorises where an argmax does not.
    """
    best, index = bits[0], np.int32(0)
    for k in range(len(bits)):
        best = max(best, bits[k])
    for k in range(len(bits)):
        index = max(index, np.int32(k) if bits[k] == best else np.int32(0))
    return int(index)


@inlined
def _step_to_boundary(
    factor: np.ndarray, gram: np.ndarray, active: np.ndarray, code: np.ndarray, goal: np.ndarray, size: int
) -> int:
    """Move the code towards `goal` until a coefficient reaches zero, drop it, and return the new size."""
    step, blocking = 2.0, -1
    for i in range(size):
        if goal[i] <= 0:
            reach = code[i] / (code[i] - goal[i]) if code[i] > 0 else 0.0
            if reach < step:
                step, blocking = reach, i
    if blocking < 0:
        for i in range(size):
            code[i] = goal[i]
        return size
    for i in range(size):
        code[i] += step * (goal[i] - code[i])
    for i in range(blocking, size - 1):
        active[i], code[i] = active[i + 1], code[i + 1]
        _append(factor, gram, active, i)
    return size - 1


@kernel
def lasso_block(
    gram: np.ndarray, rough: np.ndarray, bits: np.ndarray, correlations: np.ndarray, penalty: float, capacity: int
) -> Rows:
    """Lawson and Hanson's active set method, started from the previous sample's solution."""
    count, atoms = correlations.shape
    values, columns = np.empty(count * capacity), np.empty(count * capacity, np.int32)
    starts = np.zeros(count + 1, np.int32)
    factor, active = np.empty((capacity, capacity)), np.empty(capacity, np.int64)
    code, goal = np.empty(capacity), np.empty(capacity)
    target, descent = np.empty(atoms, rough.dtype), bits.view(rough.dtype)
    tolerance = max(1e-9, 4 * np.finfo(rough.dtype).eps) / atoms
    size = 0
    for row in range(count):
        scale, entering = rough.dtype.type(0), -1
        for k in range(atoms):
            target[k] = correlations[row, k] - rough.dtype.type(penalty)
            scale += abs(correlations[row, k])
        for _ in range(10 * atoms):
            _solve(factor, target, active, size, goal)
            remaining = _step_to_boundary(factor, gram, active, code, goal, size)
            if remaining < size:
                size = remaining
                continue
            _residual_correlation(rough, target, active, code, size, descent)
            atom = _largest(bits)
            # An atom that has left again as soon as it entered was only rounding.
            if descent[atom] <= tolerance * scale or size == capacity or atom == entering:
                break
            active[size], code[size], entering = atom, 0.0, atom
            _append(factor, gram, active, size)
            size += 1
        for i in range(size):
            values[starts[row] + i], columns[starts[row] + i] = code[i], active[i]
        starts[row + 1] = starts[row] + size
    return values[: starts[count]].copy(), columns[: starts[count]].copy(), starts


@kernel
def pursuit_block(
    gram: np.ndarray, rough: np.ndarray, bits: np.ndarray, correlations: np.ndarray, nonzeros: int
) -> Rows:
    """Orthogonal matching pursuit, which stops early when a sample is explained."""
    count, atoms = correlations.shape
    values, columns = np.empty(count * nonzeros), np.empty(count * nonzeros, np.int32)
    starts = np.zeros(count + 1, np.int32)
    factor, active = np.empty((nonzeros, nonzeros)), np.empty(nonzeros, np.int64)
    code, residual = np.empty(nonzeros), bits.view(rough.dtype)
    tolerance = max(1e-7, 4 * np.finfo(rough.dtype).eps)
    for row in range(count):
        target, size, negligible = correlations[row], 0, 0.0
        while size < nonzeros:
            _residual_correlation(rough, target, active, code, size, residual)
            for k in range(atoms):
                residual[k] = abs(residual[k])
            atom = _largest(bits)
            active[size] = atom
            if residual[atom] <= negligible or _append(factor, gram, active, size) < 1e-9 * gram[atom, atom]:
                break
            negligible = max(negligible, tolerance * residual[atom])
            size += 1
            _solve(factor, target, active, size, code)
        for i in range(size):
            values[starts[row] + i], columns[starts[row] + i] = code[i], active[i]
        starts[row + 1] = starts[row] + size
    return values[: starts[count]], columns[: starts[count]], starts
