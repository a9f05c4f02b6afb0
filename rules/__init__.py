"""The built-in rules. Each module or folder is named after the library that it serves, and loads with it."""
