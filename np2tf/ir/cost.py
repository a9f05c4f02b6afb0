"""The cost model: rough amounts of work, and every threshold by which a pass chooses between equivalent forms.

Work is counted in additions of one element, which take about 0.4 ns. No figure here changes a result.
"""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from np2tf.ir.core import Node, Region, Size, Value

# Sizes that are not known.
NOMINAL_SIZE = 256  # stands in for a size that has no bound
BOUNDED = 1 << 24  # a size that may reach this has no useful bound
NOMINAL_SIDE = 704  # of an image, when it matters that it may be large
RESCALED_SIDE = 1024  # likewise, of the buffer for one that is scaled by a drawn factor

# Fixed costs.
DISPATCH = 4_000  # of one op outside XLA
NOMINAL_BATCH = 500  # samples that share a dispatch, when their work is compared
LOOP_TRIP = 100
NEGLIGIBLE_DISPATCH = 10 * DISPATCH  # work for each op that hides its fixed cost
FUSED_DISPATCH = 0.05  # as a share of one outside XLA, where several ops make one kernel
WORTH_FUSING = 0 if os.environ.get("NP2TF_ALWAYS_FUSE") else 100 * DISPATCH  # a call into XLA, and compiling it
SAMPLE_FUSING = 0.4  # of that, for a stage that runs on each sample, and so pays for compiling sooner

# Stages.
LARGE_SAMPLE = 40_000  # elements. From here, a sample's work hides the cost of a call, and is best done in the cache
WORTH_A_SAMPLE_CALL = 4  # work for each element of a large sample's results
WORTH_A_COPY = 3  # times that, where a batch function would write straight into the batch
WORTH_A_SAMPLE_COPY = 1 << 18  # bytes, which take as long to copy as a call for one sample does
LARGE_RESULTS = 1 << 21  # bytes of one sample, from which fewer samples are worked on at once
LARGE_VOLUME = 1 << 18  # elements
WORTH_A_SECOND_FORM = 3  # work for each element on unknown sizes, for which the usual sizes get code of their own
WORTH_A_STAGE = 200  # work for one sample
CACHED_BYTES = 1 << 21  # of the largest intermediate in a part of a batch
PAYS_FOR_COPY, PAYS_FOR_COPY_POOLED = 1 / 3, 6  # intermediates, as a multiple of the results
FEWEST_ROWS = 4  # in a part

# Branches in a batch.
MOVING, MOVING_FUSED = 6, 14  # for each element taken out of the batch and put back; fused arithmetic is cheaper still
CHUNKS_IN_A_BATCH = 8
BUSY_CHUNK = 100 * DISPATCH
SMALLEST_CHUNK, USUAL_CHUNK = 2, 16  # rows, or iterations of a loop
WORTH_SINKING = 1024  # elements of a value that is computed in the arms that use it

# Padding to a static shape.
WORTH_A_WINDOW = 0.75  # the largest share of an uneven image that is computed in place of all of it
LARGEST_STATIC_EXTENT = 16_384  # past this, padding to the bound wastes more than a static shape gains
MOST_SPARE_LENGTH = 4  # the greatest of a drawn length, over its least, for it to be padded to that
WORTH_A_BUCKET = 6  # work for each element of an uneven image
ANOTHER_RUNG = 0.2  # the share of the work that it must save, to pay for one more compilation
SHARE_AT_A_LIMIT = 0.2  # of the sample files. If so many have the largest size, no other is likely to be larger
UNSEEN_SPREAD = 0.3  # else, how far past the largest another may be, as a share of that one's lead over the median
MOST_STEADY_CAPACITIES = 4  # in one fused function: those of one resize
LINES_AT_ONCE = 64  # of an image whose height is known only at run time
TILE = 160  # pixels a side, in which a box of drawn size is written
RESIZED_TILE = 128  # likewise, if each pixel of a tile has to be computed
SPARE_LINES = 2  # that such a tile may read, past its own number, for each to be resized only once
WORTH_LINES = 1 << 18  # pixels of a whole resize, which pay for compiling that form too
MOST_LINES_EACH = 1.7  # lines of a source for each new one. Up to this, all are resized, and no pixel is read twice
WORTH_FEWER_LINES = 1.2  # likewise, from which a crop that has fewer gets a form of its own
NOISY_TILE = 64  # likewise, if each has to be drawn
WORTH_TILES, SPARE_FOR_TILES = 1 << 19, 9  # room for a resize, in pixels and over the least that it may need
LONGEST_PADDED_LIST = 1024  # items that a loop carries

# Constants.
LARGEST_WINDOWS = 1 << 22  # positions of sliding windows that are worked out while compiling

# Loops.
SCATTERED_INDEX = 48  # one index of a scatter that writes a window, in elements of the select that it replaces
SCATTERED_PLACE = 48  # of a box, in places of the mask that would serve up to 31 boxes
CROSSING = 2  # likewise, to find whether a line crosses a box
SMALLEST_BOX = 16  # places. Fewer are scattered one by one, even if they all get one colour
SMALLEST_PATCH = 400  # pixels. From here, a loop's writes are tiles, and not one scatter after it
MEMORY_MULTIPLE = 64  # a vectorised loop holds at most this many times its largest input or result
FEW_TRIPS = 4  # are unrolled; if they stay a loop, too few to gain from working out their small values together
MOST_IMAGES_APART = 9  # of uneven sizes, that a loop makes. Each is compiled by itself, and none is padded
MOST_PADDED_TRIPS = 32  # that are all made, and masked, where only their number is drawn
WORTH_A_LOOP = 150  # nodes in each of a few iterations, which would else be compiled one by one
ALWAYS_FITS = 1 << 16  # elements
SMALL_ITERATION = 64  # elements: worth computing apart from the state that a loop carries

