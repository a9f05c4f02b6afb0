"""Writes small random programs: branches, loops, views, writes, lists, mixed dtypes, NaN and domain edges.

Numbers stay small multiples of a power of two, so float arithmetic is exact and no branch hangs on rounding. Only
the last result rounds, on its way to the very edge of a function's domain.
"""

import itertools
import linecache
import re

HEAD = """\
def f(x, y, u, m, n, c, z):
    a, b, d = x, y.copy(), u[::-1]
    k, t, i = int(n), y[0], 0
    items, numbers, table = [b], [1, k], {"p": a, "q": 2}
"""
# A capital letter in braces is a hole for that kind of text. A vector has 6 elements, and a size is from 0 to 6.
GRAMMAR = {
    "A": "a | b | d | a | b | x",
    "V": """{A} | {A} | {A} | {A}[::-1] | {A}.copy() | y | m[2:].reshape(6) | m[:2].T.ravel() | items[-1] | items[0]
        | items[{I} % len(items)] | table["p"] | ({V} + {V}) | ({V} - {S}) | ({V} * 2) | ({V} / 2) | np.abs({V})
        | np.roll({V}, {I}) | {V}.astype({T}) | np.where({V} > {S}, {V}, {S}) | ({V} if {B} else {V})
        | np.maximum({V}, {S}) | np.zeros(6, {T}) | np.arange(6) | np.array([e + {S} for e in {V}])
        | np.concatenate([{A}[k % 7 :], {A}[: k % 7]]) | {V}[[0, 0, 5, -1, 2, 3]] | np.cumsum({V})
        | z | z | ({V} * ({V} > {S})) | ({V} * 0) | ({V} / ({A} * 0)) | np.minimum({V}, {V}) | np.clip({V}, -2, {S})""",
    "T": '"float32" | "float64" | "int32" | "int64"',
    "I": """0 | 1 | 2 | -1 | k | i | i | (i - 1) | (i + 1) | n | len(items) | len(numbers) | numbers[-1] | sum(numbers)
        | table["q"] | ({I} + {I}) | ({I} // 2) | ({I} % 3) | min({I}, {I}) | int({A}.argmax()) | int({B})""",
    "J": "0 | 2 | -1 | i | i | (i - 1) | (5 - i) | (k % 6) | ({I} % 6)",
    "N": "2 | 5 | 6 | 6 | n | n | ({I} % 7)",
    "S": """1 | 0.5 | t | t | {I} | {A}[{J}] | {A}[{J}] | m[{I} % 4, -1] | {V}.max() | {A}[{W}].sum() | ({S} + {S})
        | max({S}, {S}) | float({S}) | ({S} if {B} else {S}) | sum(e for e in {A} if e > {S})""",
    "W": "{I}: | :{I} | {I}:{I} | ::2 | {I}::-1 | 1:4 | {A} > {S}",
    "B": """c | c | n > 2 | i % 2 == 0 | {I} > {I} | {I} == 1 | {A}[{J}] > 0 | {S} < {S} | ({B} and {B}) | ({B} or {B})
        | (not {B}) | ("r" in table) | ({A} > {S}).any()""",
    "P": """{A} = {V} | {A} = {V} | {A}, {A} = {A}, {V} | {A}[{J}] = {S} | {A}[{J}] = {S} | {A}[i] = {A}[i - 1] + {S}
        | {A}[{J}] += 1 | {A}[{W}] = {S} | {A}[{W}] += 1 | {A} += 1 | {A}[:] = {V} | {A}[1:] = {V}[:-1]
        | m[{I} % 4] = {V}[:3] | m[:, {I} % 3] += 1 | t = {S} | t += {S} | k = {I} | k += 1 | items.append({V})
        | items[{I} % len(items)] = {V} | items[-1][{J}] = {S} | items = items[-1:] | numbers.append({I})
        | numbers[{I} % len(numbers)] = {I} | numbers = [e + 1 for e in numbers if e != {I}] + [0]
        | len(numbers) > 1 and numbers.pop() | numbers.insert(0, {I}) | table["p"] = {V} | table["q"] += {I}
        | table["r"] = {S} | t = table.pop("r", t) | np.add({A}, 1, out={A})""",
    "R": """{A} | z | u | ({R} * 0.3) | ({R} * 0.3) | ({R} / 7) | ({R} + 0.1) | ({R} * 0.7 + {R} * 0.3) | (u / 255)
        | ({R} * (t + 0.1)) | ({R} / (n + 3)) | {R}.astype("float32") | {R}[::-1] | np.where(c, {R}, {R})""",
    "Z": "(r - r.min()) | (r.max() - r) | (r - np.minimum(r, r[2])) | {U} | (1 - {U}) | (r * 0.3 - r.min() * 0.3)",
    "U": "((r - r.min()) / (r.max() - r.min())) | (np.abs(r) / np.abs(r).max()) | (np.abs(r) / np.sqrt(r * r))",
    "E": """np.sqrt({Z}) | {Z} ** 0.8 | {Z} ** (n / 4) | np.log({Z}) | np.log1p(-{U}) | 1 / {Z} | np.arccos({U})
        | np.arcsin(2 * {U} - 1) | np.arctanh({U}) | np.sqrt(-np.log({U})) | np.log(r ** 0.7) | np.sqrt(r).max()
        | (r > 0) * r | np.where(np.abs(r) >= 0, 1.0, r) | np.floor({U} * 7)""",
    "L": """for i in range({N}): | for i in range({N}): | for i in range(1, {N}): | for i in range(5, {I} % 6, -1):
        | for i, t in enumerate({V}): | for t in {A}[{W}]: | for k in list(numbers):""",
}
# Vectors whose size changes from one trip or branch to the next. Many are only replaced, and never read.
RESIZING = {
    **GRAMMAR,
    "V": """{A} | {A}.copy() | y | {V}[{W}] | {V}[{W}] | y[{W}] | y[{W}] | ({V} + {S}) | {V}[::-1] | table["p"]
        | items[-1] | np.cumsum({V})
        | np.concatenate([{V}, {V}[:2]]) | np.append({V}, {S}) | np.arange({N}) | np.full({N}, {S}) | m[: {N}].ravel()
        | np.repeat({A}[:3], {I} % 3) | np.pad({V}, ({I} % 3, 1)) | np.flatnonzero({V} > {S})
        | ({V} if {B} else {V}) | np.zeros(len({V}), "float32") | np.unique(u[{W}]) | m[: {N}].sum(1)""",
    "S": "1 | 0.5 | t | {I} | y[{J}] | {V}.sum() | len({V}) | ({S} if {B} else {S})",
    "I": """0 | 1 | 2 | -1 | k | i | i | (i + 1) | n | len(numbers) | len({A}) | ({I} + {I}) | ({I} % 3) | int({B})""",
    "W": "{I}: | :{I} | :{I} | {I}:{I} | ::2 | {I}::-1 | 1:4",
    "B": "c | n > 2 | i % 2 == 0 | {I} > {I} | len({A}) > 3 | {S} < {S} | ({A} > {S}).any()",
    "P": """{A} = {V} | {A} = {V} | {A} = {V} | {A} = {V} | {A}, {A} = {A}, {V} | {A} = a[a > {S}] | {A}[{W}] = {S}
        | {A}[{W}] += 1 | t = {S} | k = {I} | table["p"] = {V} | items = [{V}] | items[-1] = {V} | numbers.append({I})
        | numbers = [{I}, {I}] | numbers = numbers[-2:]""",
    "R": "y | z | u",
}
# Any object wherever the syntax allows one, so that most of these programs are nonsense.
NONSENSE = {
    "A": "a | b | k | t | items | table | numbers",
    "V": """{A} | {A} | m | c | None | "ab" | b"a" | -1 | 2.5 | 1j | 10**30 | ... | () | len | int | np | f | range(n)
        | [{V}, {V}] | ({V}, *{V}) | {{V}: {V}} | {{V}, 1} | (lambda e={V}: e) | {V}[{V}] | {V}[{V}:{V}]
        | {V}[{V}, {V}] | ({V} {O} {V})
        | ({V} {O} {V}) | (-{V}) | (not {V}) | ({V} if {V} else {V}) | ({V}).{M}
        | ({V}).{M}({V}) | ({V}).{M}() | {F}({V}) | {F}({V}) | {F}({V}, {V}) | {F}(*{V}) | {F}(**{V})
        | [{V} for e in {V} if {V}] | ({V} for e in {V}) | f"{ {A}!r:>4}" | (t := {V})""",
    "O": "+ | - | * | / | // | % | @ | & | < | == | != | in | is | and | or",
    "M": "T | shape | real | append | pop | get | items | keys | index | sort | copy | sum | update | count | join",
    "F": """len | list | tuple | dict | set | sum | max | sorted | zip | map | iter | next | range | int | float | str
        | round | abs | type | reversed | enumerate | isinstance | getattr | any | np.array | np.stack | math.floor
        | itertools.chain | itertools.islice | {A}""",
    "B": "{V} | c | n > 2",
    "P": """{A} = {V} | {A} = {V} | {A}, {A} = {V} | {A}, *{A} = {V} | {A}[{V}] = {V} | {A}.real = {V} | {A} += {V}
        | {V} | del {A} | del {A}[{V}] | assert {V}, {V} | raise {V}""",
    "L": "for t in {V}: | for i in range(n): | for a, b in {V}:",
}
PRODUCTIONS, RESIZING, NONSENSE = (
    {kind: [text.strip() for text in texts.split("|")] for kind, texts in each.items()}
    for each in (GRAMMAR, RESIZING, NONSENSE)
)
RESULTS = ["a", "b", "d", "x", "m", "k", "t", "i", "items[-1]", "sum(items)", "np.array(numbers)", 'table["p"]']
_files = itertools.count()


