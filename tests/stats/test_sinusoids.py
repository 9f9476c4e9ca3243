import math

import numpy as np
import pytest

from transitsig.cli.group import run
from transitsig.stats.sinusoids import find_sinusoids

TIME = np.delete(0.02 * np.arange(700), np.s_[300:340])
BAND = (0.15, 25)


def red_noise(rng, knee):
    frequency = np.fft.rfftfreq(4096, 0.02)[1:]
    shape = np.sqrt(np.r_[0, 1 + (knee / frequency) ** 2])
    return np.fft.irfft(np.fft.rfft(rng.normal(size=4096)) * shape)[
        np.rint(TIME / 0.02).astype(int)
    ]


def wave(frequency, amplitude, peak):
    return amplitude * np.cos(2 * np.pi * frequency * (TIME - peak))


def find(values, count):
    return find_sinusoids(TIME, values, np.ones(len(TIME)), BAND, count)


@pytest.mark.parametrize("knee", [0, 3])
def test_noise_is_not_significant_whatever_its_colour(knee):
    rng = np.random.default_rng(knee)
    p_values = np.exp([find(red_noise(rng, knee), 1)[0].log_p_value for _ in range(60)])
    assert p_values.min() > 1e-3
    assert (p_values < 0.1).mean() < 0.2
    assert 0.25 < (p_values < 0.5).mean() < 0.7


def test_faint_fast_sinusoid_outranks_large_slow_noise():
    first, *others = find(red_noise(np.random.default_rng(0), 5) + wave(17.3, 0.7, 7.01), 3)
    assert first.log_p_value < math.log(1e-8)
    assert first.frequency == pytest.approx(17.3, abs=3 * first.frequency_err)
    assert first.amplitude == pytest.approx(0.7, abs=0.17)
    assert math.cos(2 * math.pi * 17.3 * (first.time_of_maximum - 7.01)) > 0.9
    assert min(other.log_p_value for other in others) > math.log(0.01)
    assert max(other.amplitude for other in others) > first.amplitude


def test_sinusoids_without_noise():
    found = find(3 + wave(4.1, 1, 0) + wave(11.7, 0.01, 0), 2)
    assert sorted(each.frequency for each in found) == pytest.approx([4.1, 11.7], abs=1e-3)
    assert all(-math.inf < each.log_p_value < -50 for each in found)


@pytest.fixture
def star(tmp_path):
    flux = 1 + 1e-4 * red_noise(np.random.default_rng(1), 1) + wave(2.5, 3e-4, 0)
    np.savetxt(
        tmp_path / "star.csv", np.c_[TIME, flux], "%.9f", ",", header="time,flux", comments=""
    )
    return str(tmp_path / "star.csv")


def rows(capsys):
    header, *lines = (line.split() for line in capsys.readouterr().out.splitlines())
    return [dict(zip(header, map(float, line), strict=True)) for line in lines]


def test_command_lists_the_sinusoid_first(star, capsys):
    assert run(["periodogram", star, "--count", "2"]) == 0
    first, second = rows(capsys)
    assert first["period_days"] == pytest.approx(0.4, abs=1e-3)
    assert first["amplitude_ppm"] == pytest.approx(300, abs=20)
    assert first["sigma"] > 8 > 3 > second["sigma"]


@pytest.mark.parametrize("limits", [(0.05, 0.3), (0.401, 0.4011), (7, 13.9)])
def test_command_honours_period_limits(star, capsys, limits):
    assert run(["periodogram", star, f"--period-min={limits[0]}", f"--period-max={limits[1]}"]) == 0
    assert all(limits[0] <= row["period_days"] <= limits[1] for row in rows(capsys))


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--period-max=50", "span only"),
        ("--period-min=9", "no periods"),
        ("--period-min=1e-6", "cycles"),
        ("--period-min=-1", "period_min"),
    ],
)
def test_command_refuses_impossible_limits(star, capsys, option, cause):
    assert run(["periodogram", star, option]) == 2
    assert cause in capsys.readouterr().err


def test_command_finds_the_harmonics_of_a_real_planet(real_data, capsys):
    assert run(["periodogram", str(real_data / "kepler-10")]) == 0
    harmonics = [0.837495 / row["period_days"] for row in rows(capsys) if row["sigma"] > 5]
    assert len(harmonics) >= 3
    assert harmonics == pytest.approx(np.rint(harmonics), abs=0.002)
