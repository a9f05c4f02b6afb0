"""Where the time goes: `explain`, `bench`, and the allocator settings."""
