"""Compiled solvers. Each codes a block of samples from the Gram matrix and their correlations.

They share one file because numba's cache does not notice changes to a function in another.

The span of the active atoms has an orthonormal `basis` B, whose rows hold the atoms' weights in each direction.
BᵀB is then the inverse of their Gram matrix, so an atom enters or leaves by products alone. That is in float64.
Atoms are chosen in the samples' own precision, from the `rough` Gram matrix.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from sparsight.sparse._lanes import LANES, first_equal, greatest, load, maximum, padded_zeros, store, total

# No function here makes an array, so none needs to count references.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
kernel = numba.njit(nogil=True, cache=True, **_OPTIONS)
_INLINED: dict[str, Any] = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}  # Python cannot call these
inlined = numba.njit(**_INLINED)

RIDGE = 1e-11
"""Keeps the basis finite when an atom depends on the active ones, as nearly collinear atoms do."""

_NONE: Any = np.intp(0)  # with a literal 0 for a size, numba would compile every step twice


class Workspace(NamedTuple):
    """A solver's arrays. But for `gram`, their rows are padded with zeros to whole lanes."""

    gram: np.ndarray
    rough: np.ndarray
    target: np.ndarray
    """For each atom: its correlation with the sample, less the penalty."""
    descent: np.ndarray
    """For each atom: what is left of that, given the active ones."""
    weights: np.ndarray
    """For each active atom: `goal` negated, in the samples' precision."""
    basis: np.ndarray
    active: np.ndarray
    goal: np.ndarray
    """For each active atom: the least-squares coefficient. Zero beyond them, as is `basis`."""
    code: np.ndarray
    """For each active atom: the lasso's coefficient, which stays positive on its way to `goal`."""
    first: np.ndarray
    second: np.ndarray
    """Two rows for what a step works out on the way."""


def workspace(gram: np.ndarray, rough: np.ndarray, capacity: int) -> Workspace:
    """For codes of up to `capacity` atoms."""
    target, descent, weights = padded_zeros(3, len(gram), rough.dtype)
    exact = padded_zeros(capacity + 4, capacity + 1, np.float64)
    return Workspace(gram, rough, target, descent, weights, exact[4:], np.zeros(capacity, np.uint32), *exact[:4])


class Rows(NamedTuple):
    """Codes as a CSR matrix holds them, but with the number of values in each row."""

    values: np.ndarray
    columns: np.ndarray
    counts: np.ndarray


@inlined
def _dot(first: np.ndarray, second: np.ndarray, size: int) -> float:
    products = load(first, 0) * load(second, 0)
    for k in range(LANES, size, LANES):
        products = products + load(first, k) * load(second, k)
    return total(products)


@inlined
def _add(out: np.ndarray, row: np.ndarray, weight: float, size: int) -> None:
    for k in range(0, size, LANES):
        store(out, k, load(out, k) + load(row, k) * weight)


@inlined
def _combine(rows: np.ndarray, weights: np.ndarray, size: int, out: np.ndarray) -> None:
    """``weights @ rows`` over `size` rows, and zero in the place after them."""
    for k in range(0, size + 1, LANES):
        lanes = load(out, k) * 0
        for i in range(size):
            lanes = lanes + load(rows[i], k) * weights[i]
        store(out, k, lanes)


