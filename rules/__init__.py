"""The built-in rules. Each module or folder is named after the library that it serves, and loads with it."""

# Read without importing anything; see `np2tf.roles`.
ROLES = {
    "numerical": "numpy random scipy cv2 PIL",
    "in_place": "numpy scipy cv2 heapq bisect operator",
    "opaque": "tensorflow keras tf_keras pandas logging threading multiprocessing concurrent",
}