def _filled(rng, productions, kind, depth):
    options = [text for text in productions[kind] if depth > 0 or not set(re.findall("{(.)}", text)) - {"A", "T"}]
    template = rng.choice(options or productions[kind])
    return re.sub(r"\{([A-Z])\}", lambda hole: _filled(rng, productions, hole[1], depth - 1), template)


def _block(rng, productions, depth, in_loop, result):
    def text(kind):
        return _filled(rng, productions, kind, rng.choice([1, 2, 2, 3]))

    def inner(in_loop=in_loop):
        return [f"    {line}" for line in _block(rng, productions, depth - 1, in_loop, result)]

    lines = []
    for _ in range(rng.randint(1, 2) + (depth == 2)):
        form = rng.choice(["plain", "plain", "plain", "jump", *["if", "else", "for", "for", "while"] * (depth > 0)])
        if form == "plain":
            lines.append(text("P"))
        elif form == "jump":
            lines += [f"if {text('B')}:", "    " + rng.choice([result, *["break", "continue"] * 2 * in_loop])]
        elif form == "for":
            lines += [text("L"), *inner(True)]
        elif form == "while":
            counter = f"w{depth}"
            lines += [f"{counter} = 0", f"while {counter} < 3 and {text('B')}:", f"    {counter} += 1", *inner(True)]
        else:
            lines += [f"if {text('B')}:", *inner()]
        if form == "else" or (form in ("for", "while") and rng.randint(0, 5) == 5):
            lines += ["else:", *inner()]
    return lines


def program(rng, productions=PRODUCTIONS):
    results, edge = rng.sample(RESULTS, 3), ""
    if "E" in productions:
        edge = f"def edge(r, n):\n    return np.float32({_filled(rng, productions, 'E', 3)})\n"
        results.append(f"edge({_filled(rng, productions, 'R', 3)} * 1.0, n)")
    result = f"return {', '.join(results)}"
    return edge + HEAD + "".join(f"    {line}\n" for line in [*_block(rng, productions, 2, False, result), result])


def defined(source):
    """The function `f` of this source, as if it were in a file."""
    name, source = f"<program {next(_files)}>", f"import itertools, math, random\nimport numpy as np\n{source}"
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    exec(compile(source, name, "exec"), names := {"__name__": "program"})
    return names["f"]
