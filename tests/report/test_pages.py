import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import phasecast as pc

NAME = "=<script>alert(1)</script> $\\x{$ 温"
VALUES = pc.systems.henon(600)[:, 0]
MODEL = ["--horizon", 5, "--model", "linear"]
COMMANDS = {"analyze": [], "forecast": MODEL, "backtest": MODEL}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.addresses, self.images = [], "", [], {}
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        attributes = dict(attributes)
        self.addresses += [attributes[key] for key in ("src", "srcset", "href") if key in attributes]
        if tag == "img":
            svg = ElementTree.fromstring(base64.b64decode(attributes["src"].partition(",")[2]))
            self.images[attributes["alt"]] = "".join(svg.itertext())

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def source(tmp_path):
    index = pd.date_range("2021-01-01", periods=600, freq="h", tz="Europe/Berlin", name="<b>when</b>")
    pd.DataFrame({NAME: VALUES}, index).to_csv(tmp_path / "data.csv", encoding="utf-8-sig")
    return tmp_path / "data.csv"


@pytest.mark.parametrize("command", COMMANDS)
def test_a_page_is_self_contained_and_names_stay_text(cli, source, command):
    report = source.with_name("report.html")
    assert cli(command, source, *COMMANDS[command], "--report", report, "--jobs", 1).status == 0
    page = Page(report.read_text("utf-8"))
    assert not {"script", "b", "link"} & set(page.tags)
    assert all(address.startswith("data:image/") for address in page.addresses)
    assert NAME in page.text
    assert str(source.parent) not in page.text
    assert "The signal is chaotic" in page.text
    assert any(NAME in words for words in page.images.values())
    assert {"Attractor", "Recurrence plot", "Correlation dimension", "Nonlinearity test"} < set(page.images)
    assert "fitted range" in page.images["Lyapunov exponent"]
    if command != "analyze":
        assert list(page.images)[:2] == [f"Forecast of {NAME}", "Error against lead"]
        assert "last value" in page.images["Error against lead"]


def test_a_name_stays_text_in_csv(cli, tmp_path):
    pd.DataFrame({"=1+1": VALUES, "<script>": VALUES[::-1]}).to_csv(tmp_path / "two.csv", index=False)
    run = cli("forecast", tmp_path / "two.csv", *MODEL, "--column", 1, "--column", 2)
    assert [line.split(",")[1] for line in run.out.split()[1:3]] == ["'=1+1", "<script>"]


def test_the_models_tried_are_listed():
    series = pd.Series(VALUES[:90], name="x")
    model = pc.AutoForecaster(3, models=["linear"]).fit(series)
    text = Page(pc.report.forecast_page(model, series, 3)).text
    assert all(name in text for name in model.leaderboard_["model"])
    assert "It was not analyzed. The series is too short" in text


def test_a_loaded_model_has_the_same_page(cli, source):
    saved, first, second = (source.with_name(name) for name in ("model", "a.html", "b.html"))
    short = ["forecast", source, "--horizon", 3, "--stop", "2021-01-04"]
    cli(*short, "--budget", 0.1, "--jobs", 1, "--save", saved, "--report", first)
    cli(*short, "--load", saved, "--report", second)
    assert "Models tried" in first.read_text("utf-8")
    assert first.read_bytes() == second.read_bytes()


def test_covariates_reach_the_forecast():
    drive = pc.systems.white_noise(95)
    model = pc.LinearForecaster().fit(drive[:90] * 2, exog=drive[:90])
    expected = f"{model.predict(5, exog=drive[90:])[0]:.6g}"
    assert expected in Page(pc.report.forecast_page(model, drive[:90] * 2, 5, exog=drive)).text
    np.testing.assert_allclose(model.plot(5, exog=drive[90:]).axes[0].lines[1].get_ydata(), 2 * drive[90:], atol=0.05)


def test_the_page_says_what_the_reader_decided(tmp_path):
    pd.Series([*VALUES[:50], -999.99, *VALUES[51:90]], name="x").to_csv(tmp_path / "x.csv", index=False)
    frame = pc.read_series(tmp_path / "x.csv")
    assert "Took -999.99" in pc.report.backtest_page(pc.backtest(pc.LinearForecaster(), frame, 3), frame)


def test_a_constant_series_has_a_page():
    series = np.full(200, 3.0)
    assert "is constant" in pc.report.forecast_page(pc.LinearForecaster().fit(series), series, 1)


@pytest.mark.parametrize("failing", ["phasecast.report.forecast_page", "phasecast.base.model_file.write_model"])
def test_a_failed_run_changes_no_file(cli, source, monkeypatch, failing):
    def fail(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("phasecast.report.forecast_page", lambda *arguments: "page")
    monkeypatch.setattr(failing, fail)
    targets = {option: source.with_name(option.strip("-")) for option in ("--report", "--output", "--save")}
    for target in targets.values():
        target.write_text("old")
    assert cli("forecast", source, *MODEL, *np.ravel(list(targets.items()))).refused("No space")
    assert [target.read_text() for target in targets.values()] == ["old"] * 3
    assert len(list(source.parent.iterdir())) == 4


@pytest.mark.parametrize("command", COMMANDS)
def test_a_report_cannot_replace_the_input(cli, source, command):
    assert cli(command, source, *COMMANDS[command], "--report", source).refused("also an input")
    assert cli(command, source, *COMMANDS[command], "--report", "-").refused("Name a file")


def test_results_plot_and_show_in_a_notebook():
    series = pd.Series(VALUES, name="$\\x{$")
    model = pc.LinearForecaster().fit(series)
    figure = model.plot(5)
    np.testing.assert_array_equal(figure.axes[0].lines[1].get_xydata(), np.c_[600:605, model.predict(5)])
    assert figure._repr_png_().startswith(b"\x89PNG")
    result = pc.backtest(model, series, 5)
    np.testing.assert_array_equal([line.get_ydata() for line in result.plot().axes[0].lines], result.errors.T)
    assert "last value" in Page(result._repr_html_()).text
    analysis = pc.analyze(series)
    assert analysis.finding in Page(analysis._repr_html_()).text
