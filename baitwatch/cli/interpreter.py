"""Sets up the interpreter and its allocator for a process whose threads work on batches."""

import ctypes
import gc
import os
import sys

# A scoring thread needs the interpreter for a moment after each post. At the default of 5 ms it
# would wait longer for that than the post took, with its core idle.
GIL_SWITCH_S = 0.0002
# At the default of 700, each batch's records would be searched for cycles many times over.
GC_AFTER_OBJECTS = 20_000
# glibc gives each thread a heap of its own, which stays as large as it ever was.
MALLOC_ARENAS = 2
_M_ARENA_MAX = -8


def tune_interpreter() -> None:
    sys.setswitchinterval(GIL_SWITCH_S)
    gc.set_threshold(GC_AFTER_OBJECTS)
    is_ours_to_set = sys.platform == "linux" and "MALLOC_ARENA_MAX" not in os.environ
    if is_ours_to_set and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, MALLOC_ARENAS)
