"""Python regions: whole calls or statements that real Python runs, while all around them is compiled.

Only arrays, numbers, text and containers of them cross a region's edge. A region starts as one call or statement, and
whenever something else would have to cross, it grows and the function is evaluated again.
"""
