"""Every pass, in order. The tests verify the IR after each."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Sequence

from np2tf.ir.program import Program
from np2tf.ir.verify import InvalidIR, verify
from np2tf.passes.alike_arms import join_alike_arms
from np2tf.passes.batching import add_batch_axis
from np2tf.passes.buckets import work_in_buckets
from np2tf.passes.canvases import read_through_canvases
from np2tf.passes.channel_order import reverse_channels_late
from np2tf.passes.cheap_arms import select_cheap_arms
from np2tf.passes.common_checks import hoist_common_checks
from np2tf.passes.crops import crop_to_one_position, expose_crops
from np2tf.passes.early_draws import draw_sizes_early
from np2tf.passes.early_warps import warp_in_arms
from np2tf.passes.fences import fence
from np2tf.passes.fitting import fit_ladders
from np2tf.passes.flips import expose_flips
from np2tf.passes.float_mosaics import paste_bytes_first
from np2tf.passes.footprints import crop_to_footprints
from np2tf.passes.framing import gather_frames_by_runs
from np2tf.passes.fusion import fuse, lift_checks
from np2tf.passes.interfaces import narrow_interfaces
from np2tf.passes.joined_tiles import paste_joined_resizes
from np2tf.passes.late_floats import turn_bytes_first
from np2tf.passes.layouts import pack_pixels
from np2tf.passes.lengths import fix_drawn_lengths
from np2tf.passes.long_sorts import sort_by_counting
from np2tf.passes.lowering import lower_batched, lower_for_batching, lower_for_xla, lower_to_reference
from np2tf.passes.masking import keep_masks
from np2tf.passes.mosaics import paste_what_is_read
from np2tf.passes.narrowing import narrow_floats
from np2tf.passes.noise import expose_noise
from np2tf.passes.optional_resizes import resize_without_branches
from np2tf.passes.outline import outline
from np2tf.passes.padding import expose_padding, pad_without_branches
from np2tf.passes.pasted_resizes import give_pasted_resizes_room
from np2tf.passes.plain_forms import choose_plain_forms
from np2tf.passes.planes import split_planes
from np2tf.passes.precision import merge_precisions
from np2tf.passes.prefetching import prefetch_inputs
from np2tf.passes.retries import finish_after_retries
from np2tf.passes.simplify import simplify
from np2tf.passes.sinking import sink_scalars
from np2tf.passes.slabs import split_slabs
from np2tf.passes.switches import merge_switches, sink_into_arms, sink_uneven_work
from np2tf.passes.tabulating import inline_tables, tabulate
from np2tf.passes.turns import turn_after_loops
from np2tf.passes.uneven_turns import turn_after_branches
from np2tf.passes.usual_shapes import branch_on_usual_shapes
from np2tf.passes.warped_files import crop_before_warps
from np2tf.passes.windows import fold_windows
from np2tf.passes.xla_forms import choose_xla_forms

Pass = Callable[[Program], Program]

VERIFY = bool(os.environ.get("NP2TF_VERIFY"))


def after_evaluation(float32: bool) -> list[Pass]:
    """Operations are still whole. Every function that is generated starts from the result."""
    return [merge_switches, narrow_floats if float32 else simplify]


# The function for one sample follows the source line for line, so nothing moves.
FOR_READING: list[Pass] = [lower_to_reference]

# First, if folding alone would leave work that XLA cannot take.
SPECIALISING: list[Pass] = [branch_on_usual_shapes]

# Before a pipeline is cut into stages, as a crop that has moved into the decoder changes where the cut is best.
FOLDING: list[Pass] = [
    hoist_common_checks,
    join_alike_arms,
    finish_after_retries,
    keep_masks,
    expose_noise,
    fix_drawn_lengths,
    split_slabs,
    draw_sizes_early,
    sink_uneven_work,
    pad_without_branches,
    warp_in_arms,
    paste_bytes_first,
    paste_joined_resizes,
    resize_without_branches,
    paste_what_is_read,
    expose_padding,
    turn_after_loops,
    turn_bytes_first,
    expose_flips,
    turn_after_branches,
    expose_crops,
    crop_to_one_position,
    give_pasted_resizes_room,
    read_through_canvases,
    crop_to_footprints,
    crop_before_warps,
    fold_windows,
    reverse_channels_late,
]

_FUSING: list[Pass] = [
    lift_checks,  # so that they do not cut fused code in pieces
    fuse,
    pack_pixels,  # only what was fused
    choose_xla_forms,  # last, as what is worth storing depends on all the rest
]


def for_sample_stage(jit: bool) -> list[Pass]:
    if not jit:
        return [sort_by_counting, lower_to_reference, tabulate, choose_plain_forms]
    arranging = [split_planes, work_in_buckets, select_cheap_arms]
    lowering = [*arranging, lower_for_xla, fit_ladders, gather_frames_by_runs, inline_tables, tabulate, *_FUSING]
    return [sort_by_counting, *lowering, prefetch_inputs, choose_plain_forms]


def for_batch(batch_size: int | None, padded: bool, jit: bool) -> list[Pass]:
    batch = functools.partial(add_batch_axis, batch_size=batch_size, padded=padded, jit=jit)
    fusing = _FUSING if jit else []
    if not batch_size or not jit:
        return [lower_to_reference, tabulate, sink_into_arms, batch, simplify, *fusing]
    # A pipeline's own. Any other batch function is read, and may be exported.
    return [lower_for_batching, tabulate, sink_into_arms, batch, lower_batched, simplify, sort_by_counting, *fusing]


# On the way to source text. The first makes a copy. None after it may rebuild it: the builder would undo their work.
FINISHING: list[Pass] = [sink_scalars, merge_precisions, fence, narrow_interfaces, outline]


def run_passes(program: Program, passes: Sequence[Pass]) -> Program:
    for transform in passes:
        before, program = program, transform(program)
        if VERIFY and (program is not before or transform in FINISHING):
            try:
                verify(program.body)
            except InvalidIR as error:
                raise InvalidIR(f"after {getattr(transform, 'func', transform).__name__}: {error}") from error
    return program
