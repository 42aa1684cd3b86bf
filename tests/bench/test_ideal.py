import pytest

from tests.bench.ideal import Measured, ideal_seconds


def test_two_waves_of_workers_end_with_the_last_tracks_check_and_its_candidates():
    tracks = [Measured(name, 2, is_checked_again=name != "a") for name in "abcdef"]
    assert ideal_seconds(tracks, 0.1, workers=3, checks=2) == pytest.approx(4.3)


def test_a_chain_takes_the_sum_of_its_jobs():
    first = Measured("a", 2, review=0.5, is_checked_again=False)
    second = Measured("b", 3, waits_for=("a",), is_checked_again=False)
    assert ideal_seconds([first, second], 1, workers=3, checks=2, planning=4) == pytest.approx(11.5)


def test_a_millisecond_of_noise_does_not_cost_the_ideal_a_check():
    tracks = [Measured(f"t{number}", 2.006 - number / 1000, 1) for number in range(6)]
    assert ideal_seconds(tracks, 0.5, workers=3, checks=2, planning=1) == pytest.approx(7.5)