# Forms for XLA.
MOST_CHANNELS = 4  # a last axis up to this long does not vectorise, and is unrolled
SHORTEST_RUN = 16  # elements that are worth moving as one row
MOST_SLABS = 8  # along a first axis, that are kept apart while they are written
LARGE_ARRAY = 4096  # elements. Smaller work keeps its plain form
LONG_SIGNAL = 2048  # elements along a last axis
SHARED_VECTOR = 16_384  # elements. From here, XLA may split the work on a vector among threads
MOST_THREADS = 64  # that it is likely to split it among
VECTOR_LANES = 64  # elements side by side in a folded reduction
SUMMED_PARTS = 8  # of an array that is larger than the cache
SUMMED_ROW = 512  # bytes side by side in a sum
LONGEST_UNROLLED_REDUCTION = 24
REDUCED_AT_ONCE = 32  # elements, which XLA reduces in one kernel
MOST_UNROLLED_TAPS = 4  # of a resampling whose count of taps is a run-time value
TAPS_AT_ONCE = 2  # in each trip of the loop over the rest. Four run no faster, and take longer to compile
USUAL_TAPS = 3  # of more than those: so many are added before the loop, which then seldom runs
WORTH_A_FRAME = 8  # pixels that are copied for each that a warp of floats computes
MOST_UNROLLED_FIXED_TAPS = 12
FEW_DRAWS = 512  # by rejection, for which a few more rounds of all cost less than leaving XLA
CACHE_LINE, CLASHING_STRIDE = 64, 512  # bytes. With rows a multiple of this long, a column overflows the cache
WORTH_A_FETCH = 8  # bytes of an input that are brought into the cache for each pixel that is gathered from it
DEAR_TO_COPY = 1 << 21  # bytes
CHEAP_TO_REPEAT = 10  # work for each element of floats, which costs less than writing them out and reading them
WORTH_A_STORE = 6  # work saved for each element
FEWEST_STORED_READS = 1 << 13  # each store is one more kernel to compile
SHARED_WORK = 0.4  # what counts of the work that several kernels repeat: it vectorises, and needs no memory
SCALAR_PENALTY = 0.5  # of the work, lost where it is not vectorised

# Selection by rank.
WORTH_COUNTING = 4096  # bytes in a lane
WORTH_BIT_PLANES = 32_768  # elements in all lanes, which pay for compiling the search
SHORTEST_BIT_PLANE = 64  # elements in a lane
SELECTED_OF_A_VECTOR, SELECTED_OF_A_ROW = 2 / 3, 1 / 2  # the most that is worth selecting before it is sorted

# Sorting.
FEWEST_COUNTED_KEYS = 8192  # in all lanes, which pay for the many ops of a sort by counting
SHORTEST_COUNTED_LANE = 1024

# Tables of 256 entries.
WORTH_A_TABLE = 8  # work in one step: a power, a logarithm and the like
CHEAPER_THAN_A_TABLE = 8  # work in all the steps that made it
DEARER_THAN_A_TABLE = 12  # work in all the steps from an argument's bytes to bytes again


@contextmanager
def at_any_size(per_sample: bool = False) -> Iterator[None]:
    """For tests: small arrays get the forms that only pay on large ones. `per_sample` has pipelines do so too."""
    names = [
        "WORTH_FUSING",
        "LARGE_ARRAY",
        "LONG_SIGNAL",
        "SCATTERED_INDEX",
        "WORTH_A_LOOP",
        "FEWEST_STORED_READS",
        "FEWEST_COUNTED_KEYS",
        "SHORTEST_COUNTED_LANE",
        *["LARGE_SAMPLE", "WORTH_A_SAMPLE_CALL"] * per_sample,
    ]
    usual = {name: globals()[name] for name in names}
    globals().update(dict.fromkeys(names, 0))
    try:
        yield
    finally:
        globals().update(usual)


def likely(size: Size) -> float:
    if not isinstance(size, Value):
        return size
    return size.interval[1] if size.interval[1] < BOUNDED else NOMINAL_SIZE


def is_bounded(size: Size) -> bool:
    return not isinstance(size, Value) or size.interval[1] < BOUNDED


def likely_area(sides: Iterable[Size], unbounded: int = NOMINAL_SIDE) -> float:
    """Of an image or a box, where a side without a bound may be large."""
    return math.prod(likely(side) if is_bounded(side) else unbounded for side in sides)


def elements(value: Value) -> float:
    return math.prod(map(likely, value.shape))


def fewest_elements(value: Value) -> float:
    return math.prod(max(size.interval[0], 0) if isinstance(size, Value) else size for size in value.shape)


def unit_cost(node: Node) -> float:
    """For one element."""
    return node.primitive.unit_cost(node)


def node_cost(node: Node) -> float:
    return node.primitive.work(node) + (0 if node.regions else DISPATCH / NOMINAL_BATCH)


def region_cost(region: Region) -> float:
    return sum(map(node_cost, region.nodes))