@inlined
def _find(row: np.ndarray, value: float, size: int) -> int:
    """The first place of a value that the row holds."""
    found = 0
    for k in range((size - 1) // LANES * LANES, -1, -LANES):
        lane = first_equal(load(row, k), value)
        found = k + lane if lane < LANES else found
    return found


@inlined
def _aim(space: Workspace, correlations: np.ndarray, penalty: float) -> float:
    """Take up a new sample, and return the mean size of its correlations."""
    scale = space.target.dtype.type(0)
    for k in range(len(correlations)):
        space.target[k] = correlations[k] - space.target.dtype.type(penalty)
        scale += abs(correlations[k])
    if not scale < np.inf:
        raise ValueError("samples must be finite")
    return scale / len(correlations)


@inlined
def _solve(space: Workspace, correlations: np.ndarray, size: int, out: np.ndarray) -> float:
    """Least squares on the active atoms. Return the squared length of the fit; ``space.first`` holds its targets."""
    own, along, explained = space.first, space.second, 0.0
    for i in range(size):
        own[i] = correlations[space.active[i]]
    for i in range(size):
        along[i] = _dot(space.basis[i], own, size)
        explained += along[i] * along[i]
    _combine(space.basis, along, size, out)
    return explained


@inlined
def _append(space: Workspace, size: int, atom: int) -> float:
    """Make an atom active by a step of Gram and Schmidt. Return its squared distance from the others' span."""
    direction, overlaps, length = space.basis[size], space.first, space.gram[atom, atom]
    remainder = length - _solve(space, space.gram[atom], size, direction)
    unexplained = space.target[atom] - _dot(space.goal, overlaps, size)
    gain = -1 / np.sqrt(max(remainder, RIDGE * length))
    for k in range(0, size, LANES):
        store(direction, k, load(direction, k) * gain)
    direction[size], space.active[size], space.code[size] = -gain, atom, 0
    _add(space.goal, direction, -gain * unexplained, size + 1)
    return remainder


@inlined
def _remove(space: Workspace, size: int, leaving: int) -> None:
    """Reflect the basis so that only its last row uses an active atom, and drop both (Householder)."""
    basis, goal, column, pull, last = space.basis, space.goal, space.first, space.second, size - 1
    for i in range(size):
        column[i] = basis[i, leaving]
    _combine(basis, column, size, pull)
    squared = pull[leaving]
    _add(goal, pull, -goal[leaving] / squared, size)
    length = np.copysign(np.sqrt(squared), column[last])
    _add(pull, basis[last], length, size)
    gain = -1 / (squared + length * column[last])
    for i in range(last):
        _add(basis[i], pull, gain * column[i], size)
        basis[i, leaving] = basis[i, last]
        basis[i, last] = 0
    space.active[leaving], space.code[leaving], goal[leaving] = space.active[last], space.code[last], goal[last]
    goal[last] = 0
    if squared > 1e7:  # the atom all but depended on the others, so the goal was huge, and little of it is exact
        _solve(space, space.target, last, goal)


@inlined
def _best_atom(space: Workspace, size: int, either_sign: bool) -> tuple[int, float]:
    """The atom that correlates most with what the active ones leave unexplained, and how much."""
    target, weights, descent = space.target, space.weights, space.descent
    for k in range(0, size, LANES):
        store(weights, k, load(space.goal, k) * -1)
    best = load(target, 0) * 0
    for k in range(0, len(target), 2 * LANES):
        left, right = load(target, k), load(target, k + LANES)
        for i in range(size):
            row = space.rough[space.active[i]]
            left, right = left + load(row, k) * weights[i], right + load(row, k + LANES) * weights[i]
        if either_sign:
            left, right = maximum(left, left * -1), maximum(right, right * -1)
        store(descent, k, left)
        store(descent, k + LANES, right)
        best = maximum(best, maximum(left, right))
    most = greatest(best)
    return _find(descent, most, len(descent)), most


@inlined
def _step(space: Workspace, size: int) -> int:
    """Move the code towards the goal until a coefficient reaches zero, and return its place. -1 if none does."""
    code, goal, overshoot, most = space.code, space.goal, space.first, 0.0
    for k in range(0, size, LANES):
        lanes = load(goal, k) / (maximum(load(code, k), 1e-100) * -1)
        store(overshoot, k, lanes)
        most = max(most, greatest(lanes))
    step = 1 / (1 + most)
    for k in range(0, size, LANES):
        store(code, k, load(code, k) * (1 - step) + load(goal, k) * step)
    return _find(overshoot, most, size) if most > 0 else -1


@inlined
def _is_active(space: Workspace, size: int, atom: int) -> bool:
    found = False
    for i in range(size):
        found |= space.active[i] == atom
    return found


@inlined
def _keep(space: Workspace, size: int, code: np.ndarray, rows: Rows, row: int, start: int) -> int:
    """Write a sample's code from `start` on, and return where it ends."""
    for i in range(size):
        rows.values[start + i], rows.columns[start + i] = code[i], space.active[i]
    rows.counts[row] = size
    return start + size


@kernel
def lasso_block(space: Workspace, correlations: np.ndarray, rows: Rows, penalty: float) -> int:
    """Lawson and Hanson's active set method, started from the previous sample's solution.

    Like `pursuit_block`, it fills `rows` and returns the number of values.
    """
    tolerance = max(1e-9, 4 * np.finfo(space.rough.dtype).eps)
    size, filled = _NONE, _NONE
    for row in range(len(correlations)):
        negligible, entering = tolerance * _aim(space, correlations[row], penalty), -1
        _solve(space, space.target, size, space.goal)
        for _ in range(10 * len(space.gram)):
            leaving = _step(space, size)
            if leaving >= 0:
                _remove(space, size, leaving)
                size -= 1
                continue
            atom, descent = _best_atom(space, size, False)
            # An atom that is active, or has left again as soon as it entered, was only rounding.
            if descent <= negligible or size == len(space.basis) or atom == entering or _is_active(space, size, atom):
                break
            _append(space, size, atom)
            size, entering = size + 1, atom
        filled = _keep(space, size, space.code, rows, row, filled)
    return filled


@kernel
def pursuit_block(space: Workspace, correlations: np.ndarray, rows: Rows) -> int:
    """Orthogonal matching pursuit, which stops early when a sample is explained."""
    tolerance, filled = max(1e-7, 4 * np.finfo(space.rough.dtype).eps), _NONE
    for row in range(len(correlations)):
        _aim(space, correlations[row], 0.0)
        size, negligible = _NONE, 0.0
        space.goal[:] = 0
        while size < len(space.basis):
            atom, descent = _best_atom(space, size, True)
            if descent <= negligible:
                break
            if _append(space, size, atom) < 1e-9 * space.gram[atom, atom]:
                _solve(space, space.target, size, space.goal)  # without that atom, which adds nothing
                break
            size, negligible = size + 1, max(negligible, tolerance * descent)
        filled = _keep(space, size, space.goal, rows, row, filled)
    return filled
