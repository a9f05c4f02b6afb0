from user_files import write  # noqa: F401
