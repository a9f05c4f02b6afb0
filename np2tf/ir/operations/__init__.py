"""Operations: library calls that stay whole until the passes have folded crops into them and chosen their form."""

from np2tf.ir.operations.base import Operation
from np2tf.ir.operations.boxes import fill_box
from np2tf.ir.operations.capacity import Ladder, capacity
from np2tf.ir.operations.colours import join_channels
from np2tf.ir.operations.filtering import correlate
from np2tf.ir.operations.gathering import flat_with_room
from np2tf.ir.operations.pasting import paste
from np2tf.ir.operations.ranks import select_ranks
from np2tf.ir.operations.resampling import resample
from np2tf.ir.operations.sampling import Border, Interpolation, inside_index, saturate, tap_weights, weighted_sum
from np2tf.ir.operations.taps import Rounding, Taps
from np2tf.ir.operations.warping import warp

# fmt: off
__all__ = [
    "Border", "Interpolation", "Ladder", "Operation", "Rounding", "Taps", "capacity", "correlate", "fill_box",
    "flat_with_room", "inside_index", "join_channels", "paste", "resample", "saturate", "select_ranks", "tap_weights",
    "warp", "weighted_sum",
]
# fmt: on
