"""Loops. `n` is 0 in one sample, so each loop over it also runs no times."""

import numpy as np


def ranges(x, n):
    total, i = 0.0, -7
    for i in range(n, 0, -2):
        total += float(x[i])
    for i, (a, b) in enumerate(zip(reversed(x), x[n:]), 1):
        total += float(a * b) * i
    return total, i


def loop_variable_is_unbound_after_no_trips(x, n):
    for i in range(n):
        last = x[i]
    return last


def break_continue_else(v, n):
    total = np.float32(0)
    for value in v:
        if value < -3:
            continue
        if value > n + 2:
            break
        total += value
    else:
        total = -total
    return total


def return_inside_nested_loops(m, n):
    for i in range(n):
        for j in range(3):
            if m[i % 4, j] > 6:
                return i, j
            if m[i % 4, j] < -5:
                break
        else:
            continue
        m = m + 2
    return -1, -1


def while_loops(n):
    k, steps, j = int(n) + 2, 0, 0
    while k != 1:
        k = k // 2 if k % 2 == 0 else 3 * k + 1
        steps += 1
    while j < n * 3:
        j += 2
    else:
        steps += 100
    return steps, j


def carried_type_changes(u, n):
    total = 0
    for i in range(n):
        total = total + u[i]
        total = total / 2
    return float(total)


def carried_shape_grows(x, n):
    for _ in range(n):
        x = np.concatenate([x, x[:2] + 1])
    return x


def variables_rotate(x, n):
    a, b, d = x, x + 1, x * 2
    for _ in range(n):
        a, b, d = b, d, a + b
    return a, b, d


def buffers_swap_and_are_written(x, n):
    a, b = x.copy(), x * 2
    for i in range(n):
        a[i] += b[i]
        a, b = b, a
    return a, b


def aliases_form_after_three_trips(x, n):
    a, b, d, e = x.copy(), x + 1, x + 2, x + 3
    for _ in range(n):
        a, b, d = b, d, e
    e += 1
    return a


def previous_item_is_the_same_buffer(v):
    buffer, previous, total = np.zeros(2), np.ones(2), 0.0
    for value in v:
        buffer += value
        total += previous[0]
        previous = buffer
    return total


def slots(v, n):
    out, back, strided = np.ones(20), np.ones(20), np.ones(20)
    for i in range(n):
        out[i + 2] = v[i]
    for i in range(19, 3, -1):
        if v[i] > 0:
            back[i] = v[i] + back[i - 1]
    for i in range(0, 18, 3):
        strided[i] = strided[i + 1] + v[i]
    return out, back, strided


def lags(v):
    out, wrapped, back = v.copy(), v.copy(), v.copy()
    for i in range(2, 20):
        out[i] += 0.5 * out[i - 1] - 0.25 * out[i - 2]
    for i in range(20):
        wrapped[i] = wrapped[i - 1] * 0.5 + 1
    for i in range(17, -1, -1):
        back[i] = back[i + 2] * 0.5 + back[i]
    return out, wrapped, back


def slots_with_an_early_exit(v, n):
    for i in range(1, 20):
        if v[i] > n + 1:
            break
        v[i] = v[i - 1] + 1
    return v


def slots_in_two_dimensions(s):
    grid = np.ones((6, len(s)))
    for i in range(1, 6):
        for j in range(1, len(s)):
            grid[i, j] = grid[i - 1, j] * 0.5 + grid[i, j - 1] * 0.25 + s[j]
    return grid


def slot_is_read_through_another_view(v):
    flipped, head = v[::-1], v[:3]
    for i in range(20):
        v[i] = flipped[i] + head.sum()
    return v


def rows_are_written_through(v):
    for k, row in enumerate(v.reshape(10, 2)):
        row += k
    return v


def appends(v, n):
    kept, running = [], [v[0]]
    for value in v:
        if value > n:
            kept.append(value)
            kept.append(-value * len(kept))
    for i in range(n):
        running.append(running[-1] + v[i])
    return len(kept), np.array(running), np.array(kept, "float32")


def appended_pieces_differ_in_size(x, n):
    return np.concatenate([x[:i] for i in range(n + 1)])


def list_is_a_stack(v):
    stack = [v[0]]
    for value in v:
        if len(stack) > 1 and value < stack[-1]:
            stack.pop()
        else:
            stack.append(value)
    return len(stack), stack[-1], stack[0]


def list_shrinks(x, n):
    queue, total = list(x), x[0]
    while len(queue) > n:
        total = total * 0.5 + queue.pop(0)
    return total


def list_is_filled(v, n):
    out, sums = [None] * 20, [v[0]] * 20
    for i in range(20):
        out[i] = v[i] * 2
    for i in range(1, n + 1):
        sums[i] = sums[i - 1] + v[i]
    return np.array(out), np.array(sums)


def appended_array_is_changed_later(v):
    buffer, history = np.zeros(2), []
    for value in v:
        buffer += value
        history.append(buffer)
    return np.stack(history)


def appended_views_see_a_later_write(v, n):
    windows = [v[i : i + 2] for i in range(n + 1)]
    v += 1
    return np.stack(windows)  # refused: ALIAS


def list_grows_in_its_last_iteration(x):
    queue = [x]
    for item in queue:  # refused: LOOP
        if len(queue) < 3:
            queue.append(item + 1)
    return sum(queue)


def item_is_removed_before_a_break(x):
    items = [x[0], x[1], x[2]]
    for k, item in enumerate(items):
        if item > 0:
            del items[k]
            break
    return sum(items)


def dict_and_object_are_carried(v, n):
    counts = {"up": 0, "down": 0}
    for value in v[n:]:
        counts["up" if value > 0 else "down"] += 1
    return counts


def table_on_constants(u):
    table = [int((i / 255) ** 2 * 255) for i in range(256)]
    return np.array(table, "uint8")[u]


def unknown_length(s):
    return np.array([s[i : i + 3].mean() for i in range(0, len(s) - 1, 2)])


def list_is_rebuilt_longer(x, n):
    items = [x[0]]
    for i in range(n):
        items = [item + 1 for item in items if item < 9] + [x[i]]
    return np.array(items)


def result_type_hangs_on_an_earlier_condition(x, y, c, n):
    chosen = x if c else y
    for i in range(n):
        if i > 1:
            return chosen + 1
    return chosen


def carried_variants_look_alike(x, y, u, c):
    first, other, trips = x, u, 0
    while trips < 3 and c:
        trips += 1
        if other[1:4].sum() > 1:
            first, other = y, x + y[0]
    kept = x.copy()
    twin = kept if c else x + 1
    twin[0] = 0  # reading `kept` after this makes the evaluator start again, and keep aliases apart
    return other[-1] + kept, first[0] + 0.5


def inner_loop_appends_a_growing_number(x):
    counts, out = [1], [x[0]]
    for value in x:
        counts.insert(0, 2)
        for _ in list(counts):
            out.append(value)
    return sum(out)


def iterable_differs_in_dtype_by_branch(u, c):
    values, total = u / 2 if c else u, 0.0
    for i, (a, b) in enumerate(zip(values, reversed(values))):
        total += float(a + b) * i
    return total


def only_replaced_by_a_shorter_one(x, n):
    part = x
    for i in range(n):
        part = x[: i + 1] * 2
    return part


def only_replaced_by_a_selection(x):
    kept = x[:2]
    for i in range(6):
        kept = x[x > x[i]]
    return len(kept), kept.sum()


def only_replaced_by_one_that_grows(x, n):
    last, grown = x[:3], x
    for _ in range(n):
        grown = np.concatenate([x, grown[:2]])
        last = grown
    return last
