"""Sets, counters, deques and default dicts that are made inside the function."""

import copy
from collections import Counter, defaultdict, deque

import numpy as np

_ODD = {1, 3, 5}


def set_filled_in_a_loop(u):
    seen, total = set(), 0
    for value in u:
        if value % 4 not in seen:
            seen.add(value % 4)
            total += int(value)
    return total, len(seen), max(seen), np.array(sorted(seen)).sum()


def set_of_pairs(m):
    visited = set()
    for k in range(6):
        visited.add((int(m[k % 4, 0]) % 2, int(m[k % 4, 1]) % 3))
    return len(visited), (0, 0) in visited, (1, 2) in visited


def pair_among_the_pairs_of_a_loop(v):
    pairs = [(k, int(v[k] > 0)) for k in range(20) if k % 3]
    return (3, 1) in pairs, (4, 1) in pairs, [4, 1] in [list(pair) for pair in pairs]


def set_algebra(m, n):
    own = set(m[0].tolist()) | {int(n)}
    other = copy.copy(own)
    other -= _ODD
    other.discard(0)
    return len(own), len(other), len(_ODD & own), other <= own, own == other, len(own ^ _ODD), len(set(m.ravel()))


def constant_set_keeps_its_order(x):
    members = {40, 8}
    members.update([16, 1, 33])
    members.remove(40)
    members.add(0)
    return x * 0 + np.array([*members, *(members - {1})])[:6]


def the_other_labels(n):
    return np.array(list(set(range(10)) - {n}))


def order_of_a_run_time_set(u):
    return np.array(list(set(u)))  # refused: ARGUMENT


def commonest(m, n):
    counts = Counter(m.ravel() % 4)
    (first, often), *_ = counts.most_common(1)
    return first, often, counts[n], len(counts), max(counts.values()), Counter("abca")["a"], max(counts, key=counts.get)


def grouped(x):
    groups = defaultdict(list)
    for k in range(4):
        if x[k] > 0:
            groups["all"].append(x[k])
        groups[k % 2].append(x[k])
    return sum(groups[0]), len(groups["all"]), len(groups["none"])


def moving_mean(v):
    window, means = deque(maxlen=3), []
    for value in v:
        window.append(value)
        means.append(np.mean(window))
    return np.array(means)


def rotated(x, n):
    queue = deque(x)
    queue.rotate(n)
    queue.appendleft(queue.pop())
    return queue.popleft(), np.array(queue)


def one_array_appended_many_times_in_a_branch(x, n, c):
    items = [x]
    if c:
        doubled = x * 2
        for _ in range(n):
            items.append(doubled)
    return items[-1], len(items)
