"""Indexing, views, writes in place and promotion."""

import numpy as np


def slices(x, n):
    return x[n:], x[-n:], x[: n - 3], x[n::-2], x[:: n + 1], x[4 : n - 9 : -1]


def mixed_indices(m, n):
    return m[n % 4, [2, -1]], m[[0, 3], None, [1, 2]], m[..., -1], m[m[:, 0] > 0, 1:].sum(0), m[[[0], [1]], [0, 2]]


def index_out_of_range_fails(x, n):
    return x[n + 2], x[[0, 1 - 2 * n]]


def write_out_of_range_fails(x, n):
    x[n * 2] = 0
    return x


def writes(m, n):
    m[n:, ::2] = 7
    m[-1] = m[0, ::-1]
    m[m < 0] *= 2
    m[[0, 0, 1], [1, 1, n % 3]] += [1, 2, 3]
    m[1, 1] = 2.9
    return m


def overlap(x, y, n):
    x[1:] = x[:-1]
    y[: 6 - n] += y[n:]
    x[::-1] -= x
    return x, y


def chains_of_views(m, n):
    view = m.T[::-1][1:]
    view[0, n % 4] = 50
    m.reshape(-1)[::5] = -50
    np.flip(m, 0)[0] += 1
    return m, view


def out_arguments(x, y):
    same = np.multiply(x, y, out=x)
    np.clip(y, -1, 1, out=y[::-1])
    same += 1
    return x, y


def swap_of_rows_is_of_views(m, x):
    m[0], m[1] = m[1], m[0]
    x[0], x[1] = x[1], x[0]
    return m, x


def copies_are_separate(x):
    same, cast, picked, scalar = np.asarray(x), x.astype("float32"), x[[0, 1]], x[0]
    x += 1
    scalar += 5
    return same, cast, picked, scalar, same is x


def in_place_keeps_the_dtype(x, y, u):
    x += y
    u += 200
    u //= 3
    return x, u


def in_place_cannot_narrow(u):
    u *= 0.5  # refused: ALWAYS_RAISES
    return u


def promotion(u, x, m, n):
    return u + 200, u * n, u / 2, x * 0.1, x * np.float64(2), m[0] + u[:3], -u, u.sum(), x * float(n), u > 300


def alias_through_containers(x, c):
    items, table = [x, x], {"a": x[:3]}
    if c:
        items[0] += 1
    table["a"][0] = 9
    return items[1], x


def written_after_a_join(x, c):
    if c:
        x = x[::-1]
    x[0] = 0
    return x


def join_may_alias(x, c):
    other = x if c else x.copy()
    other[0] = 0
    return x, other


def join_of_lists_may_alias(x, c):
    first, second = [x[0]], [x[1]]
    (first if c else second).append(x[2])
    return len(first), len(second)


def reshape_may_copy(m):
    flat = m.T.reshape(-1)
    flat[0] = 0  # refused: ALIAS
    return m


def sizes_depend_on_data(x, n):
    crop = x[n // 2 : n + 2]
    resized = np.interp(np.linspace(0, len(crop) - 1, 4), np.arange(len(crop)), crop)
    return resized, x[x > 0].sum(), np.concatenate([x[n:], x[:n]])


def unknown_sizes(s, n):
    s[len(s) // 2 :][::2] = n
    return s[::-1] * np.arange(s.size), s[-2:]
