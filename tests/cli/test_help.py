import click
import pytest
from support import in_process, tfrepro

from tfrepro.cli import tfrepro as command_line
from tfrepro.cli.commands import summary_of
from tfrepro.model.runspec import FLAGS


@pytest.mark.parametrize("words", [[], ["env"]])
def test_each_command_is_listed_once_with_its_whole_summary_on_one_line(words):
    group = command_line.commands["env"] if words else command_line
    lines = [line.split(maxsplit=1) for line in in_process(*words, "--help").splitlines()]
    for name, command in group.commands.items():
        assert lines.count([name, summary_of(command)]) == 1
        assert summary_of(command).endswith(".")
        assert "..." not in summary_of(command)


def test_commands_stand_under_their_tasks():
    sections = [section.splitlines() for section in in_process("--help").split("\n\n")]
    tasks = {heading: [row.split()[0] for row in rows] for heading, *rows in sections}
    assert tasks["Run bugs on releases:"] == ["run", "matrix", "gpu"]
    assert "Commands:" not in tasks


@pytest.mark.parametrize("name", [*command_line.commands, "env pack", "env create"])
def test_the_options_of_a_trial_stand_together_and_none_is_lost(name):
    command = command_line
    for word in name.split():
        command = command.commands[word]
    own, _, of_a_trial = in_process(*name.split(), "--help").partition("Options of a trial:")
    options = [option for option in command.params if isinstance(option, click.Option)]
    trial_help = {flag.help for flag in FLAGS.values()}
    for option in options:
        section = of_a_trial if option.help in trial_help else own
        assert option.opts[0] in section.replace(",", " ").split()


def test_upgrade_points_to_diff():
    finished = tfrepro("upgrade", "2.15.1", "2.22.0", "--", "pytest")
    assert (finished.returncode, finished.stdout) == (2, "")
    assert "tfrepro diff OLD NEW -- pytest" in finished.stderr
