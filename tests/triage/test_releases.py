"""Which release and which packages a report is tried with."""

import pytest
from support import needs

from tfrepro.intake import gaps, import_report
from tfrepro.intake.report import read_report
from tfrepro.triage.releases import choose_releases

pytestmark = needs("2.4.0", "2.21.0", "1.15.5")


@pytest.fixture
def report(tmp_path):
    def report(words, code="tf.ones(1)"):
        (path := tmp_path / "r.md").write_text(
            f"{words}\n\n```\nimport tensorflow as tf\n{code}\n```"
        )
        return read_report(path)

    return report


@pytest.mark.parametrize(
    ("words", "release"),
    [
        ("This does not happen with TensorFlow 2.22. We are on 2.21.0.", "2.21.0"),
        ("It worked in TF 2.3.0, but fails in TF 2.4.0.", "2.4.0"),
        ("After upgrading from 2.10.0 to 2.11.0 it breaks.", "2.11.0"),
        ("It does not work with tensorflow 2.13.", "2.13.0"),
        ("Con TensorFlow 2.22 funciona, pero con TensorFlow 2.19.0 falla.", "2.19.0"),
        ("\u5728tensorflow 2.10.0\u4e0a\u51fa\u9519\uff0c2.4.0\u6b63\u5e38", "2.10.0"),
        ("TensorFlow version: 2 .4.1", "2.4.1"),
        ("# Worked in TF 2.21.0\nWe had TF 2.21.0 until a bot moved us to 2.22.0.", "2.22.0"),
        (
            "```\n$ pip list\nnumpy           2.0.2\ntensorflow                  2.18.0\n```",
            "2.18.0",
        ),
        ("Keras version: 3.0.5", "2.16.1"),
        ("```\n2021-01-05 10:00:00.1: F tensorflow/core/a.cc:1] Check failed\n```", "2.4.0"),
    ],
)
def test_the_release_is_the_one_that_is_said_to_fail(report, words, release):
    assert str(choose_releases(report(words), None).releases[0]) == release


@needs("0.12.1", "1.3.0")
@pytest.mark.parametrize(
    ("words", "code", "release", "keras"),
    [
        ("Keras 2.2.4", "", "1.11.0", "==2.2.4"),
        ("I use keras 2.0.8 with the TensorFlow backend.", "", "1.3.0", "==2.0.8"),
        ("TensorFlow version:\nKeras version: 2.3.1", "", "2.0.0", "==2.3.1"),
        ("Keras version: 2.3.1", "tf.Session()", "1.14.0", "==2.3.1"),
        ("```\npip install Keras==2.4.3\n```", "", "2.2.0", "==2.4.3"),
        ("Keras 2.1 on Python 3.6.5", "", "1.7.0", "==2.1.*"),
        ("Keras 1.0.8", "", "0.12.1", "==1.0.8"),
    ],
)
def test_an_old_keras_gets_the_tensorflow_of_its_day(report, words, code, release, keras):
    found = report(words, f"keras.layers.Dense(1)\n{code}")
    assert list(map(str, choose_releases(found, None).releases)) == [release]
    assert gaps.packages_for(found.codes, found.packages, found.releases.keras) == [f"keras{keras}"]


def test_with_no_release_it_searches_and_skips_one_that_is_said_to_work(report):
    found = choose_releases(report("It works on TensorFlow 2.21."), None)
    assert found.is_a_search
    assert found.releases == sorted(found.releases, reverse=True)
    assert (2, 21) not in [each.line for each in found.releases]
    assert choose_releases(report("Odd.", "tf.Session()"), None).releases[0].line == (1, 15)


def test_a_script_for_2x_is_not_judged_where_it_only_builds_a_graph(report, tmp_path):
    assert min(choose_releases(report("It segfaults."), None).releases).line >= (2, 0)
    case = import_report(tmp_path / "r.md", tmp_path / "case").folder
    assert 'needs(tf=">=2")' in (case / "test_case.py").read_text()


def test_a_name_is_not_installed_because_a_stranger_wrote_it(report):
    found = report(
        "Keras version: 3.3.2\n\n```\npip install reqeusts scipy==1.11.0\n```",
        "import keras, reqeusts, scipy.stats, sklearn",
    )
    packages = gaps.packages_for(found.codes, found.packages, found.releases.keras)
    assert sorted(packages) == ["keras==3.3.2", "scikit-learn", "scipy==1.11.0"]
