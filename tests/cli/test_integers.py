import pytest

from phasecast.cli import app


def integer_options(parent=app, command=()):
    for name in parent:
        if name.startswith("-"):
            continue
        if parent[name].default_command is None:
            yield from integer_options(parent[name], (*command, name))
            continue
        for argument in parent[name].assemble_argument_collection():
            if argument.hint in (int, int | None):
                yield " ".join([*command, name, argument.name])


OPTIONS = list(integer_options())


def test_no_integer_option_of_any_command_rounds_a_fraction(cli):
    assert {"forecast --horizon", "forecast --seed", "memory add --units", "reproduce conceptors --jobs"} < set(OPTIONS)
    for option in OPTIONS:
        assert cli(*option.split(), "2.7").refused(option.split()[-1], "whole number", "2.7")


@pytest.mark.parametrize("word", ["25e-1", "1.0e999", "inf", "nan", "many"])
def test_other_words_that_are_no_count_are_refused(cli, word):
    assert cli("simulate", "henon", "--samples", word).refused("--samples")


def test_a_whole_number_may_have_a_point(cli):
    assert [len(cli("simulate", "henon", "--samples", word).table()) for word in ("20", "20.0", "2.0e1")] == [20] * 3
