"""What is taken out of all that is written, and what must stay."""

import json
import os
import re
import shlex
import subprocess
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

from tfrepro.model import Options, Symptom, secrets
from tfrepro.model.passwords import without_passwords
from tfrepro.model.result import without_paths
from tfrepro.output.scrubbing import Scrub, for_file, for_script, for_terminal, with_homes
from tfrepro.render.markdown import escape
from tfrepro.results.privacy import Scrubber

TOKEN = "ghp_" + "a1B2" * 9
KEY = "-----BEGIN RSA PRIVATE KEY-----\n" + "QUJD" * 16 + "\n"


@pytest.fixture
def home(tmp_path, monkeypatch):
    (folder := tmp_path / "ann lee").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (f"bad token {TOKEN}.", "bad token SECRET."),
        (repr(f"a\n{TOKEN}"), "'a\\nSECRET'"),
        (f"{TOKEN[:9]}\x1b[1m{TOKEN[9:]}", "SECRET"),
        ("sk-proj-" + "aB3" * 9, "SECRET"),
        (f"{KEY}-----END RSA PRIVATE KEY----- next", "SECRET next"),
        (f"{KEY}and so on", "SECRET\nand so on"),
        ("redis://:p@ss@host/0", "redis://SECRET@host/0"),
        ("https://h/a?x=1&access_token=abc&y=2", "https://h/a?x=1&access_token=SECRET&y=2"),
        ("{'Authorization': 'Basic bWU6aHVudGVyMg=='}", "{'Authorization': 'Basic SECRET'}"),
        ("a.py --password x --lr 1", "a.py --password SECRET --lr 1"),
        ("a.py --hf_token='a b' c", "a.py --hf_token='SECRET' c"),
        ("['a.py', '--api-key', 'x']", "['a.py', '--api-key', 'SECRET']"),
        ("DB_PASS=x python a.py", "DB_PASS=SECRET python a.py"),
        ("\x1b[31mred\x1b[0m \x1b[2J\x1b[?25l\x9b1mx", "red x"),
        ("\x1b]0;title\x07a\x1b]8;;https://x\x1b\\b\x1bPq#0\x1b\\\x1bc\x1b(B", "ab"),
        ("1/2\b\b\b\r2/2\r\n\0", "1/2\n2/2\n\ufffd"),
    ],
)
def test_this_is_taken_out(text, left):
    assert for_terminal(text) == for_file(text) == left


@pytest.mark.parametrize(
    "prefix",
    [
        "gho_",
        "github_pat_",
        "glpat-",
        "hf_",
        "npm_",
        "sk_live_",
        "rk_test_",
        "xoxb-",
        "AIza",
        "ya29.",
        "pypi-",
        "sk-",
        "eyJabcdefgh.",
    ],
)
def test_each_form_of_token_is_found_by_itself(prefix):
    token = prefix + "aB3" * 12 + (".a" if prefix.startswith("eyJ") else "")
    assert for_terminal(f"({token})") == "(SECRET)"


@pytest.mark.parametrize(
    "text",
    [
        "--max-tokens 5000 --tokenizer bert --pad_token <pad> --token-file t --password-stdin x",
        "argument --password: expected one argument",
        "pytest -p no:cacheprovider --key name",
        "/data/sk-learn-experiments-of-2024/a.py",
        "http://localhost:8888?user=a@b.org git@github.com:a/b ssh://git@host/a",
        "f(token=next_token)",
        "/job:localhost/replica:0 /mnt/home/a numpy~=1.2",
    ],
)
def test_this_stays(text):
    assert for_file(text) == text


@pytest.mark.parametrize(
    ("line", "left"),
    [
        (
            "a.py --password 1 --token=x --pass -y-",
            "a.py --password SECRET --token=SECRET --pass SECRET",
        ),
        ("a.py db.password=x -api_key y", "a.py db.password=SECRET -api_key SECRET"),
        ("mysql -u me -pword", "mysql -u me -pSECRET"),
        ("sshpass -p word ssh -p 22 h", "sshpass -p SECRET ssh -p 22 h"),
        ("curl -u me:word h", "curl -u me:SECRET h"),
        ("pytest -p xdist --token --slow", None),
        ("python -u a.py -p 80 --pass 2 --two-pass always", None),
        ("a.py --one_time_password x", "a.py --one_time_password SECRET"),
        (f"a.py --credentials {__file__}", None),
    ],
)
def test_passwords_among_arguments(line, left):
    assert " ".join(without_passwords(line.split())) == (left or line)


