from pathlib import Path

import pytest
from astropy import units
from astropy.io import fits
from astropy.table import MaskedColumn, Table
from hypothesis import given
from hypothesis import strategies as st

from transitsig.core.errors import InputError, SettingsError
from transitsig.core.settings import Settings
from transitsig.survey.stars import SurveyStar
from transitsig.survey.target_list import read_targets


@pytest.fixture
def read(tmp_path):
    (tmp_path / "a b.fits").touch()
    (tmp_path / "c.fits").touch()

    def read(text, settings=Settings(alpha=0.05)):  # noqa: B008
        (tmp_path / "list.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_targets(tmp_path / "list.txt", settings)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "a b.fits\nTIC 12\n",
        "\ufeffa b.fits\r\n\r\n  TIC 12  ",
        "a b.fits\rTIC 12\r",
        '# my stars\n"a b.fits"\nTIC 12  # bright\n',
        "# target\na b.fits\ntic12\n./a b.fits\nTIC 12\n",
        "Target\na b.fits\nTIC 12\n",
        "target,\na b.fits,\n,\nTIC 12,\n",
        "target\na b.fits\ntarget\nTIC 12\n\nTotal: 2 stars\n",
        "target,input\n,a b.fits\n,TIC 12\nTOTAL,2\n",
    ],
)
def test_a_list_gives_each_star_once_however_it_was_saved(read, tmp_path, text):
    assert [star.inputs for star in read(text)] == [(str(tmp_path / "a b.fits"),), ("TIC 12",)]


@pytest.mark.parametrize(
    "text",
    [
        "target,stellar_radius,alpha\nTIC 1,0.5,\nTIC 2,,0.1\n",
        "\ufeffName;Stellar Radius;ALPHA\r\nTIC 1;0.5;\r\n;;\r\nTIC 2;;0.1\r\n",
        "target\tstellar-radius\talpha\nTIC 1\t0.5\nTIC 2\tNaN\t0.1\n",
        'My target stars\n\n"target", "stellar_radius", "alpha"\nTIC 1, 0.5,\nTIC 2, , 0.1',
        'target,remarks,stellar_radius,alpha\nTIC\xa01,"two\nlines",0.5,\nTIC 2,,,0.1',
        ",target,stellar_radius,alpha,notes\n0,TIC 1,0.5,,dim\n1,TIC 2,,0.1,\n",
        '# target stellar_radius alpha\n"TIC 1"  0.5  nan\nTIC2   nan  0.1\n',
        "target;stellar_radius;alpha\nTIC 1;0,5;\nTIC 2;;0,100\nTotal;0,5;0,1\n",
        "target,stellar_radius,alpha\nTIC 1,0.5,\ntarget,stellar_radius,alpha\nTIC 2,-,0.1\n",
    ],
)
def test_a_table_sets_each_stars_values_however_it_was_saved(read, text):
    assert [(s.inputs, s.settings.stellar_radius, s.settings.alpha) for s in read(text)] == [
        (("TIC 1",), 0.5, 0.05),
        (("TIC 2",), None, 0.1),
    ]


@pytest.mark.parametrize("suffix", ["ecsv", "fits", "xml", "parquet"])
def test_a_table_with_units_is_converted(tmp_path, suffix):
    density = MaskedColumn([1.41, 0], mask=[False, True], unit=units.g / units.cm**3)
    table = Table({"target": ["TIC 1", "TIC 22"], "stellar_density": density})
    table["duration_max"] = [0.5, 1] * units.day
    table.write(tmp_path / f"list.{suffix}", format="votable" if suffix == "xml" else None)
    one, two = read_targets(tmp_path / f"list.{suffix}", Settings())
    assert one.settings.stellar_density == pytest.approx(1, rel=1e-3)
    assert (one.name, one.settings.duration_max, two.settings.stellar_density) == (
        "TIC 1",
        12,
        None,
    )


def test_a_star_may_be_called_total(read):
    assert [star.name for star in read("target,input\nTotal,c.fits\nSum,TIC 3")] == ["Total", "Sum"]


def test_rows_of_one_name_are_one_stars_files(read):
    (star,) = read('target,file,mask\nMira,a b.fits,"3, 1, 2 5,1,2"\nMira,c.fits,"3,1,2 5,1,2"\n')
    assert [Path(name).name for name in star.inputs] == ["a b.fits", "c.fits"]
    assert (star.name, star.renamed) == ("Mira", True)
    assert star.settings.mask == ((3, 1, 2), (5, 1, 2))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n", "holds no targets"),
        ("TIC 1".encode("utf-16"), "save the list of targets as UTF-8"),
        ("target,stelar_radius\nTIC 1,1", "line 2: unknown setting .* did you mean stellar_radius"),
        ("target;stellar_radius\nTIC 1;1,500", "line 2: stellar_radius: the comma in '1,500'"),
        ("target,stellar_radius\nTIC 1,1,5", "line 2: 3 cells under 2 headings"),
        ("target alpha\nTIC 1 0.1", "line 2: 3 cells under 2 headings"),
        ("target,alpha\nTIC 1,0.1\nTIC 1,0.2", "line 3: TIC 1 is listed earlier with other"),
        ("target,alpha\n,0.1", "line 2: this row has neither a target nor an input"),
        ('target,notes\nTIC 1,"open\nTIC 2,', "line 2: check its double quotes"),
        ("target,name\nTIC 1,b", "two columns give target"),
        ("time,flux\n1,1", "line 1: not one path or name"),
        ("1.5 0.99\n1.6 1.01", "line 1: not one path or name"),
    ],
)
def test_a_doubtful_list_is_refused_with_its_line(read, text, message):
    with pytest.raises((InputError, SettingsError), match=message):
        read(text)


def test_a_relative_path_may_start_here_unless_that_is_ambiguous(read, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    Path("d.fits").touch()
    assert read("d.fits")[0].inputs == (str(tmp_path / "here" / "d.fits"),)
    Path("c.fits").touch()
    with pytest.raises(InputError, match="give its full path"):
        read("c.fits")


def test_a_folder_is_grouped_by_the_identifiers_in_its_headers(tmp_path):
    (tmp_path / "sector2").mkdir()
    (tmp_path / "sector2" / "loop").symlink_to(tmp_path)
    for name, number in {"x.fits": 7, "y.fits.gz": 8, "sector2/y.fits": 7}.items():
        header = fits.Header({"TELESCOP": "TESS", "TICID": number})
        fits.PrimaryHDU(header=header).writeto(tmp_path / name)
    for name in ("broken.fits", "._x.fits", "README.txt"):
        (tmp_path / name).write_text("no")
    stars = read_targets(tmp_path, Settings())
    assert {s.name: [str(Path(f).relative_to(tmp_path)) for f in s.inputs] for s in stars} == {
        "TIC 7": ["x.fits", "sector2/y.fits"],
        "TIC 8": ["y.fits.gz"],
        "broken.fits": ["broken.fits"],
    }


@given(st.text() | st.text("./\\a\0~", max_size=400))
def test_no_name_steers_the_result_file(name):
    path = Path(SurveyStar(name, (), Settings()).result_file)
    assert path.parent == Path("stars")
    assert path.stem.replace("_", "").replace("-", "").isalnum()
    assert len(path.name.encode()) < 100
    assert path != Path(SurveyStar(name + ".", (), Settings()).result_file)
