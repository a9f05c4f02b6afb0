"""TensorFlow code for matrix decompositions, copied into generated files."""

from __future__ import annotations

from typing import Any

import tensorflow as tf


def _pseudo_inverse(a: Any, cutoff: Any, shape: Any) -> Any:
    """Singular values up to `cutoff` times the largest count as zero."""
    values, left, right = tf.linalg.svd(a)
    kept = values > cutoff[..., None] * values[..., :1]
    scales = tf.cast(tf.where(kept, 1 / values, tf.zeros([], values.dtype)), a.dtype)
    return tf.broadcast_to(tf.matmul(right * scales[..., None, :], left, adjoint_b=True), shape)


def _diagonalize_pair(a: Any, b: Any, c: Any) -> Any:
    """The eigenvalues of [[a, b], [b, c]], the larger in size first, and the cosine and sine of its eigenvector."""
    one = tf.ones_like(a)
    total_sign, gap_sign = tf.where(a + c < 0, -one, one), tf.where(a - c < 0, -one, one)
    root = tf.sqrt((a - c) ** 2 + 4 * b**2)
    lead = a - c + gap_sign * root
    steep = tf.abs(lead) > 2 * tf.abs(b)
    cosine = tf.where(steep, tf.math.divide_no_nan(-2 * b, lead), one)
    sine = tf.where(steep, one, tf.math.divide_no_nan(-lead, 2 * b))
    length, turned = tf.sqrt(cosine**2 + sine**2), tf.equal(total_sign, gap_sign)
    values = (a + c + total_sign * root) / 2, (a + c - total_sign * root) / 2
    return *values, tf.where(turned, -sine, cosine) / length, tf.where(turned, cosine, sine) / length


def _small_eigh(matrix: Any) -> Any:
    """eigh of real 3x3 matrices, with NumPy's signs. Those follow from the steps taken, so these are LAPACK's steps."""

    def negligible(off: Any, first: Any, second: Any) -> Any:
        return off**2 <= 2.0**-106 * tf.abs(first * second)

    def rotation(f: Any, g: Any) -> Any:
        length = tf.where(f < 0, -one, one) * tf.sqrt(f**2 + g**2)
        return tf.where(tf.equal(length, 0), one, f / length), tf.math.divide_no_nan(g, length), length

    def rotated(first: Any, second: Any, cosine: Any, sine: Any) -> Any:
        return cosine * first + sine * second, cosine * second - sine * first

    def coupled(d0: Any, d1: Any, d2: Any, e0: Any, e1: Any, *_: Any) -> Any:
        return ~(negligible(e0, d0, d1) | negligible(e1, d1, d2)) & tf.math.is_finite(e0 + e1)

    def sweep(*state: Any) -> Any:
        """One implicit QL step, with Wilkinson's shift."""
        d0, d1, d2, e0, e1, v0, v1, v2 = state
        slope = (d1 - d0) / (2 * e0)
        g = d2 - d0 + e0 / (slope + tf.where(slope < 0, -one, one) * tf.sqrt(slope**2 + 1))
        cosine, sine, _ = rotation(g, e1)
        r = (d1 - d2) * sine + 2 * cosine * e1
        moved, g, f, b = sine * r, cosine * r - e1, sine * e0, cosine * e0
        v1, v2 = rotated(v1, v2, cosine, -sine)
        cosine, sine, e1 = rotation(g, f)
        r = (d0 - (d1 - moved)) * sine + 2 * cosine * b
        v0, v1 = rotated(v0, v1, cosine, -sine)
        new = d0 - sine * r, d1 - moved + sine * r, d2 + moved, cosine * r - b, e1, v0, v1, v2
        return [tf.where(coupled(*state), after, before) for after, before in zip(new, state)]

    def mirrored(where: Any, state: Any) -> Any:
        return [tf.where(where, state[other], own) for own, other in zip(state, (2, 1, 0, 4, 3, 7, 6, 5))]

    # One reflection makes it tridiagonal, with d on the diagonal and e beside it. The vectors are v.
    rows = tf.reshape(matrix, [-1, 9, 1])
    size = tf.reduce_max(tf.abs(rows), 1)
    d0, _, _, x, p, _, y, q, r = tf.unstack(tf.math.divide_no_nan(rows, size[:, None]), axis=1)
    one, zero = tf.ones_like(x), tf.zeros_like(x)
    cosine, sine, length = rotation(x, y)
    sign = tf.where(tf.equal(y, 0), one, -one)
    (a, b), (c, d) = (sign * cosine, sign * sine), (-sine, cosine)
    d1, d2 = a * a * p + 2 * a * b * q + b * b * r, c * c * p + 2 * c * d * q + d * d * r
    e1 = a * c * p + (a * d + b * c) * q + b * d * r
    vectors = [tf.concat(column, 1) for column in ([one, zero, zero], [zero, a, b], [zero, c, d])]
    state = [d0, d1, d2, sign * length, e1, *vectors]

    from_the_end = tf.abs(d2) < tf.abs(d0)
    state = mirrored(from_the_end, state)
    shapes = [tf.TensorShape([None, part.shape[1]]) for part in state]
    state = tf.while_loop(lambda *s: tf.reduce_any(coupled(*s)), sweep, state, shapes, maximum_iterations=90)
    d0, d1, d2, e0, e1, v0, v1, v2 = mirrored(from_the_end, state)
    values, vectors = [d0, d1, d2], [v0, v1, v2]
    for k, off, is_done in ((0, e0, negligible(e0, d0, d1)), (1, e1, negligible(e1, d1, d2))):
        *pair, cosine, sine = _diagonalize_pair(values[k], off, values[k + 1])
        values[k : k + 2] = [tf.where(is_done, old, new) for old, new in zip(values[k : k + 2], pair)]
        turn = tf.where(is_done, one, cosine), tf.where(is_done, zero, sine)
        vectors[k : k + 2] = rotated(vectors[k], vectors[k + 1], *turn)
    found = tf.concat(values, 1) * size
    order = tf.argsort(found, stable=True)
    columns = tf.gather(tf.stack(vectors, 2), order, axis=2, batch_dims=1)
    shape = tf.shape(matrix)
    return tf.reshape(tf.gather(found, order, batch_dims=1), shape[:-1]), tf.reshape(columns, shape)


def _pair_eigh(matrix: Any) -> Any:
    """eigh of real 2x2 matrices, with NumPy's signs."""
    a, b, c = matrix[..., 0, 0], matrix[..., 1, 0], matrix[..., 1, 1]
    first, second, cosine, sine = _diagonalize_pair(a, b, c)
    values = tf.stack([first, second], -1)
    vectors = tf.stack([tf.stack([cosine, -sine], -1), tf.stack([sine, cosine], -1)], -2)
    is_diagonal = (b**2 <= 2.0**-106 * tf.abs(a * c))[..., None]
    values = tf.where(is_diagonal, tf.linalg.diag_part(matrix), values)
    vectors = tf.where(is_diagonal[..., None], tf.eye(2, dtype=matrix.dtype), vectors)
    swapped = values[..., :1] > values[..., 1:]
    return tf.where(swapped, values[..., ::-1], values), tf.where(swapped[..., None], vectors[..., ::-1], vectors)
