"""The toolkit under its former names."""

from np2tf.ruleapi import toolkit

PaddingKernel, axis_index = toolkit.PaddingKernel, toolkit.axis_index
picked = toolkit.take_along
spread = toolkit.broadcast_sizes
larger = toolkit.larger_size
smaller = toolkit.smaller_size
counting = toolkit.index_range
part = toolkit.slice_along
padded = toolkit.pad_along
resized = toolkit.fit_along
shaped = toolkit.reshape_to
moved = toolkit.move_axis
along = toolkit.apply_along
known = toolkit.constant_of
inexact = toolkit.inexact_dtype
run = toolkit.run_kernel
on_axis = toolkit.align_to_axis
