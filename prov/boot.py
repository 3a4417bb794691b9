"""What hooks run, as `python -I -S boot.py ARGS`: the same as `prov ARGS`, without the cost of `site`."""

import gc
import sys

if __name__ == "__main__":
    gc.set_threshold(200_000)  # or else the collector keeps visiting all that the imports make
    sys.path.append(__file__.rsplit("/", 2)[0])
    from prov.__main__ import main

    main()
