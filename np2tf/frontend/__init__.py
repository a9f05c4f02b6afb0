"""The partial evaluator: walks the syntax tree with values that are known now or only at run time."""
