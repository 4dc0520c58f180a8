"""Each route reads its request into core types, asks the core, and words a typed answer."""
