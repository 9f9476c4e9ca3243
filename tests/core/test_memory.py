import gc

from core_samples import changed, search_arrays

from transitsig.noise.bins import Bins
from transitsig.simulation import make_planet, simulate


def live_bins():
    return sum(isinstance(each, Bins) for each in gc.get_objects())


def test_a_search_frees_its_arrays_without_a_collection():
    """A worker searches thousands of stars, and the command rarely collects."""
    star = simulate("tess", seed=1)
    stars = [star, changed(star, make_planet(3.3, 2000, star.time[0] + 1))]
    search_arrays(stars[1])  # compiling leaves cycles of its own
    gc.collect()
    before = live_bins()
    gc.disable()
    try:
        for each in stars:
            search_arrays(each)
        assert live_bins() == before
    finally:
        gc.enable()
