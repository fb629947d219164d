"""Times the examples beside the vendor's libraries and other compilers."""