@given(st.text("aZ9 '\"\\<&%é\n", min_size=8, max_size=20).map("k7{}x".format), st.booleans())
def test_no_spelling_of_a_given_secret_gets_out(secret, is_an_argument):
    secrets._met.clear()
    if is_an_argument:
        secrets.remember_arguments(["a.py", "--password", secret])
    else:
        Options(variables={"MY_TOKEN": secret})
    for spell in (str, repr, json.dumps, shlex.quote, quote):
        assert (
            for_terminal(f"got {spell(secret)}!").replace('"', "").replace("'", "") == "got SECRET!"
        )


def test_the_environment_s_secrets_are_known_but_not_its_paths(monkeypatch, tmp_path):
    monkeypatch.setenv("DEPLOY_TOKEN", "of-no-form")
    monkeypatch.setenv("DATABASE", "postgres://me:hunter22@db/x")
    monkeypatch.setenv("APP_CREDENTIALS", str(tmp_path))
    monkeypatch.setenv("GIT_COMMIT", commit := "a1" * 20)
    kept = f"{tmp_path} {commit}"
    assert for_terminal(f"of-no-form hunter22 {kept}") == f"SECRET SECRET {kept}"


def test_a_password_that_is_a_plain_word_garbles_no_field_or_file_name():
    Options(variables={"DB_PASS": "clean"})
    data = {"verdict": "clean", "target": "clean.py", "symptom": "bad login clean"}
    assert Scrub(for_a_file=True).data(data) == data | {"symptom": "bad login SECRET"}


def test_markdown_s_escapes_hide_no_secret():
    assert for_terminal(escape(f"a_b {TOKEN}")) == "a\\_b SECRET"


def test_a_message_is_scrubbed_before_it_is_cut():
    assert "ghp_" not in str(Symptom("exception", "KeyError", f"{'x' * 280} {TOKEN} {'y' * 99}"))


@given(st.lists(st.sampled_from([*"\x1b[]\\\x07\x9b\x9d\r\n0;mP a~/", TOKEN, "/home/zq9"])))
def test_nothing_is_left_for_a_terminal_to_obey_or_for_a_second_pass(parts):
    once = for_file("".join(parts))
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", once)
    assert for_file(once) == once


def test_homes_go_from_files_only(home):
    text = f"{home}/a.py, -I{home}, {str(home)[1:]}/b.py, {home}2/c /home/zq9/d C:\\Users\\zq9\\e"
    assert for_file(text) == f"~/a.py, -I~, ~/b.py, {home}2/c ~/d ~\\e"
    assert for_terminal(text) == text
    assert with_homes(for_file(f"--out={home}/a")) == f"--out={home}/a"


def test_a_command_in_a_file_gives_a_shell_the_same_words(home):
    words = [
        f"{home}/it's here/a.py::t[1]",
        f"--out={home}/$x",
        str(home),
        f"f('{home}/a')",
        "",
        "a~",
    ]
    line = Scrub(for_a_file=True).command(shlex.join(["printf", "%s\\n", *words]))
    assert "ann" not in line
    printed = subprocess.run(["sh", "-c", line], capture_output=True, text=True).stdout
    assert printed.splitlines() == words


def test_a_path_on_stdout_can_still_be_opened(tmp_path):
    Options(variables={"DB_PASS": "my-report"})
    (path := tmp_path / "my-report").mkdir()
    assert os.path.isdir(Scrub(for_a_file=False).data({"output": str(path)})["output"])


def test_a_script_loses_only_what_is_surely_secret(home):
    Options(variables={"DB_PASS": "float32"})
    kept = f"open('{home}/a'); oov_token = '<unknown>'; dtype = 'float32'"
    script = f"{kept}; t = '{TOKEN}'; bold = '\x1b[1m'"
    assert for_script(script.encode()).decode() == f"{kept}; t = 'SECRET'; bold = '\\x1b[1m'"


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("in /a/b/c.h5, /a/b/ and a/b/c.py:3", "in .../c.h5, .../b/ and .../c.py:3"),
        ("no /home/zq9 here", "no ~ here"),
        ("dense/kernel/read /job:a/device:CPU:0 https://h/a/b /tmp a/b.py", None),
    ],
)
def test_compact_text_keeps_the_last_name_of_a_path(text, left):
    assert without_paths(text) == (left or text)


@pytest.mark.parametrize(
    "unit", ["a", "/a ", "a/", "eyJ-", "://a:", "\x9d", "--token '", "-----BEGIN PRIVATE KEY-----"]
)
def test_long_text_comes_through(unit):
    """With a pattern that takes quadratic time, this would run for hours."""
    text = "token " + unit * (400_000 // len(unit)) + " end"
    assert without_paths(Scrubber({})(text)).endswith("end")


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, as on Debian 12, gets that wrong. An atomic group does the same."""
    files = (ROOT / "tfrepro").rglob("*.py")
    assert [file.name for file in files if re.search(r"\)[*+]\+", file.read_text())] == []
