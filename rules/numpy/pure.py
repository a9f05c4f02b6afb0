"""What NumPy can run at compile time: all that draws nothing, reads no file and sets no global."""

_OF_ARRAYS = """T all any argmax argmin argpartition argsort astype base byteswap choose clip compress conj conjugate
copy cumprod cumsum data device diagonal dot dtype dumps fill flags flat flatten getfield imag item itemsize mT max mean
min nbytes ndim nonzero partition prod put ravel real repeat reshape round searchsorted setfield shape size sort squeeze
std strides sum swapaxes take to_device tobytes tolist trace transpose var view bit_count is_integer as_integer_ratio
__getitem__ __len__ __contains__"""

PURE = {
    "numpy": """all allclose amax amin angle any append apply_along_axis apply_over_axes arange argmax argmin
        argpartition argsort argwhere around array array2string array_equal array_equiv array_repr array_split array_str
        asanyarray asarray asarray_chkfinite ascontiguousarray asfortranarray asmatrix astype atleast_1d atleast_2d
        atleast_3d average bartlett base_repr binary_repr bincount blackman block bmat bool broadcast broadcast_arrays
        broadcast_shapes broadcast_to busday_count busday_offset busdaycalendar bytes_ can_cast character choose clip
        clongdouble column_stack common_type complex128 complex64 complexfloating compress concatenate convolve copy
        copyto corrcoef correlate count_nonzero cov cross cumprod cumsum cumulative_prod cumulative_sum datetime64
        datetime_as_string datetime_data delete diag diag_indices diag_indices_from diagflat diagonal diff digitize dot
        dsplit dstack dtype ediff1d einsum einsum_path empty empty_like expand_dims extract eye fill_diagonal finfo fix
        flatnonzero flexible flip fliplr flipud float16 float32 float64 floating format_float_positional
        format_float_scientific from_dlpack frombuffer fromfunction fromiter frompyfunc fromstring full full_like
        generic geomspace gradient hamming hanning histogram histogram2d histogram_bin_edges histogramdd hsplit hstack
        i0 identity iinfo imag indices inexact inner insert int16 int32 int64 int8 integer interp intersect1d is_busday
        isclose iscomplex iscomplexobj isdtype isfortran isin isneginf isposinf isreal isrealobj isscalar issubdtype
        iterable ix_ kaiser kron lexsort linspace logspace longdouble longlong mask_indices matrix matrix_transpose max
        may_share_memory mean median meshgrid min min_scalar_type mintypecode moveaxis nan_to_num nanargmax nanargmin
        nancumprod nancumsum nanmax nanmean nanmedian nanmin nanpercentile nanprod nanquantile nanstd nansum nanvar
        ndarray ndim ndindex nonzero number object_ ones ones_like outer packbits pad partition percentile piecewise
        place poly poly1d polyadd polyder polydiv polyfit polyint polymul polysub polyval prod promote_types ptp put
        put_along_axis putmask quantile ravel ravel_multi_index real real_if_close recarray record repeat require
        reshape resize result_type roll rollaxis roots rot90 round row_stack searchsorted select setdiff1d setxor1d
        shape shares_memory signedinteger sinc size sort sort_complex split squeeze stack std str_ sum swapaxes take
        take_along_axis tensordot tile timedelta64 trace transpose trapezoid tri tril tril_indices tril_indices_from
        trim_zeros triu triu_indices triu_indices_from typename ufunc uint16 uint32 uint64 uint8 ulonglong union1d
        unique unique_all unique_counts unique_inverse unique_values unpackbits unravel_index unsignedinteger unstack
        unwrap vander var vdot vectorize void vsplit vstack where zeros zeros_like""",
    "numpy.ndarray": _OF_ARRAYS,
    "numpy.generic": _OF_ARRAYS,
    "numpy.dtype": "*",
    "numpy.ufunc": "__call__ accumulate at outer reduce reduceat resolve_dtypes",
    "numpy.char": "*",
    "numpy.dtypes": "*",
    "numpy.fft": "*",
    "numpy.linalg": "*",
    "numpy.strings": "*",
    "numpy.lib": "NumpyVersion",
    "numpy.lib.*": "__getitem__",
    "numpy.lib.array_utils": "normalize_axis_index normalize_axis_tuple",
    "numpy.lib.recfunctions": "*",
    "numpy.lib.scimath": "*",
    "numpy.lib.stride_tricks": "*",
    "numpy.ma": """absolute add all allclose allequal alltrue amax amin angle anom any append apply_along_axis
        apply_over_axes arange arccos arccosh arcsin arcsinh arctan arctan2 arctanh argmax argmin argsort around array
        asanyarray asarray atleast_1d atleast_2d atleast_3d average bitwise_and bitwise_or bitwise_xor bool_ ceil choose
        clip clump_masked clump_unmasked column_stack common_fill_value compress compress_cols compress_nd
        compress_rowcols compress_rows compressed concatenate conjugate convolve copy corrcoef correlate cos cosh count
        count_masked cov cumprod cumsum default_fill_value diag diagflat diagonal diff divide dot dstack ediff1d empty
        empty_like equal exp expand_dims fabs filled fix_invalid flatnotmasked_contiguous flatnotmasked_edges
        flatten_structured_array floor floor_divide fmod frombuffer fromflex fromfunction getdata getmask getmaskarray
        greater greater_equal hsplit hstack hypot identity ids in1d indices inner intersect1d is_mask is_masked isin
        isMaskedArray left_shift less less_equal log log10 log2 logical_and logical_not logical_or logical_xor make_mask
        make_mask_descr make_mask_none mask_cols mask_or mask_rowcols mask_rows masked_all masked_all_like masked_equal
        masked_greater masked_greater_equal masked_inside masked_invalid masked_less masked_less_equal masked_not_equal
        masked_object masked_outside masked_values masked_where MaskedArray MaskType max maximum maximum_fill_value mean
        median min minimum minimum_fill_value multiply mvoid ndim negative nonzero not_equal notmasked_contiguous
        notmasked_edges ones ones_like outer polyfit power prod product ptp put putmask ravel remainder repeat reshape
        resize right_shift round_ setdiff1d setxor1d shape sin sinh size sometrue sort sqrt squeeze stack std subtract
        sum swapaxes take tan tanh trace transpose union1d unique vander var vstack where zeros zeros_like""",
    "numpy.ma.MaskedArray": "anom compressed count filled ptp",
    "numpy.matrix": "getA getA1 getH getI getT ptp",
    "numpy.poly1d": "__call__ deriv integ",
    "numpy.polynomial": "Chebyshev Hermite HermiteE Laguerre Legendre Polynomial",
    "numpy.polynomial.*": """__call__ basis cast convert copy cutdeg degree deriv fit fromroots identity integ linspace
        mapparms roots trim truncate""",
    "numpy.polynomial.chebyshev": "*",
    "numpy.polynomial.hermite": "*",
    "numpy.polynomial.hermite_e": "*",
    "numpy.polynomial.laguerre": "*",
    "numpy.polynomial.legendre": "*",
    "numpy.polynomial.polynomial": "*",
    "numpy.polynomial.polyutils": "*",
    "numpy.rec": "array fromarrays fromrecords",
}
