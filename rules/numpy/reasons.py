"""Why each public NumPy name that has no rule has none. Some names exist only in some versions or on some platforms."""

REASONS = {
    "A constant: used as it is.": """
        False_ ScalarType True_ e euler_gamma inf little_endian nan newaxis pi sctypeDict typecodes
        linalg.LinAlgError""",
    "A type: use it as a dtype, in `isinstance` or with `np.issubdtype`.": """
        complexfloating flatiter floating generic inexact integer ndarray number signedinteger ufunc unsignedinteger""",
    "Works on constants only, and runs at compile time.": """
        dtype einsum_path finfo iinfo isdtype issubdtype min_scalar_type mintypecode promote_types typename""",
    "A namespace. Its functions that have no rule work on constants only.": """
        core dtypes emath exceptions fft lib linalg polynomial random typing""",
    "TensorFlow has no dtype like it.": """
        clongdouble complex192 complex256 float96 float128 longdouble object_ void flexible""",
    "Files: read them with `tf.io`, or outside the function.": """
        fromfile fromregex genfromtxt load loadtxt memmap save savetxt savez savez_compressed""",
    "Dates and times have no TensorFlow dtype. Works on constants only.": """
        busday_count busday_offset busdaycalendar datetime64 datetime_as_string datetime_data is_busday isnat
        timedelta64""",
    "Arrays of fixed-width strings have no TensorFlow dtype. Works on constants only.": """
        bytes_ char character fromstring str_ strings""",
    "Deprecated, and gone from NumPy 2.4. Write `np.isin` and `np.trapezoid`.": """
        in1d trapz""",
    "Printing and formatting.": """
        array2string array_repr array_str base_repr binary_repr format_float_positional format_float_scientific
        get_printoptions info printoptions set_printoptions show_config show_runtime""",
    "A subclass of ndarray, with arithmetic of its own. Use plain arrays.": """
        asmatrix bmat ma matrix rec recarray record""",
    "Depends on where an array lies in memory, which a tensor does not show.": """
        from_dlpack isfortran may_share_memory shares_memory""",
    "An iterator over memory, or over Python objects. Use a `for` loop or `np.vectorize`.": """
        broadcast frompyfunc nditer nested_iters""",
    "A setting of the process, which a graph cannot read or change.": """
        getbufsize geterr geterrcall setbufsize seterrcall""",
    "Accepted, though a graph never warns of a floating-point error.": "errstate seterr",
    "Works on constants only: the order and the dtype of the roots depend on LAPACK.": "roots",
    "A tool for building or testing.": """
        ctypeslib f2py get_include test testing""",
}
